package native

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

const maxLinkBytes = 264 // a file name, its padding and a checksum

// DebugLink is what .gnu_debuglink says of the file that holds the symbols.
type DebugLink struct {
	// Name has no folder in it.
	Name string
	CRC  uint32
}

// DebugLink returns the file's link, if it has a well-formed one.
func (f *File) DebugLink() (DebugLink, bool) {
	s, _ := f.sectionNamed(".gnu_debuglink")
	data := make([]byte, min(s.size, maxLinkBytes))
	if readAt(f.r, data, s.offset) != nil {
		return DebugLink{}, false
	}
	name := string(untilNUL(data))
	crcAt := (len(name) + 4) &^ 3
	if crcAt+4 > len(data) || name == "" || name == "." || name == ".." || strings.Contains(name, "/") {
		return DebugLink{}, false
	}
	return DebugLink{name, le.Uint32(data[crcAt:])}, true
}

// MiniDebugInfo returns .gnu_debugdata, which is a debug file compressed with xz.
func (f *File) MiniDebugInfo() (*io.SectionReader, bool) {
	s, ok := f.sectionNamed(".gnu_debugdata")
	return io.NewSectionReader(f.r, s.offset, s.size), ok
}

// WithSymbols returns a File that has f's contents, and the .symtab of f's debug file. It leaves f as it is,
// and reads from the readers of both. It refuses a file that is evidently of another build.
func (f *File) WithSymbols(debug *File) (*File, error) {
	ours, theirs := f.BuildID(), debug.BuildID()
	switch {
	case ours != "" && theirs != "" && ours != theirs:
		return nil, fmt.Errorf("its build id is %s, and the library's %s", theirs, ours)
	case len(f.code) == 0 || !slices.Equal(f.code, debug.code):
		return nil, errors.New("its code is not laid out as the library's")
	case debug.Stripped():
		return nil, errors.New("it has no symbol table")
	}
	joined := &File{image: f.image}
	joined.init(debug.symtab)
	return joined, nil
}
