package pprof

import (
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/google/pprof/profile"
)

// The fields of profile.proto's Profile. Those of the messages in it are numbered where they are read.
const (
	sampleTypeField = iota + 1
	sampleField
	mappingField
	locationField
	functionField
	textField
	dropFramesField
	keepFramesField
	timeField
	durationField
	periodTypeField
	periodField
	commentField
	defaultSampleTypeField
	docURLField
	fieldCount
)

var (
	errNoText       = errors.New("it names a string that it lacks")
	errNoEntry      = errors.New("it names a location or function that it lacks")
	errBadID        = errors.New("an id is 0, or is used twice")
	errValues       = errors.New("a sample's values do not fit the sample types")
	errConcatenated = errors.New("it is several profiles in one file")
)

// Parse reads an uncompressed pprof message. It accepts the same ones as profile.ParseUncompressed followed by CheckValid.
// The result does not refer to data.
func Parse(data []byte) (*Flat, error) {
	memory := takeMemory()
	p := parser{out: &Flat{Profile: &profile.Profile{}, memory: memory}, memory: memory, data: data}
	p.findFields()
	// Each part refers only to those before it, whatever their order in the file.
	p.readTexts()
	p.readHeader()
	p.readMappings()
	p.readFunctions()
	p.readLocations()
	p.readSamples()
	if p.fault != nil {
		return nil, p.fault
	}
	return p.out, nil
}

type parser struct {
	out    *Flat
	memory *flatMemory
	data   []byte
	fault  error
	// extents says where in data each field is, from its first occurrence to its last.
	extents                        [fieldCount]struct{ from, to, count int }
	mappings, functions, locations idTable
}

func (p *parser) fail(err error) {
	if p.fault == nil {
		p.fault = err
	}
}

func (p *parser) findFields() {
	m := message{data: p.data, fault: &p.fault}
	for from := 0; m.next(); from = m.at {
		if m.field >= 1 && m.field < fieldCount {
			extent := &p.extents[m.field]
			if extent.count == 0 {
				extent.from = from
			}
			extent.to, extent.count = m.at, extent.count+1
		}
	}
}

// each yields the occurrences of a field, with their numbers from 0.
func (p *parser) each(field int64) iter.Seq2[int, *message] {
	return func(yield func(int, *message) bool) {
		m, i := message{data: p.data[p.extents[field].from:p.extents[field].to], fault: &p.fault}, 0
		for m.next() {
			if m.field != field {
				continue
			}
			if !yield(i, &m) {
				return
			}
			i++
		}
	}
}

// last returns the value of a field that is one number.
func (p *parser) last(field int64) (value int64) {
	for _, m := range p.each(field) {
		value = m.number()
	}
	return value
}

func (p *parser) readTexts() {
	p.out.texts = p.memory.texts.take(max(p.extents[textField].count, 1))
	for i, m := range p.each(textField) {
		p.out.texts[i] = string(m.bytes())
	}
	if p.extents[textField].count == 0 || p.out.texts[0] != "" {
		p.fail(errors.New("its first string is not the empty one"))
	}
}

// textIndex checks an index into the texts.
func (p *parser) textIndex(index int64) int32 {
	if index < 0 || index >= int64(len(p.out.texts)) {
		p.fail(errNoText)
		return 0
	}
	return int32(index)
}

func (p *parser) text(index int64) string { return p.out.texts[p.textIndex(index)] }

func (p *parser) readHeader() {
	out := p.out
	for _, m := range p.each(sampleTypeField) {
		out.SampleType = append(out.SampleType, p.valueType(m.inner()))
	}
	var periodType message
	for _, m := range p.each(periodTypeField) {
		periodType = m.inner()
		replaced := periodType
		replaced.numbers(make([]int64, 3)) // Only the last counts, but each must be well formed.
	}
	out.PeriodType = p.valueType(periodType)
	for _, m := range p.each(timeField) {
		if out.TimeNanos != 0 {
			p.fail(errConcatenated)
		}
		out.TimeNanos = m.number()
	}
	for _, m := range p.each(commentField) {
		for _, index := range m.appendNumbers(nil) {
			out.Comments = append(out.Comments, p.text(index))
		}
	}
	out.DurationNanos, out.Period = p.last(durationField), p.last(periodField)
	out.DropFrames, out.KeepFrames = p.text(p.last(dropFramesField)), p.text(p.last(keepFramesField))
	out.DefaultSampleType, out.DocURL = p.text(p.last(defaultSampleTypeField)), p.text(p.last(docURLField))
}

func (p *parser) valueType(m message) *profile.ValueType {
	var fields [3]int64
	m.numbers(fields[:])
	return &profile.ValueType{Type: p.text(fields[1]), Unit: p.text(fields[2])}
}

func (p *parser) readMappings() {
	p.mappings = newIDTable(p.extents[mappingField].count)
	for i, m := range p.each(mappingField) {
		var fields [11]int64
		inner := m.inner()
		inner.numbers(fields[:])
		mapping := &profile.Mapping{
			ID: p.define(&p.mappings, fields[1], i), Start: uint64(fields[2]), Limit: uint64(fields[3]), Offset: uint64(fields[4]),
			File: p.text(fields[5]), BuildID: p.text(fields[6]),
			HasFunctions: fields[7] != 0, HasFilenames: fields[8] != 0, HasLineNumbers: fields[9] != 0, HasInlineFrames: fields[10] != 0,
		}
		if symbol, isKernel := strings.CutPrefix(mapping.File, "[kernel.kallsyms]"); isKernel {
			mapping.KernelRelocationSymbol = symbol
		}
		p.out.Mapping = append(p.out.Mapping, mapping)
	}
}

func (p *parser) readFunctions() {
	functions := p.memory.functions.take(p.extents[functionField].count)
	p.out.Function, p.functions = pointersTo(functions), newIDTable(len(functions))
	for i, m := range p.each(functionField) {
		var fields [6]int64
		inner, f := m.inner(), &functions[i]
		inner.numbers(fields[:])
		f.ID, f.StartLine = p.define(&p.functions, fields[1], i), fields[5]
		f.Name, f.SystemName, f.Filename = p.text(fields[2]), p.text(fields[3]), p.text(fields[4])
	}
}

func (p *parser) readLocations() {
	locations := p.memory.locations.take(p.extents[locationField].count)
	p.out.Location, p.locations = pointersTo(locations), newIDTable(len(locations))
	var lines []profile.Line
	for i, m := range p.each(locationField) {
		var id, mapping int64
		location := &locations[i]
		lines = lines[:0]
		for inner := m.inner(); inner.next(); {
			switch inner.field {
			case 1:
				id = inner.number()
			case 2:
				mapping = inner.number()
			case 3:
				location.Address = uint64(inner.number())
			case 4:
				lines = append(lines, p.line(inner.inner()))
			case 5:
				location.IsFolded = inner.number() != 0
			}
		}
		location.ID, location.Line = p.define(&p.locations, id, i), p.memory.lines.clone(lines)
		if place := p.mappings.place(mapping); place != nowhere {
			location.Mapping = p.out.Mapping[place]
		}
	}
}

func (p *parser) line(m message) profile.Line {
	var fields [4]int64
	m.numbers(fields[:])
	place := p.functions.place(fields[1])
	if place == nowhere {
		p.fail(errNoEntry)
		return profile.Line{}
	}
	return profile.Line{Function: p.out.Function[place], Line: fields[2], Column: fields[3]}
}

func (p *parser) readSamples() {
	p.out.Samples = p.memory.samples.take(p.extents[sampleField].count)
	var ids, values []int64
	var labels []flatLabel
	for i, m := range p.each(sampleField) {
		ids, values, labels = ids[:0], values[:0], labels[:0]
		for inner := m.inner(); inner.next(); {
			switch inner.field {
			case 1:
				ids = inner.appendNumbers(ids)
			case 2:
				values = inner.appendNumbers(values)
			case 3:
				labels = p.appendLabel(labels, inner.inner())
			}
		}
		if len(values) == 0 || len(values) != len(p.out.SampleType) {
			p.fail(errValues)
		}
		stack := p.memory.stacks.take(len(ids))
		if !p.locations.findAll(stack, ids) {
			p.fail(errNoEntry)
		}
		p.out.Samples[i] = FlatSample{Stack: stack, Value: p.memory.values.clone(values), labels: p.memory.labels.clone(labels), of: p.out}
	}
}

// appendLabel leaves out one that has neither a text, a number nor a unit.
func (p *parser) appendLabel(to []flatLabel, m message) []flatLabel {
	var fields [5]int64
	m.numbers(fields[:])
	key, text, number, unit := p.textIndex(fields[1]), fields[2], fields[3], fields[4]
	switch {
	case text != 0:
		return append(to, flatLabel{key: key, text: p.textIndex(text)})
	case number != 0 || unit != 0:
		return append(to, flatLabel{key: key, number: number, unit: p.textIndex(unit)})
	}
	return to
}

// define notes the place of an entry, and returns its id.
func (p *parser) define(table *idTable, id int64, place int) uint64 {
	switch {
	case id == 0 || table.place(id) != nowhere:
		p.fail(errBadID)
	case table.isLow(id):
		table.low[id] = Place(place)
	default:
		table.high[id] = Place(place)
	}
	return uint64(id)
}

const nowhere Place = -1

// idTable finds an entry's place by its id. Most programs number their entries from 1, which spares the map.
type idTable struct {
	low  []Place
	high map[int64]Place
}

func newIDTable(entries int) idTable {
	return idTable{slices.Repeat([]Place{nowhere}, entries+1), map[int64]Place{}}
}

func (t *idTable) isLow(id int64) bool { return id >= 0 && id < int64(len(t.low)) }

func (t *idTable) place(id int64) Place {
	if t.isLow(id) {
		return t.low[id]
	}
	if place, known := t.high[id]; known {
		return place
	}
	return nowhere
}

// findAll fills in the places of some ids, and reports whether each has one.
func (t *idTable) findAll(places []Place, ids []int64) bool {
	for i, id := range ids {
		place := t.place(id)
		if place == nowhere {
			return false
		}
		places[i] = place
	}
	return true
}

func pointersTo[Entry profile.Function | profile.Location | FlatSample](entries []Entry) []*Entry {
	pointers := make([]*Entry, len(entries))
	for i := range entries {
		pointers[i] = &entries[i]
	}
	return pointers
}
