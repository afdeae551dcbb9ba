package store

import (
	"bufio"
	"compress/gzip"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/pprof/profile"

	"github.com/jvmtap/jvmtap/internal/bounded"
	"github.com/jvmtap/jvmtap/internal/pprof/convert"
	"github.com/jvmtap/jvmtap/internal/pprof/index"
)

const (
	// signature is the gzip comment by which Prune knows our files.
	signature  = "written by jvmtap"
	tempPrefix = ".jvmtap-partial-"
	serviceKey = "service.name"

	maxUnrollable = 10_000
)

// Dir is a directory of profiles. It is safe for concurrent use.
type Dir struct {
	path    string
	written atomic.Int64
	// unrollable has the windows whose files cannot be added up, so that they are not read again at each pass.
	unrollable *bounded.Cache[rollupName, struct{}]

	mu         sync.Mutex
	buffer     *bufio.Writer
	compressor *gzip.Writer
}

// Create makes the directory if need be, and checks that Write can work there.
func Create(path string) (*Dir, error) {
	compressor, err := gzip.NewWriterLevel(nil, gzip.BestSpeed)
	if err != nil {
		return nil, err
	}
	d := &Dir{path: path, unrollable: bounded.New[rollupName, struct{}](maxUnrollable), buffer: bufio.NewWriterSize(nil, 32<<10), compressor: compressor}
	root, err := d.open()
	if err != nil {
		return nil, err
	}
	defer root.Close()
	probe, link := tempPrefix+rand.Text(), tempPrefix+rand.Text()
	if err := root.WriteFile(probe, nil, 0o600); err != nil {
		return nil, err
	}
	defer func() { _ = root.Remove(probe) }()
	if err := root.Link(probe, link); err != nil {
		return nil, err
	}
	return d, root.Remove(link)
}

// open looks the directory up anew, since people delete it while we run. No name or symbolic link
// leads out of the result.
func (d *Dir) open() (*os.Root, error) {
	if err := os.MkdirAll(d.path, 0o755); err != nil {
		return nil, err
	}
	return os.OpenRoot(d.path)
}

// Write stores a profile and returns its path. The file appears whole, and replaces no other.
func (d *Dir) Write(p convert.Profile) (string, error) {
	root, err := d.open()
	if err != nil {
		return "", err
	}
	defer root.Close()
	name := Name{Type: p.Type, PID: p.PID, Start: startOf(p.Pprof, time.Now())}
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
		return "", err
	}
	return filepath.Join(d.path, stem+extension), nil
}

func startOf(p *profile.Profile, otherwise time.Time) time.Time {
	if p.TimeNanos <= 0 {
		return otherwise.UTC()
	}
	return time.Unix(0, p.TimeNanos).UTC()
}

// publish writes a file under a temporary name in a folder, and lets name give it its own.
func (d *Dir) publish(root *os.Root, folder string, x index.Index, p *profile.Profile, name func(file *os.File, temp string) error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := root.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	temp := filepath.Join(folder, tempPrefix+rand.Text())
	file, err := root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	defer func() { _ = root.Remove(temp) }() // Prune deletes what this leaves.
	d.buffer.Reset(file)
	d.compressor.Reset(d.buffer)
	d.compressor.Comment = signature
	if err = errors.Join(x.Write(d.compressor), p.WriteUncompressed(d.compressor), d.compressor.Close(), d.buffer.Flush()); err == nil {
		err = name(file, temp)
	}
	size, _ := file.Seek(0, io.SeekCurrent) // A regular file has a position.
	d.written.Add(onDisk(size))
	return errors.Join(err, file.Close())
}
