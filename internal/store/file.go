package store

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/pprof/profile"

	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/store/deflate"
	"github.com/jvmtap/jvmtap/internal/store/empty"
	"github.com/jvmtap/jvmtap/internal/store/index"
	"github.com/jvmtap/jvmtap/internal/store/inflate"
)

// MaxFileBytes is the most that a file may hold, decompressed.
const MaxFileBytes = 32 << 20

// File is one stored profile, roll-up or journal.
type File struct {
	Name
	Service string
	// Path is relative to Folder, unless that is empty.
	Folder, Path string
	// Separate means that Service is the name of a file or a folder that stands alone. See NewCatalog.
	Separate bool

	rollup rollupName
	// layout is that of a journal's name.
	layout string
	// data is the content of a file that is only in memory.
	data []byte
	// empty is set for a profile without samples that is a line of a journal.
	empty *empty.Interval
}

// IsRollup reports whether the file is a roll-up: the merged profiles of several intervals.
func (f File) IsRollup() bool { return f.rollup != rollupName{} }

// NewestFirst orders files.
func NewestFirst(a, b File) int {
	if order := b.Start.Compare(a.Start); order != 0 {
		return order
	}
	return cmp.Compare(a.Path, b.Path)
}

func (f File) open() (io.ReadCloser, error) {
	if f.empty != nil {
		f.data = f.empty.Message()
	}
	if f.data != nil {
		return io.NopCloser(bytes.NewReader(f.data)), nil
	}
	open := os.OpenFile
	if f.Folder != "" {
		root, err := os.OpenRoot(f.Folder)
		if err != nil {
			return nil, err
		}
		defer root.Close()
		open = root.OpenFile
	}
	// Opening a named pipe would block.
	return open(f.Path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// Size is the file's size on disk, or 0 if it is gone.
func (f File) Size() int64 {
	if f.data != nil || f.empty != nil {
		return int64(len(f.data))
	}
	info, err := os.Lstat(filepath.Join(f.Folder, f.Path))
	if err != nil {
		return 0
	}
	return info.Size()
}

// decompress hands the file's pprof message to read.
func (f File) decompress(read func(io.Reader) error) error {
	opened, err := f.open()
	if err == nil {
		defer opened.Close()
		err = inflate.Stream(opened, read)
	}
	if err != nil {
		return fmt.Errorf("reading %q: %w", f.Path, err)
	}
	return nil
}

// Content returns the file's pprof message.
func (f File) Content() (content []byte, err error) {
	err = f.borrowContent(func(data []byte) error {
		content = bytes.Clone(data)
		return nil
	})
	return content, err
}

// borrowContent hands the file's pprof message to use, which must not keep it.
func (f File) borrowContent(use func([]byte) error) error {
	buffer := inflate.Borrow()
	defer inflate.Return(buffer)
	const usualRatio = 5
	buffer.Grow(int(min(usualRatio*f.Size(), MaxFileBytes)))
	err := f.decompress(func(message io.Reader) error {
		_, err := buffer.ReadFrom(io.LimitReader(message, MaxFileBytes+1))
		if buffer.Len() > MaxFileBytes {
			return fmt.Errorf("it holds more than %d MiB; open it with go tool pprof", MaxFileBytes>>20)
		}
		return err
	})
	if err != nil {
		return err
	}
	return use(buffer.Bytes())
}

// Read returns the profile and its decompressed size.
func (f File) Read() (p *profile.Profile, size int, err error) {
	err = f.borrowContent(func(content []byte) error {
		flat, err := f.parse(content)
		if err == nil {
			p, size = flat.Expand(), len(content)
		}
		return err
	})
	return p, size, err
}

// Parse makes the profile and the index of the file's content. A file without an index gets one that has only its total.
func (f File) Parse(content []byte) (*profile.Profile, index.Index, error) {
	p, x, err := f.parseWithIndex(content)
	if err != nil {
		return nil, x, err
	}
	return p.Expand(), x, nil
}

func (f File) parseWithIndex(content []byte) (*pprof.Flat, index.Index, error) {
	p, err := f.parse(content)
	if err != nil {
		return nil, index.Index{}, err
	}
	x, err := index.Read(bytes.NewReader(content))
	if errors.Is(err, index.ErrNone) {
		x, err = index.Of(pprof.Profile{JVMID: f.JVMID, Pprof: p.Expand()}, f.Start), nil
		p.Sample = nil
	}
	if err != nil {
		return nil, x, fmt.Errorf("reading %q: %w", f.Path, err)
	}
	f.complete(&x)
	if !f.IsRollup() && len(x.Observed) == 1 {
		x.Observed[0].Version = pprof.VersionOf(p.Profile)
	}
	return p, x, nil
}

// complete brings the index of an interval of format 2 up to date. For a roll-up, that takes its parts: see Series.Parts.
func (f File) complete(x *index.Index) {
	if !f.IsRollup() {
		x.Complete(f.JVMID)
	}
}

func (f File) parse(content []byte) (*pprof.Flat, error) {
	p, err := pprof.Parse(content)
	if err == nil && len(p.SampleType) == 0 {
		err = errors.New("no sample type")
	}
	if err != nil {
		return nil, fmt.Errorf("%q is not a pprof file: %w", f.Path, err)
	}
	return p, nil
}

// load returns the profile and its index.
func (f File) load() (p *profile.Profile, x index.Index, err error) {
	err = f.borrowContent(func(content []byte) (err error) {
		p, x, err = f.Parse(content)
		return err
	})
	return p, x, err
}

// index reads no further than it must.
func (f File) index() (x index.Index, err error) {
	err = f.decompress(func(message io.Reader) (err error) {
		x, err = index.Read(message)
		return err
	})
	if errors.Is(err, index.ErrNone) {
		_, x, err = f.load()
		return x, err
	}
	if err == nil && !f.seemsWhole() {
		_, err = f.Content()
	}
	if err != nil {
		return index.Index{}, err
	}
	f.complete(&x)
	return x, nil
}

// seemsWhole reports whether a file ends as our gzip streams do.
func (f File) seemsWhole() bool {
	opened, err := f.open()
	if err != nil {
		return false
	}
	defer opened.Close()
	file, onDisk := opened.(io.ReaderAt)
	return !onDisk || deflate.EndsWhole(file, f.Size())
}
