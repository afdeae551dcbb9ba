package store

import (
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

	"github.com/jvmtap/jvmtap/internal/bounded"
	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/store/deflate"
	"github.com/jvmtap/jvmtap/internal/store/empty"
	"github.com/jvmtap/jvmtap/internal/store/foldername"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const (
	tempPrefix    = ".jvmtap-partial-"
	maxUnrollable = 10_000
	// maxEmptiesFiles is how many services' journals of profiles without samples are continued. Past it, lines are longer.
	maxEmptiesFiles = 1024
)

// Dir is a directory of profiles. It is safe for concurrent use.
type Dir struct {
	path    string
	written atomic.Int64
	// unrollable has the windows whose files cannot be added up, so that they are not read again at each pass.
	unrollable *bounded.Cache[rollupName, struct{}]

	mu      sync.Mutex
	encoder deflate.Encoder
	empties *bounded.Cache[string, *empty.Writer]
	writer  journalWriter
}

// Create makes the directory if need be, and checks that Write can work there. It deletes the partial files of a
// writer that was killed, and makes the files of an earlier release private.
func Create(path string) (*Dir, error) {
	d := &Dir{path: path, unrollable: bounded.New[rollupName, struct{}](maxUnrollable), empties: bounded.New[string, *empty.Writer](maxEmptiesFiles)}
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
	stem := filepath.Join(foldername.Of(p.Service), name.stem())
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
	temp := filepath.Join(folder, tempPrefix+rand.Text())
	file, err := createIn(root, temp, os.O_EXCL)
	if err != nil {
		return err
	}
	defer func() { _ = root.Remove(temp) }() // Create and Prune delete what this leaves.
	err = d.encoder.Encode(file, x, p)
	if err == nil {
		err = name(file, temp)
	}
	size, _ := file.Seek(0, io.SeekCurrent) // A regular file has a position.
	d.written.Add(onDisk(size))
	return errors.Join(err, file.Close())
}

// createIn opens a file for writing, and makes it and its folder if need be.
func createIn(root *os.Root, path string, flags int) (*os.File, error) {
	flags |= os.O_WRONLY | os.O_CREATE
	file, err := root.OpenFile(path, flags, fileMode)
	if !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	if err := root.MkdirAll(filepath.Dir(path), folderMode); err != nil {
		return nil, err
	}
	return root.OpenFile(path, flags, fileMode)
}
