package otlp

import (
	"encoding/binary"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pprofile"

	"github.com/jvmtap/jvmtap/internal/marker"
	"github.com/jvmtap/jvmtap/internal/model"
)

// index is a place in one of the dictionary's tables.
type index = int32

// indexBytes bounds an index on the wire: a batch has room for fewer than 2^21 entries.
const indexBytes = 3

type functionKey struct{ name, systemName, file index }

// dictionary fills a batch's tables without duplicates. Frames are looked up by pointer, which the
// engine shares between stacks, and only a new pointer is looked up by value.
type dictionary struct {
	tables pprofile.ProfilesDictionary
	// bytes bounds the wire size of the batch so far.
	bytes int

	strings    map[string]index
	attributes map[model.Attribute]index
	mappings   map[model.Mapping]index
	stacks     map[string]index
	links      map[model.Link]index

	functionPointers map[*model.Function]index
	functions        map[functionKey]index
	locationPointers map[*model.Location]index
	locations        map[string]index

	frames                []index
	stackKey, locationKey []byte
}

func newDictionary(tables pprofile.ProfilesDictionary, samples int) *dictionary {
	tables.StringTable().Append("")
	tables.AttributeTable().AppendEmpty()
	tables.MappingTable().AppendEmpty()
	tables.FunctionTable().AppendEmpty()
	tables.LocationTable().AppendEmpty()
	tables.LinkTable().AppendEmpty()
	tables.StackTable().EnsureCapacity(samples + 1)
	tables.StackTable().AppendEmpty()
	frames := min(2*samples, 1536)
	d := &dictionary{
		tables: tables, bytes: 4 * fieldBytes, links: map[model.Link]index{{}: 0},
		strings: make(map[string]index, frames), attributes: map[model.Attribute]index{},
		mappings: map[model.Mapping]index{{}: 0}, stacks: make(map[string]index, samples+1),
		functionPointers: make(map[*model.Function]index, frames), functions: make(map[functionKey]index, frames),
		locationPointers: make(map[*model.Location]index, frames), locations: make(map[string]index, frames),
	}
	d.strings[""], d.stacks[""], d.functions[functionKey{}], d.functionPointers[nil] = 0, 0, 0, 0
	return d
}

func (d *dictionary) string(text string) index {
	i, ok := d.strings[text]
	if !ok {
		i = index(d.tables.StringTable().Len())
		d.tables.StringTable().Append(text)
		d.strings[text] = i
		d.bytes += 4 + len(text)
	}
	return i
}

func (d *dictionary) attribute(attribute model.Attribute) index {
	i, ok := d.attributes[attribute]
	if !ok {
		i = index(d.tables.AttributeTable().Len())
		entry := d.tables.AttributeTable().AppendEmpty()
		entry.SetKeyStrindex(d.string(attribute.Key))
		setValue(entry.Value(), attribute)
		d.attributes[attribute] = i
		d.bytes += attributeBytes(attribute)
	}
	return i
}

func (d *dictionary) link(link model.Link) index {
	i, ok := d.links[link]
	if !ok {
		i = index(d.tables.LinkTable().Len())
		entry := d.tables.LinkTable().AppendEmpty()
		entry.SetTraceID(pcommon.TraceID(link.Trace))
		entry.SetSpanID(pcommon.SpanID(link.Span))
		d.links[link] = i
		d.bytes += fieldBytes
	}
	return i
}

func (d *dictionary) mapping(mapping *model.Mapping) index {
	if mapping == nil {
		return 0
	}
	i, ok := d.mappings[*mapping]
	if !ok {
		i = index(d.tables.MappingTable().Len())
		entry := d.tables.MappingTable().AppendEmpty()
		entry.SetFilenameStrindex(d.string(mapping.File))
		if mapping.Start < mapping.Limit {
			entry.SetMemoryStart(uint64(mapping.Start))
			entry.SetMemoryLimit(uint64(mapping.Limit))
		}
		entry.SetFileOffset(uint64(mapping.FileOffset))
		if mapping.BuildID != "" {
			entry.AttributeIndices().Append(d.attribute(model.Text("process.executable.build_id.gnu", mapping.BuildID)))
		}
		d.mappings[*mapping] = i
		d.bytes += 2 * fieldBytes
	}
	return i
}

func (d *dictionary) function(function *model.Function) index {
	i, ok := d.functionPointers[function]
	if ok {
		return i
	}
	key := functionKey{d.string(function.Name), d.string(function.SystemName), d.string(function.File)}
	i, ok = d.functions[key]
	if !ok {
		i = index(d.tables.FunctionTable().Len())
		entry := d.tables.FunctionTable().AppendEmpty()
		entry.SetNameStrindex(key.name)
		entry.SetSystemNameStrindex(key.systemName)
		entry.SetFilenameStrindex(key.file)
		d.functions[key] = i
		d.bytes += 2 + 3*(1+indexBytes)
	}
	d.functionPointers[function] = i
	return i
}

func (d *dictionary) location(location *model.Location) index {
	i, ok := d.locationPointers[location]
	if ok {
		return i
	}
	mapping := d.mapping(location.Mapping)
	key := append(append(d.locationKey[:0], location.Kind...), 0)
	key = binary.AppendUvarint(binary.AppendUvarint(key, uint64(mapping)), uint64(location.Address))
	for _, line := range location.Lines {
		key = binary.AppendUvarint(binary.AppendUvarint(key, uint64(d.function(line.Function))), uint64(max(line.Number, 0)))
	}
	d.locationKey = key
	i, ok = d.locations[string(key)]
	if !ok {
		i = d.addLocation(location, mapping)
		d.locations[string(key)] = i
	}
	d.locationPointers[location] = i
	return i
}

func (d *dictionary) addLocation(location *model.Location, mapping index) index {
	entry := d.tables.LocationTable().AppendEmpty()
	entry.SetMappingIndex(mapping)
	entry.SetAddress(uint64(location.Address))
	entry.Lines().EnsureCapacity(len(location.Lines))
	for _, line := range location.Lines {
		out := entry.Lines().AppendEmpty()
		out.SetFunctionIndex(d.function(line.Function))
		out.SetLine(int64(max(line.Number, 0)))
	}
	const typeKey = "profile.frame.type"
	switch kind := location.Kind; kind {
	case model.Interpreted, model.C1, model.C2, model.Stub:
		entry.AttributeIndices().Append(d.attribute(model.Text(typeKey, "jvm")), d.attribute(model.Text("jvm.frame.kind", string(kind))))
	case model.Native, model.Kernel:
		entry.AttributeIndices().Append(d.attribute(model.Text(typeKey, string(kind))))
	case model.Class, model.Marker:
		// Elasticsearch refuses a whole profile if one frame has no type.
		entry.AttributeIndices().Append(d.attribute(model.Text(typeKey, "jvm")))
	}
	d.bytes += fieldBytes + 12*len(location.Lines)
	return index(d.tables.LocationTable().Len() - 1)
}

var truncatedFrame = model.Mark(marker.Truncated)

// stack adds a stack. One with so many new names that it alone overfills the batch loses its root end.
func (d *dictionary) stack(stack model.Stack) index {
	frames, key := d.frames[:0], d.stackKey[:0]
	for _, location := range stack {
		full := d.bytes > maxProfileBytes
		if full {
			location = truncatedFrame
		}
		frame := d.location(location)
		frames, key = append(frames, frame), binary.AppendUvarint(key, uint64(frame))
		if full {
			break
		}
	}
	d.frames, d.stackKey = frames, key
	i, ok := d.stacks[string(key)]
	if !ok {
		i = index(d.tables.StackTable().Len())
		d.tables.StackTable().AppendEmpty().LocationIndices().FromRaw(frames)
		d.stacks[string(key)] = i
		d.bytes += 8 + len(key)
	}
	return i
}
