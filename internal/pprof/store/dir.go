package store

import (
	"bufio"
	"compress/gzip"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/jvmtap/jvmtap/internal/pprof/convert"
)

const (
	// signature is the gzip comment by which Prune knows our files.
	signature  = "written by jvmtap"
	tempPrefix = ".jvmtap-partial-"
)

// Dir is a directory of profiles. It is safe for concurrent use.
type Dir struct {
	path string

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
	d := &Dir{path: path, buffer: bufio.NewWriterSize(nil, 32<<10), compressor: compressor}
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
	d.mu.Lock()
	defer d.mu.Unlock()
	root, err := d.open()
	if err != nil {
		return "", err
	}
	defer root.Close()
	folder := folderOf(p.Service)
	if err := root.MkdirAll(folder, 0o755); err != nil {
		return "", err
	}
	temp := filepath.Join(folder, tempPrefix+rand.Text())
	file, err := root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return "", err
	}
	defer func() { _ = root.Remove(temp) }() // Prune deletes what this leaves.
	d.buffer.Reset(file)
	d.compressor.Reset(d.buffer)
	d.compressor.Comment = signature
	if err := errors.Join(p.Pprof.WriteUncompressed(d.compressor), d.compressor.Close(), d.buffer.Flush(), file.Close()); err != nil {
		return "", err
	}

	name := Name{Type: p.Type, PID: p.PID, Start: time.Unix(0, p.Pprof.TimeNanos)}
	if p.Pprof.TimeNanos <= 0 {
		name.Start = time.Now()
	}
	// Unlike a rename, a link fails when the name is taken.
	stem := filepath.Join(folder, name.stem())
	err = root.Link(temp, stem+".pb.gz")
	if errors.Is(err, fs.ErrExist) {
		stem += "-" + rand.Text()[:8]
		err = root.Link(temp, stem+".pb.gz")
	}
	if err != nil {
		return "", err
	}
	return filepath.Join(d.path, stem+".pb.gz"), nil
}
