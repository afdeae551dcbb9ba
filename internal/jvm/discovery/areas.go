package discovery

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/internal/model"
)

const maxAreas = 1 << 18

// Area is any mapping in a process's address space.
type Area struct {
	Start, End model.Address
	// Accessible is false for addresses that are only reserved.
	Accessible, Shared bool
	// Name is a file's path, a word in brackets such as [heap], or empty.
	Name string
	// Offset is where Start lies in the file.
	Offset int64
}

// Areas returns all mappings as they are now, in order of address.
func (p *Process) Areas() (areas []Area, err error) {
	err = p.withThread(func(t thread) error {
		file, err := t.open("maps", unix.O_RDONLY)
		if err != nil {
			return err
		}
		defer file.Close()
		areas, err = readAreas(file)
		return err
	})
	return areas, explain(p.Resource.PID, err)
}

func readAreas(maps io.Reader) (areas []Area, err error) {
	err = scanMapsLines(maps, func(line []byte) bool {
		area, ok := parseArea(line)
		// The kernel may repeat addresses when mappings change between two reads.
		if len(areas) > 0 && area.Start < areas[len(areas)-1].End {
			repeated := areas[len(areas)-1].End - area.Start
			area.Start, area.Offset = area.Start+repeated, area.Offset+int64(repeated)
		}
		if ok && area.Start < area.End {
			areas = append(areas, area)
		}
		return len(areas) <= maxAreas
	})
	if len(areas) > maxAreas {
		return nil, fmt.Errorf("more than %d mappings", maxAreas)
	}
	return areas, err
}

func parseArea(line []byte) (Area, bool) {
	const maxName = 256
	var fields [5][]byte
	for i := range fields {
		fields[i], line, _ = bytes.Cut(line, []byte(" "))
	}
	from, to, _ := bytes.Cut(fields[0], []byte("-"))
	// 63 bits leave out [vsyscall], which is the kernel's.
	start, startErr := strconv.ParseUint(string(from), 16, 63)
	end, endErr := strconv.ParseUint(string(to), 16, 63)
	offset, _ := strconv.ParseInt(string(fields[2]), 16, 64) // Only a device has one that is too large.
	name := bytes.TrimSuffix(bytes.TrimLeft(line, " "), []byte(deletedSuffix))
	if len(name) > maxName {
		name = append([]byte("/"), name[len(name)-maxName:]...)
	}
	return Area{
		Start: model.Address(start), End: model.Address(end), Name: strings.ToValidUTF8(string(name), "\uFFFD"), Offset: offset,
		Accessible: !bytes.HasPrefix(fields[1], []byte("---")), Shared: bytes.HasSuffix(fields[1], []byte("s")),
	}, startErr == nil && endErr == nil
}

// OpenPageMap opens the kernel's table of which pages are resident. The caller closes it.
func (p *Process) OpenPageMap() (file *os.File, err error) {
	err = p.withThread(func(t thread) (err error) {
		if file != nil {
			file.Close() // From a thread that exited meanwhile.
		}
		file, err = t.open("pagemap", unix.O_RDONLY)
		return err
	})
	if err != nil && file != nil {
		file.Close()
	}
	return file, explain(p.Resource.PID, err)
}

// Resident returns the resident size, and how much of it is pages of files and of shared memory.
func (p *Process) Resident() (total, ofFiles int64, err error) {
	read := func(t thread) error {
		text, err := t.read("statm", 256)
		if err == nil {
			_, err = fmt.Sscan(string(text), new(int64), &total, &ofFiles)
		}
		return err
	}
	// This runs in each interval, and the checks cost more than the read. A leader that has exited shows zeros.
	err = read(thread{p.dir, p.Resource.PID})
	if err != nil || total == 0 {
		err = p.withThread(read)
	}
	if p.ended() || p.lostMemory() {
		err = ErrNoProcess
	}
	page := int64(os.Getpagesize())
	return total * page, ofFiles * page, explain(p.Resource.PID, err)
}
