// Package outfile writes a recording's file so that a failure leaves the earlier file of that name as it was.
package outfile

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// File is private to its owner, and replaces the file at its path only at Commit. Until the first Write it does not exist.
type File struct {
	// name is the path as it was given, and target the file that it leads to.
	name, target string
	// as runs work with the rights of the file's owner.
	as        func(work func() error) error
	file      *os.File
	committed bool
}

// Prepare checks that a file can be written at path. A pipe or a device is opened now, and written directly.
func Prepare(path string, as func(work func() error) error) (*File, error) {
	f := &File{name: path, target: path, as: as}
	return f, as(func() (err error) {
		if info, err := os.Stat(path); err == nil {
			existing, err := os.OpenFile(path, os.O_WRONLY, 0)
			if err != nil || !info.Mode().IsRegular() {
				f.file, f.committed = existing, true
				return err
			}
			f.target, err = filepath.EvalSymlinks(path)
			if err := errors.Join(err, existing.Close()); err != nil {
				return err
			}
		}
		probe, err := f.createPartial()
		if err != nil {
			return err
		}
		return errors.Join(probe.Close(), os.Remove(f.partial()))
	})
}

// partial returns the temporary file's name. It is the same for every recording to one path, so the next recording
// deletes what a killed one left.
func (f *File) partial() string {
	hash := sha256.Sum256([]byte(filepath.Base(f.target)))
	return filepath.Join(filepath.Dir(f.target), ".jvmtap-partial-"+hex.EncodeToString(hash[:6]))
}

func (f *File) createPartial() (*os.File, error) {
	_ = os.Remove(f.partial()) // There is seldom one.
	file, err := os.OpenFile(f.partial(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		pathErr.Path = f.name
	}
	return file, err
}

// Name returns the path that Prepare was given.
func (f *File) Name() string { return f.name }

// Write implements io.Writer.
func (f *File) Write(data []byte) (int, error) {
	if f.file == nil {
		err := f.as(func() (err error) {
			f.file, err = f.createPartial()
			return err
		})
		if err != nil {
			return 0, err
		}
	}
	n, err := f.file.Write(data)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		pathErr.Path = f.name
	}
	return n, err
}

// Commit replaces the earlier file with what has been written. Later writes are appended.
func (f *File) Commit() error {
	if f.committed {
		return nil
	}
	if _, err := f.Write(nil); err != nil {
		return err
	}
	// Some file systems report a full disk only now.
	if err := f.file.Sync(); err != nil {
		return err
	}
	err := f.as(func() error { return os.Rename(f.partial(), f.target) })
	f.committed = err == nil
	return err
}

// Truncate cuts the file to a length. It does nothing to a pipe.
func (f *File) Truncate(size int64) {
	if f.file != nil {
		_ = f.file.Truncate(size)
	}
}

// Close closes the file, and deletes it if it was not committed.
func (f *File) Close() error {
	if f.file == nil {
		return nil
	}
	err := f.file.Close()
	if !f.committed {
		err = errors.Join(err, f.as(func() error { return os.Remove(f.partial()) }))
	}
	return err
}

// WriteAll writes the whole file with write, commits it if that succeeds, and closes it.
func (f *File) WriteAll(write func(io.Writer) error) error {
	err := write(f)
	if err == nil {
		err = f.Commit()
	}
	return errors.Join(err, f.Close())
}
