package pprof

import (
	"slices"

	"github.com/google/pprof/profile"

	"github.com/jvmtap/jvmtap/internal/model"
)

// JavaKind says how a frame of a JVM ran. pprof has no field for that, so it is the name of the frame's mapping.
type JavaKind string

// The kinds.
const (
	Interpreted JavaKind = "[interpreted]"
	C1          JavaKind = "[c1]"
	C2          JavaKind = "[c2]"
	Stub        JavaKind = "[stub]"
)

func (k JavaKind) known() bool { return slices.Contains([]JavaKind{Interpreted, C1, C2, Stub}, k) }

// KindOf returns how a frame ran. It is empty for a frame of any other sort, and in files of format 1.
func KindOf(location *profile.Location) JavaKind {
	if m := location.Mapping; m != nil && JavaKind(m.File).known() {
		return JavaKind(m.File)
	}
	return ""
}

// KindMappings holds the mappings that stand for kinds in one profile.
type KindMappings map[JavaKind]*profile.Mapping

// Mapping returns the mapping of a kind, and adds it to the profile if it is new. It is nil for a frame that is not the JVM's.
func (m KindMappings) Mapping(p *profile.Profile, frame model.FrameKind) *profile.Mapping {
	kind := JavaKind("[" + frame + "]")
	if m[kind] == nil && kind.known() {
		m[kind] = &profile.Mapping{ID: uint64(len(p.Mapping) + 1), File: string(kind)}
		p.Mapping = append(p.Mapping, m[kind])
	}
	return m[kind]
}
