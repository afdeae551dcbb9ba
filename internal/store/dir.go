package store

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/google/pprof/profile"
	"github.com/klauspost/compress/gzip"

	"github.com/jvmtap/jvmtap/internal/bounded"
	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const (
	// signature is the gzip comment by which Prune knows our files.
	signature  = "written by jvmtap"
	tempPrefix = ".jvmtap-partial-"

	maxUnrollable = 10_000
	// compression is the level past which files get hardly smaller.
	compression = 5
)

// Dir is a directory of profiles. It is safe for concurrent use.
type Dir struct {
	path    string
	written atomic.Int64
	// unrollable has the windows whose files cannot be added up, so that they are not read again at each pass.
	unrollable *bounded.Cache[rollupName, struct{}]

	mu      sync.Mutex
	encoder encoder
	writer  journalWriter
}

// Create makes the directory if need be, and checks that Write can work there. It deletes the partial files of a
// writer that was killed, and makes the files of an earlier release private.
func Create(path string) (*Dir, error) {
	d := &Dir{path: path, unrollable: bounded.New[rollupName, struct{}](maxUnrollable)}
	root, err := d.open()
	if err != nil {
		return nil, err
	}
	defer root.Close()
	tidy(root)
	return d, retryIfTidied(func() error {
		probe, link := tempPrefix+rand.Text(), tempPrefix+rand.Text()
		defer func() { _, _ = root.Remove(probe), root.Remove(link) }()
		if err := root.WriteFile(probe, nil, fileMode); err != nil {
			return err
		}
		return root.Link(probe, link)
	})
}

// retryIfTidied repeats a write whose partial file was deleted, by a process that started on the same directory meanwhile.
func retryIfTidied(write func() error) (err error) {
	const attempts = 10
	for range attempts {
		err = write()
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return err
}

// writeFailure builds an error without the file's name, so that one cause gives one message and is logged once. For a
// failure of the whole file system, it leaves out the folder too.
func writeFailure(folder string, err error) error {
	cause, ok := errors.AsType[syscall.Errno](err)
	switch {
	case !ok:
		return err
	case cause == syscall.ENOSPC || cause == syscall.EDQUOT || cause == syscall.EROFS:
		return cause
	}
	return fmt.Errorf("in %q: %w", folder, cause)
}

// open opens the directory by its path each time, since it may be deleted while we run. No name or symbolic link can
// escape from the result.
func (d *Dir) open() (*os.Root, error) {
	if err := os.MkdirAll(d.path, folderMode); err != nil {
		return nil, err
	}
	return os.OpenRoot(d.path)
}

// Write stores a profile and returns its path. The file appears whole, and replaces no other.
func (d *Dir) Write(p pprof.Profile) (string, error) {
	root, err := d.open()
	if err != nil {
		return "", err
	}
	defer root.Close()
	name := Name{Type: p.Type, JVMID: p.JVMID, Start: startOf(p.Pprof, time.Now())}
	stem := filepath.Join(folderOf(p.Service), name.stem())
	err = d.publish(root, filepath.Dir(stem), index.Of(p, name.Start), p.Pprof, func(_ *os.File, temp string) error {
		// Unlike a rename, a link fails when the name is taken.
		err := root.Link(temp, stem+extension)
		if errors.Is(err, fs.ErrExist) {
			stem += "-" + rand.Text()[:8]
			err = root.Link(temp, stem+extension)
		}
		return err
	})
	if err != nil {
		return "", writeFailure(filepath.Dir(stem), err)
	}
	return filepath.Join(d.path, stem+extension), nil
}

func startOf(p *profile.Profile, otherwise time.Time) time.Time {
	if p.TimeNanos <= 0 {
		return otherwise.UTC()
	}
	return time.Unix(0, p.TimeNanos).UTC()
}

// publish writes a file under a temporary name in a folder, and then calls name to give it its final name.
func (d *Dir) publish(root *os.Root, folder string, x index.Index, p *profile.Profile, name func(file *os.File, temp string) error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return retryIfTidied(func() error { return d.publishOnce(root, folder, x, p, name) })
}

func (d *Dir) publishOnce(root *os.Root, folder string, x index.Index, p *profile.Profile, name func(file *os.File, temp string) error) error {
	if err := root.MkdirAll(folder, folderMode); err != nil {
		return err
	}
	temp := filepath.Join(folder, tempPrefix+rand.Text())
	file, err := root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
	if err != nil {
		return err
	}
	defer func() { _ = root.Remove(temp) }() // Create and Prune delete what this leaves.
	err = d.encoder.encode(file, x, p)
	if err == nil {
		err = name(file, temp)
	}
	size, _ := file.Seek(0, io.SeekCurrent) // A regular file has a position.
	d.written.Add(onDisk(size))
	return errors.Join(err, file.Close())
}

// encoder writes the content of a file. It keeps its buffers from one file to the next.
type encoder struct {
	buffer     *bufio.Writer
	compressor *gzip.Writer
	message    pprof.Writer
}

func (e *encoder) encode(w io.Writer, x index.Index, p *profile.Profile) error {
	if e.buffer == nil {
		e.buffer = bufio.NewWriterSize(nil, 32<<10)
		e.compressor, _ = gzip.NewWriterLevel(nil, compression) // The level is valid.
	}
	e.buffer.Reset(w)
	e.compressor.Reset(e.buffer)
	e.compressor.Comment = signature
	indexErr := x.Write(e.compressor)
	_, err := e.compressor.Write(e.message.Message(p))
	// The flush adds the empty block by which seemsWhole knows the end.
	return errors.Join(indexErr, err, e.compressor.Flush(), e.compressor.Close(), e.buffer.Flush())
}
