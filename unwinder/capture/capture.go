// Package capture records everything that one stack walk read, so that tests can replay the walk without a JVM.
package capture

import (
	"compress/gzip"
	"encoding/gob"
	"errors"
	"os"

	"github.com/jvmtap/jvmtap/hotspot"
	"github.com/jvmtap/jvmtap/hotspot/codecache"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/internal/cfa"
)

// Options ask the unwinder for captures of the CPU timer's walks. Each distinct stack is captured once.
type Options struct {
	// All takes every stack, and not only those with a marker.
	All bool
	// Handle is called from one goroutine.
	Handle func(*Walk)
}

// PageSize is the length of each of a Walk's pages.
const PageSize = 4096

// Walk is the input and the result of one walk.
type Walk struct {
	Layout  hotspot.Layout
	Modules []Module
	// Registers are in x86 encoding order.
	Registers  [16]remote.Address
	PC, FSBase remote.Address
	// Pages lacks those that the walk could not read.
	Pages map[remote.Address][]byte
	Reads []Range
	// Frames has the leaf first, and none of the kernel's.
	Frames []Frame
	// Names only help a person to read a test failure. They may be missing.
	Names []string
}

// Module is a native file, with the unwind rules of the addresses that are on the stack.
type Module struct {
	ID               codecache.Cookie
	Start, End, Bias remote.Address
	Rules            []cfa.Row
}

// Range is one read.
type Range struct {
	Start remote.Address
	Size  int
}

// Frame is an unwinder.Frame.
type Frame struct {
	Address     remote.Address
	Cookie      codecache.Cookie
	BCI         uint16
	Kind        uint8
	Interrupted bool
}

// Trim blanks every byte that the walk did not read, which leaves a few KiB and nothing of the program's data.
func (w *Walk) Trim() {
	trimmed := map[remote.Address][]byte{}
	for address := range w.Pages {
		trimmed[address] = make([]byte, PageSize)
	}
	for _, read := range w.Reads {
		for i := range read.Size {
			at := read.Start + remote.Address(i)
			if page := at - at%PageSize; trimmed[page] != nil {
				trimmed[page][at%PageSize] = w.Pages[page][at%PageSize]
			}
		}
	}
	w.Pages, w.Reads = trimmed, nil
}

// Save writes walks to a file.
func Save(path string, walks []*Walk) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	compressed := gzip.NewWriter(file)
	return errors.Join(gob.NewEncoder(compressed).Encode(walks), compressed.Close(), file.Close())
}

// Load reads what Save wrote.
func Load(path string) (walks []*Walk, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	compressed, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	err = gob.NewDecoder(compressed).Decode(&walks)
	return walks, err
}
