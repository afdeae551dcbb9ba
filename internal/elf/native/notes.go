package native

import (
	"debug/elf"
	"encoding/hex"
	"errors"
	"fmt"
)

const (
	maxNoteBytes        = 1 << 20
	maxNoteSegmentBytes = 16 << 10
	maxBuildIDBytes     = 64
	noteHeaderSize      = 12
	gnuBuildID          = 3
)

// Note is an ELF note. Its owner gives Type and Data their meaning.
type Note struct {
	Owner string
	Type  uint32
	Data  []byte
}

// Notes returns the notes of a section of at most 1 MiB, or none if there is no such section.
func (f *File) Notes(sectionName string) ([]Note, error) {
	s, ok := f.sectionNamed(sectionName)
	if !ok {
		return nil, nil
	}
	if s.size > maxNoteBytes {
		return nil, fmt.Errorf("%s has %d bytes; the limit is %d", sectionName, s.size, maxNoteBytes)
	}
	data := make([]byte, s.size)
	if err := readAt(f.r, data, s.offset); err != nil {
		return nil, fmt.Errorf("read %s: %w", sectionName, err)
	}
	notes, err := parseNotes(data, 4)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", sectionName, err)
	}
	return notes, nil
}

// parseNotes returns, with an error, the notes before the damage.
func parseNotes(data []byte, align int) ([]Note, error) {
	var notes []Note
	c := cursor{data: data}
	skipPadding := func() {
		position := len(data) - len(c.data)
		c.data = c.data[min(-position&(align-1), len(c.data)):]
	}
	for len(c.data) >= noteHeaderSize {
		ownerSize, dataSize, kind := c.fixed(4), c.fixed(4), c.fixed(4)
		owner := untilNUL(c.take(ownerSize))
		skipPadding()
		note := Note{string(owner), uint32(kind), c.take(dataSize)}
		skipPadding()
		if c.failed {
			return notes, errors.New("a note is cut short")
		}
		notes = append(notes, note)
	}
	return notes, nil
}

// BuildID returns the GNU build id in hex, or "". It is the file's own claim, and can be forged.
func (f *File) BuildID() string { return f.buildID() }

func (f *File) readBuildID() string {
	for _, s := range f.segments {
		if s.kind != elf.PT_NOTE {
			continue
		}
		data := make([]byte, min(s.size, maxNoteSegmentBytes))
		if readAt(f.r, data, s.offset) != nil {
			continue
		}
		align := 4
		if s.align == 8 {
			align = 8
		}
		notes, _ := parseNotes(data, align) // The id may precede the damage.
		if id := buildIDIn(notes); id != "" {
			return id
		}
	}
	// Go's linker leaves this note out of the segments.
	notes, _ := f.Notes(".note.gnu.build-id")
	return buildIDIn(notes)
}

func buildIDIn(notes []Note) string {
	for _, note := range notes {
		if note.Owner == "GNU" && note.Type == gnuBuildID && len(note.Data) <= maxBuildIDBytes {
			return hex.EncodeToString(note.Data)
		}
	}
	return ""
}
