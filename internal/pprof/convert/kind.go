package convert

import (
	"slices"

	"github.com/google/pprof/profile"
	"go.opentelemetry.io/collector/pdata/pprofile"
)

const kindKey = "jvm.frame.kind"

// JavaKind says how a frame of a JVM ran. pprof has no place for that but the name of the frame's mapping, which this is.
type JavaKind string

// The kinds.
const (
	Interpreted JavaKind = "[interpreted]"
	C1          JavaKind = "[c1]"
	C2          JavaKind = "[c2]"
	Stub        JavaKind = "[stub]"
)

func (k JavaKind) known() bool { return slices.Contains([]JavaKind{Interpreted, C1, C2, Stub}, k) }

// KindOf is empty for a frame of any other sort, and in files of format 1.
func KindOf(location *profile.Location) JavaKind {
	if m := location.Mapping; m != nil && JavaKind(m.File).known() {
		return JavaKind(m.File)
	}
	return ""
}

func (b *builder) kindMapping(in pprofile.Location) *profile.Mapping {
	for _, attribute := range in.AttributeIndices().All() {
		key, value, _ := b.attribute(attribute)
		if key != kindKey || in.Lines().Len() == 0 {
			continue
		}
		kind := JavaKind("[" + value.Str() + "]")
		if b.kinds[kind] == nil && kind.known() {
			b.kinds[kind] = &profile.Mapping{ID: uint64(len(b.out.Mapping) + 1), File: string(kind)}
			b.out.Mapping = append(b.out.Mapping, b.kinds[kind])
		}
		return b.kinds[kind]
	}
	return nil
}
