package discovery

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/internal/model"
)

const (
	libJVM        = "libjvm.so"
	vdsoPath      = "[vdso]"
	deletedSuffix = " (deleted)"

	maxMapsLines          = 1 << 21
	maxMapsLineBytes      = 2 * unix.PathMax
	maxExecutableMappings = 8192
)

// FileID is a file's device and inode as /proc/PID/maps gives them, which on overlayfs and btrfs
// may differ from what stat gives. It is zero for the vDSO.
type FileID struct{ Device, Inode uint64 }

// Mapping is an executable part of a file, or the vDSO, in a process's address space.
type Mapping struct {
	Start, End model.Address
	// Offset is where Start lies in the file.
	Offset int64
	// Path is a name to show, without " (deleted)". Open the file with OpenMapped.
	Path string
	File FileID
}

// IsLibJVM reports whether the file is called libjvm.so.
func (m Mapping) IsLibJVM() bool { return path.Base(m.Path) == libJVM }

// IsVDSO reports whether this is the vDSO, which has no file and is read from Memory.
func (m Mapping) IsVDSO() bool { return m.Path == vdsoPath }

// Mappings returns the executable file mappings and the vDSO as they are now, in order of address.
func (p *Process) Mappings() (mappings []Mapping, err error) {
	err = p.withThread(func(t thread) (err error) {
		mappings, err = t.mappings()
		return err
	})
	if !p.running() {
		err = ErrNoProcess
	}
	if err != nil {
		return nil, explain(p.Resource.PID, err)
	}
	return mappings, nil
}

func (t thread) mappings() ([]Mapping, error) {
	file, err := t.open("maps", unix.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readMappings(file)
}

// mapsFile reports whether the process maps code from a file with this base name.
func (t thread) mapsFile(name string) (found bool, err error) {
	file, err := t.open("maps", unix.O_RDONLY)
	if err != nil {
		return false, err
	}
	defer file.Close()
	err = scanMaps(file, func(m Mapping) bool {
		found = strings.HasSuffix(m.Path, "/"+name)
		return !found
	})
	return found, err
}

func readMappings(maps io.Reader) ([]Mapping, error) {
	var mappings []Mapping
	err := scanMaps(maps, func(m Mapping) bool {
		mappings = append(mappings, m)
		return len(mappings) <= maxExecutableMappings
	})
	if len(mappings) > maxExecutableMappings {
		return nil, fmt.Errorf("more than %d executable file mappings", maxExecutableMappings)
	}
	return mappings, err
}

// scanMaps visits mappings until visit returns false. Unlike procfs.ProcMaps it allocates nothing
// for the lines that it skips, which in a JVM are nearly all.
func scanMaps(maps io.Reader, visit func(Mapping) bool) error {
	return scanMapsLines(maps, func(line []byte) bool {
		m, ok := parseMapping(line)
		return !ok || visit(m)
	})
}

func scanMapsLines(maps io.Reader, visit func(line []byte) bool) error {
	lines := bufio.NewScanner(maps)
	lines.Buffer(make([]byte, maxMapsLineBytes), maxMapsLineBytes)
	for count := 0; lines.Scan(); count++ {
		if count == maxMapsLines {
			return fmt.Errorf("more than %d mappings", maxMapsLines)
		}
		if !visit(lines.Bytes()) {
			return nil
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("a mapped file's path is longer than %d bytes", unix.PathMax)
	}
	return lines.Err()
}

// parseMapping reads a line such as
//
//	7f2c1a000000-7f2c1b000000 r-xp 002a0000 fd:01 1234     /jdk/lib/server/libjvm.so (deleted)
func parseMapping(line []byte) (Mapping, bool) {
	var fields [5][]byte
	for i := range fields {
		fields[i], line, _ = bytes.Cut(line, []byte(" "))
		if permissions := fields[1]; i == 1 && (len(permissions) != 4 || permissions[2] != 'x') {
			return Mapping{}, false
		}
	}
	name := bytes.TrimSuffix(bytes.TrimLeft(line, " "), []byte(deletedSuffix))
	if !isFilePath(name) && string(name) != vdsoPath {
		return Mapping{}, false
	}
	valid := true
	number := func(digits []byte, base, bits int) uint64 {
		value, err := strconv.ParseUint(string(digits), base, bits)
		valid = valid && err == nil
		return value
	}
	start, end, _ := bytes.Cut(fields[0], []byte("-"))
	major, minor, _ := bytes.Cut(fields[3], []byte(":"))
	m := Mapping{
		Start:  model.Address(number(start, 16, 64)),
		End:    model.Address(number(end, 16, 64)),
		Offset: int64(number(fields[2], 16, 63)),
		Path:   strings.ToValidUTF8(string(name), "\uFFFD"),
		File: FileID{
			Device: unix.Mkdev(uint32(number(major, 16, 32)), uint32(number(minor, 16, 32))),
			Inode:  number(fields[4], 10, 64),
		},
	}
	return m, valid && m.Start < m.End
}

// isFilePath is false for the names that /proc and perf give to anonymous memory,
// such as a code cache in huge pages.
func isFilePath(name []byte) bool {
	switch string(bytes.TrimSuffix(name, []byte(deletedSuffix))) {
	case "//anon", "/anon_hugepage", "/dev/zero":
		return false
	}
	return bytes.HasPrefix(name, []byte("/"))
}
