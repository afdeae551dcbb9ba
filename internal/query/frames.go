package query

import (
	"cmp"
	"encoding/binary"
	"path"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/marker"
)

const maxFrames = 200_000

// FrameKind chooses a frame's colour.
type FrameKind string

// The kinds.
const (
	Interpreted FrameKind = "interpreted"
	Compiled    FrameKind = "compiled"
	Inlined     FrameKind = "inlined"
	// Approximate is an inlined frame that is a guess.
	Approximate FrameKind = "approximate"
	// Native includes the JVM's stubs.
	Native FrameKind = "native"
	Kernel FrameKind = "kernel"
	Marker FrameKind = "marker"
	// Other is a class, or a frame of a file that does not say how it ran.
	Other FrameKind = "other"
)

// Frame is a method, without its line.
type Frame struct {
	Name string    `json:"name"`
	Kind FrameKind `json:"kind"`
}

// stackKey is a stack's frame numbers from the root, as varints, so that stacks with the same callers sort together.
type stackKey string

func (k stackKey) numbers() (numbers []int32) {
	for rest := []byte(k); len(rest) > 0; {
		number, size := binary.Uvarint(rest)
		numbers, rest = append(numbers, int32(number)), rest[size:]
	}
	return numbers
}

// frameTable numbers the frames of many profiles.
type frameTable struct {
	frames  []Frame
	numbers map[Frame]int
}

// keys returns a function that makes the keys of one profile's stacks.
func (t *frameTable) keys(p *profile.Profile) func(*profile.Sample) stackKey {
	// A location's part of a key is found by its place, which becomes its id.
	parts := make([][]byte, len(p.Location))
	for i, location := range p.Location {
		location.ID = uint64(i)
	}
	var key []byte
	return func(s *profile.Sample) stackKey {
		key = key[:0]
		for _, location := range slices.Backward(s.Location) {
			part := &parts[location.ID]
			if *part == nil {
				for _, frame := range slices.Backward(framesOf(location)) {
					*part = binary.AppendUvarint(*part, uint64(t.number(frame)))
				}
			}
			// A part is two or three bytes, which a loop copies faster than a call does.
			for _, b := range *part { //nolint:staticcheck // See above.
				key = append(key, b)
			}
		}
		return stackKey(key)
	}
}

func (t *frameTable) number(frame Frame) int {
	number, known := t.numbers[frame]
	if !known && len(t.frames) >= maxFrames {
		frame = Frame{"[too many methods]", Marker}
		number, known = t.numbers[frame]
	}
	if !known {
		number = len(t.frames)
		t.numbers[frame], t.frames = number, append(t.frames, frame)
	}
	return number
}

// framesOf returns the innermost first.
func framesOf(location *profile.Location) []Frame {
	kind := kindOf(location)
	if len(location.Line) == 0 {
		var file string
		if location.Mapping != nil {
			file = location.Mapping.File
		}
		return []Frame{{"[" + strings.Trim(path.Base(cmp.Or(file, "unknown")), "[]") + "]", kind}}
	}
	frames := make([]Frame, len(location.Line))
	guessed := slices.IndexFunc(location.Line, func(line profile.Line) bool { return line.Function.Name == marker.Approximate.Name() })
	for i, line := range location.Line {
		frames[i] = Frame{line.Function.Name, kind}
		switch {
		case i == guessed || kind == Other && strings.HasPrefix(line.Function.Name, "["):
			frames[i].Kind = Marker
		case i < guessed:
			frames[i].Kind = Approximate
		case i < len(frames)-1:
			frames[i].Kind = Inlined
		}
	}
	return frames
}

func kindOf(location *profile.Location) FrameKind {
	switch m, java := location.Mapping, pprof.KindOf(location); {
	case m == nil:
		return Other
	case java == pprof.Interpreted:
		return Interpreted
	case java == pprof.C1 || java == pprof.C2:
		return Compiled
	case strings.HasPrefix(m.File, "[kernel") || strings.HasPrefix(path.Base(m.File), "vmlinu"):
		return Kernel
	}
	return Native
}
