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

var (
	tooManyFrames   = Frame{"[too many methods]", Marker}
	approximateName = marker.Approximate.Name()
)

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
	frames []Frame
	// first has the first frame of each name, and next the following one of the same name, or 0. A key that is one
	// string is twice as quick to find as a Frame.
	first map[string]int
	next  []int
}

// keyMaker makes the keys of stacks, for one profile after another.
type keyMaker struct {
	table     frameTable
	locations []*profile.Location
	// parts are by their location's place, and empty until a sample has that. all has their bytes.
	parts    []keyPart
	all, key []byte
	frames   []Frame
}

// reset turns to another profile.
func (m *keyMaker) reset(p *pprof.Flat) {
	m.locations, m.all = p.Location, m.all[:0]
	m.parts = append(m.parts[:0], make([]keyPart, len(p.Location))...)
}

func (m *keyMaker) keyOf(stack []pprof.Place) stackKey {
	key, parts := m.key[:0], m.parts
	for i := len(stack) - 1; i >= 0; i-- {
		part := &parts[stack[i]]
		if part.length == 0 {
			*part = m.partOf(m.locations[stack[i]])
		}
		if part.length > int32(len(part.head)) {
			key = append(key, m.all[part.from:part.from+part.length]...)
		} else {
			// Copying a fixed size takes no call and no loop.
			key = append(key, part.head[0], part.head[1], part.head[2], part.head[3])[:len(key)+int(part.length)]
		}
	}
	m.key = key
	return stackKey(key)
}

// keyPart says where a location's frames are among those of its profile. Most take so few bytes that head has them all.
type keyPart struct {
	from, length int32
	head         [4]byte
}

func (m *keyMaker) partOf(location *profile.Location) keyPart {
	from := len(m.all)
	m.frames = appendFrames(m.frames[:0], location)
	for _, frame := range slices.Backward(m.frames) {
		m.all = binary.AppendUvarint(m.all, uint64(m.table.number(frame)))
	}
	part := keyPart{from: int32(from), length: int32(len(m.all) - from)}
	copy(part.head[:], m.all[from:])
	return part
}

func (t *frameTable) number(frame Frame) int {
	last, named := t.first[frame.Name]
	for named && t.frames[last].Kind != frame.Kind && t.next[last] != 0 {
		last = t.next[last]
	}
	switch {
	case named && t.frames[last].Kind == frame.Kind:
		return last
	case len(t.frames) >= maxFrames && frame != tooManyFrames:
		return t.number(tooManyFrames)
	case named:
		t.next[last] = len(t.frames)
	default:
		t.first[frame.Name] = len(t.frames)
	}
	t.frames, t.next = append(t.frames, frame), append(t.next, 0)
	return len(t.frames) - 1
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
	guessed := slices.IndexFunc(location.Line, func(line profile.Line) bool { return line.Function.Name == approximateName })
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
