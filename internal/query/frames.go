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

func (k stackKey) appendNumbers(to []int32) []int32 {
	for rest := []byte(k); len(rest) > 0; {
		number, size := binary.Uvarint(rest)
		to, rest = append(to, int32(number)), rest[size:]
	}
	return to
}

// frameTable numbers the frames of many profiles.
type frameTable struct {
	frames  []Frame
	numbers map[Frame]int
}

// keys returns a function that makes the keys of one profile's stacks.
func (t *frameTable) keys(p *pprof.Flat) func(*pprof.FlatSample) stackKey {
	parts := make([]keyPart, len(p.Location))
	var all, buffer []byte
	var frames []Frame
	return func(s *pprof.FlatSample) stackKey {
		key := buffer[:0]
		for _, place := range slices.Backward(s.Stack) {
			part := &parts[place]
			if part.length == 0 {
				frames = appendFrames(frames[:0], p.Location[place])
				all, *part = t.appendPart(all, frames)
			}
			if part.length > int32(len(part.head)) {
				key = append(key, all[part.from:part.from+part.length]...)
				continue
			}
			// Copying a fixed size takes no call and no loop.
			key = append(key, part.head[0], part.head[1], part.head[2], part.head[3])[:len(key)+int(part.length)]
		}
		buffer = key
		return stackKey(key)
	}
}

// keyPart says where a location's frames are among those of its profile. Most take so few bytes that head has them all.
type keyPart struct {
	from, length int32
	head         [4]byte
}

func (t *frameTable) appendPart(all []byte, frames []Frame) ([]byte, keyPart) {
	from := len(all)
	for _, frame := range slices.Backward(frames) {
		all = binary.AppendUvarint(all, uint64(t.number(frame)))
	}
	part := keyPart{from: int32(from), length: int32(len(all) - from)}
	copy(part.head[:], all[from:])
	return all, part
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

// appendFrames appends a location's frames, the innermost first.
func appendFrames(to []Frame, location *profile.Location) []Frame {
	kind := kindOf(location)
	if len(location.Line) == 0 {
		var file string
		if location.Mapping != nil {
			file = location.Mapping.File
		}
		return append(to, Frame{"[" + strings.Trim(path.Base(cmp.Or(file, "unknown")), "[]") + "]", kind})
	}
	guessed := slices.IndexFunc(location.Line, func(line profile.Line) bool { return line.Function.Name == marker.Approximate.Name() })
	for i, line := range location.Line {
		frame := Frame{line.Function.Name, kind}
		switch {
		case i == guessed || kind == Other && strings.HasPrefix(line.Function.Name, "["):
			frame.Kind = Marker
		case i < guessed:
			frame.Kind = Approximate
		case i < len(location.Line)-1:
			frame.Kind = Inlined
		}
		to = append(to, frame)
	}
	return to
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
