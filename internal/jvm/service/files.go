package service

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"syscall"
)

const (
	maxConfigBytes  = 256 << 10
	maxArgfileBytes = 1 << 20
	// maxJarBytes bounds what is read of one jar, which is mostly its table of contents.
	maxJarBytes   = 16 << 20
	maxJarEntries = 1 << 18
	// maxTotalBytes bounds what is read and unpacked for one JVM.
	maxTotalBytes = 64 << 20
	maxClassPath  = 512
	// maxFolderEntries bounds the listing of a folder for a class path's wildcard.
	maxFolderEntries = 4096
)

var errTooLarge = errors.New("it is too large")

// files reads a JVM's files within a budget. A file that cannot be read is as good as absent.
type files struct {
	// fs takes paths as the JVM would. If it is nil there are no files.
	fs    fs.FS
	spent int
	// err is the first failure other than a file's absence. It holds nothing of a file's contents.
	err error
}

func (f *files) note(name string, err error) {
	if err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	f.err = cmp.Or(f.err, fmt.Errorf("%q: %w", Clean(name, MaxPathBytes), err))
}

// open returns nil on failure.
func (f *files) open(name string) fs.File {
	if f.fs == nil {
		return nil
	}
	file, err := f.fs.Open(name)
	f.note(name, err)
	if err != nil {
		return nil
	}
	return file
}

// read returns nil on failure.
func (f *files) read(name string, limit int) []byte {
	file := f.open(name)
	if file == nil {
		return nil
	}
	defer file.Close()
	return f.readAll(name, file, limit)
}

// readAll refuses a long file whole, since a line that is cut short would give a wrong name.
func (f *files) readAll(name string, from io.Reader, limit int) []byte {
	limit = min(limit, maxTotalBytes-f.spent)
	content, err := io.ReadAll(io.LimitReader(from, int64(limit)+1))
	f.spent += len(content)
	if len(content) > limit {
		err = errTooLarge
	}
	f.note(name, err)
	if err != nil {
		return nil
	}
	return content
}

// expand replaces a class path's wildcards with the jars that they stand for.
func (f *files) expand(classPath string) (entries []string) {
	for entry := range strings.SplitSeq(classPath, ":") {
		if len(entries) >= maxClassPath {
			break
		}
		if folder, last := path.Split(entry); last == "*" {
			entries = append(entries, f.jarsIn(folder+".")...)
		} else {
			entries = append(entries, cmp.Or(entry, "."))
		}
	}
	return entries[:min(len(entries), maxClassPath)]
}

func (f *files) jarsIn(folder string) (jars []string) {
	const entryBytes = 256
	file := f.open(folder)
	if file == nil {
		return nil
	}
	defer file.Close()
	listing, ok := file.(fs.ReadDirFile)
	if !ok || f.spent > maxTotalBytes {
		return nil
	}
	// In the folder's own order, as the launcher takes them.
	entries, _ := listing.ReadDir(maxFolderEntries) // What is no folder has no jars.
	f.spent += entryBytes * len(entries)
	for _, entry := range entries {
		if strings.EqualFold(path.Ext(entry.Name()), ".jar") {
			jars = append(jars, folder+"/"+entry.Name())
		}
	}
	return jars
}

// resources holds files of a class path by name.
type resources map[string][]byte

// collect adds those of the wanted files that a folder or jar has, and that were not found before.
func (f *files) collect(found resources, entry string, wanted []string) {
	file := f.open(entry)
	if file == nil {
		return
	}
	defer file.Close()
	info, err := file.Stat()
	if content, ok := file.(io.ReaderAt); err == nil && ok && !info.IsDir() {
		err = f.collectFromJar(found, entry, io.NewSectionReader(content, 0, info.Size()), wanted)
	} else if err == nil {
		for _, name := range wanted {
			if found[name] == nil {
				found[name] = f.read(entry+"/"+name, maxConfigBytes)
			}
		}
	}
	f.note(entry, err)
}

func (f *files) collectFromJar(found resources, name string, content *io.SectionReader, wanted []string) error {
	jar, err := zip.NewReader(&jarReader{content: content, files: f}, content.Size())
	if err != nil {
		return err
	}
	for _, member := range jar.File {
		if found[member.Name] != nil || !slices.Contains(wanted, member.Name) {
			continue
		}
		unpacked, err := member.Open()
		if err != nil {
			return err
		}
		found[member.Name] = f.readAll(name+"!/"+member.Name, unpacked, maxConfigBytes)
		if err := unpacked.Close(); err != nil {
			return err
		}
	}
	return nil
}

// jarReader bounds what archive/zip reads and allocates.
type jarReader struct {
	content io.ReaderAt
	files   *files
	spent   int
}

func (r *jarReader) ReadAt(buffer []byte, offset int64) (int, error) {
	r.spent += len(buffer)
	r.files.spent += len(buffer)
	if r.spent > maxJarBytes || r.files.spent > maxTotalBytes {
		return 0, errTooLarge
	}
	n, err := r.content.ReadAt(buffer, offset)
	// It makes room for as many entries as a zip64 end record claims, if the file, which may be sparse, could hold them.
	const endSignature, endBytes, countOffset = "PK\x06\x06", 56, 32
	if n >= endBytes && bytes.HasPrefix(buffer, []byte(endSignature)) && binary.LittleEndian.Uint64(buffer[countOffset:]) > maxJarEntries {
		return 0, errTooLarge
	}
	return n, err
}
