package decode

import (
	"fmt"

	"github.com/google/pprof/profile"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pprofile"

	"github.com/jvmtap/jvmtap/internal/format/pprof"
)

// maxEntries bounds one profile's frames, lines and labels. OTLP shares stacks and pprof repeats
// them, so a small request could otherwise expand without limit.
const maxEntries = 8 << 20

// maxComments bounds the attributes of one profile and its resource.
const maxComments = 1024

var buildIDKeys = [...]string{
	"process.executable.build_id.gnu", "process.executable.build_id.go", "process.executable.build_id.htlhash",
}

// builder copies what one profile uses out of the shared dictionary. After the first error,
// which it keeps, its methods return zero values.
type builder struct {
	dict    pprofile.ProfilesDictionary
	out     *profile.Profile
	err     error
	entries int

	stacks    map[int32][]*profile.Location
	locations map[int32]*profile.Location
	functions map[int32]*profile.Function
	mappings  map[int32]*profile.Mapping
	kinds     pprof.KindMappings
	labelSets map[string]labels
	labelKey  []byte
}

func newBuilder(dict pprofile.ProfilesDictionary) *builder {
	return &builder{
		dict:      dict,
		stacks:    map[int32][]*profile.Location{},
		locations: map[int32]*profile.Location{},
		functions: map[int32]*profile.Function{},
		mappings:  map[int32]*profile.Mapping{},
		kinds:     pprof.KindMappings{},
		labelSets: map[string]labels{},
	}
}

func (b *builder) reset() {
	b.out, b.err, b.entries = &profile.Profile{}, nil, 0
	clear(b.stacks)
	clear(b.locations)
	clear(b.functions)
	clear(b.mappings)
	clear(b.kinds)
	clear(b.labelSets)
}

// has reports whether a table holds the index. Index 0 means "not set", so it is no error in an empty table.
func (b *builder) has(table string, index int32, length int) bool {
	if index >= 0 && int(index) < length {
		return true
	}
	if index != 0 && b.err == nil {
		b.err = fmt.Errorf("%s index %d is outside the dictionary's %d entries; fix the producer", table, index, length)
	}
	return false
}

// spend counts entries against maxEntries and reports whether to go on.
func (b *builder) spend(entries int) bool {
	b.entries += entries
	if b.entries > maxEntries && b.err == nil {
		b.err = fmt.Errorf("more than %d frames and labels; send shorter intervals", maxEntries)
	}
	return b.err == nil
}

func (b *builder) text(index int32) string {
	if table := b.dict.StringTable(); b.has("string", index, table.Len()) {
		return table.At(int(index))
	}
	return ""
}

func (b *builder) valueType(t pprofile.ValueType) *profile.ValueType {
	return &profile.ValueType{Type: b.text(t.TypeStrindex()), Unit: b.text(t.UnitStrindex())}
}

// attribute returns an empty key, and no usable value, for an attribute that is not set.
func (b *builder) attribute(index int32) (key string, value pcommon.Value, unit string) {
	table := b.dict.AttributeTable()
	if !b.has("attribute", index, table.Len()) {
		return "", value, ""
	}
	a := table.At(int(index))
	return b.text(a.KeyStrindex()), a.Value(), b.text(a.UnitStrindex())
}

func (b *builder) addComment(key string, value pcommon.Value) {
	if len(b.out.Comments) == maxComments && b.err == nil {
		b.err = fmt.Errorf("more than %d profile and resource attributes; remove some", maxComments)
	}
	if b.err == nil {
		b.out.Comments = append(b.out.Comments, pprof.Comment(key, value.AsString()))
	}
}

func (b *builder) stack(index int32) []*profile.Location {
	stack, known := b.stacks[index]
	if table := b.dict.StackTable(); !known && b.has("stack", index, table.Len()) {
		indices := table.At(int(index)).LocationIndices()
		stack = make([]*profile.Location, indices.Len())
		for i := range stack {
			stack[i] = b.location(indices.At(i))
		}
		b.stacks[index] = stack
	}
	b.spend(len(stack))
	return stack
}

func (b *builder) location(index int32) *profile.Location {
	if known, ok := b.locations[index]; ok || b.err != nil {
		return known
	}
	out := &profile.Location{ID: uint64(len(b.out.Location) + 1)}
	b.locations[index] = out
	b.out.Location = append(b.out.Location, out)
	table := b.dict.LocationTable()
	if !b.has("location", index, table.Len()) {
		return out
	}
	in := table.At(int(index))
	out.Address, out.Mapping = in.Address(), b.mapping(in.MappingIndex())
	if out.Mapping == nil {
		out.Mapping = b.kindMapping(in)
	}
	lines := in.Lines()
	if !b.spend(lines.Len()) {
		return out
	}
	out.Line = make([]profile.Line, 0, lines.Len())
	for i := range lines.Len() {
		line := lines.At(i)
		function := b.function(line.FunctionIndex())
		if function == nil {
			continue
		}
		pprof.AddLine(out, profile.Line{Function: function, Line: line.Line(), Column: line.Column()})
	}
	return out
}

func (b *builder) function(index int32) *profile.Function {
	table := b.dict.FunctionTable()
	if known, ok := b.functions[index]; ok || !b.has("function", index, table.Len()) {
		return known
	}
	in := table.At(int(index))
	out := pprof.NewFunction(b.text(in.NameStrindex()), b.text(in.SystemNameStrindex()), b.text(in.FilenameStrindex()))
	out.ID, out.StartLine = uint64(len(b.out.Function)+1), in.StartLine()
	if out.Name == "" && out.Filename == "" {
		return nil
	}
	b.functions[index] = out
	b.out.Function = append(b.out.Function, out)
	return out
}

func (b *builder) mapping(index int32) *profile.Mapping {
	table := b.dict.MappingTable()
	if known, ok := b.mappings[index]; ok || index == 0 || !b.has("mapping", index, table.Len()) {
		return known
	}
	in := table.At(int(index))
	out := &profile.Mapping{
		ID:     uint64(len(b.out.Mapping) + 1),
		Start:  in.MemoryStart(),
		Limit:  in.MemoryLimit(),
		Offset: in.FileOffset(),
		File:   b.text(in.FilenameStrindex()),
	}
	preferred := buildIDKeys[:]
	for _, attribute := range in.AttributeIndices().All() {
		key, value, _ := b.attribute(attribute)
		for rank, candidate := range preferred {
			if key == candidate {
				out.BuildID, preferred = value.AsString(), preferred[:rank]
			}
		}
	}
	b.mappings[index] = out
	b.out.Mapping = append(b.out.Mapping, out)
	return out
}
