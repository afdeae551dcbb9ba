package pprof

import (
	"maps"
	"slices"
	"time"

	"github.com/google/pprof/profile"
	"google.golang.org/protobuf/encoding/protowire"
)

// Writer does the work of Profile.WriteUncompressed, in half the time and with hardly any garbage. It keeps its memory from one profile
// to the next, and encodes labels that samples share only once. Its zero value is ready.
type Writer struct {
	out, strings, labels encoded
	// outer and inner hold the entry that is being made, and a message within that.
	outer, inner encoded
	// numbers has the places of the strings that may come again, and count counts all.
	numbers map[string]int64
	count   int64
	// labelSets has the place in labels of each set.
	labelSets map[labelMaps][2]int
	keys      []string
}

// maxKeptBytes is the size of message from which a Writer frees its memory.
const maxKeptBytes = 512 << 10

// encoded is protobuf fields. Their numbers are those of profile.proto.
type encoded []byte

func (m encoded) number(field protowire.Number, value int64) encoded {
	if value == 0 {
		return m
	}
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), uint64(value))
}

func (m encoded) flag(field protowire.Number, value bool) encoded {
	return m.number(field, int64(protowire.EncodeBool(value)))
}

func (m encoded) bytes(field protowire.Number, value encoded) encoded {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), value)
}

// Tables returns an uncompressed profile in parts: its samples, its locations, its functions and its strings, each with what little
// lies between. They are valid until the next call.
func (w *Writer) Tables(p *profile.Profile) [][]byte {
	if w.numbers == nil {
		w.numbers, w.labelSets = map[string]int64{}, map[labelMaps][2]int{}
	}
	w.text("")
	for _, sampleType := range p.SampleType {
		w.addValueType(1, sampleType)
	}
	for _, sample := range p.Sample {
		w.addSample(sample)
	}
	locations := len(w.out)
	for _, mapping := range p.Mapping {
		w.addMapping(mapping)
	}
	for _, location := range p.Location {
		w.addLocation(location)
	}
	functions := len(w.out)
	for _, function := range p.Function {
		w.addFunction(function)
	}
	w.addRest(p)
	tables := [][]byte{w.out[:locations], w.out[locations:functions], w.out[functions:], w.strings}
	if len(w.out)+len(w.strings) > maxKeptBytes {
		*w = Writer{}
		return tables
	}
	w.out, w.strings, w.labels, w.count = w.out[:0], w.strings[:0], w.labels[:0], 0
	clear(w.numbers)
	clear(w.labelSets)
	return tables
}

// WithTime returns a copy of a message that has no time, with one.
func WithTime(message []byte, start time.Time, duration time.Duration) []byte {
	return encoded(slices.Clip(message)).number(9, start.UnixNano()).number(10, duration.Nanoseconds())
}

// text returns a string's place in the table.
func (w *Writer) text(text string) int64 {
	number, known := w.numbers[text]
	if !known {
		number = w.addText(text)
		w.numbers[text] = number
	}
	return number
}

// rareText is text for a string that hardly ever comes twice, and so is not worth a search.
func (w *Writer) rareText(text string) int64 {
	if text == "" {
		return 0
	}
	return w.addText(text)
}

func (w *Writer) addText(text string) int64 {
	w.strings, w.count = protowire.AppendString(protowire.AppendTag(w.strings, 6, protowire.BytesType), text), w.count+1
	return w.count - 1
}

func (w *Writer) addValueType(field protowire.Number, t *profile.ValueType) {
	w.outer = w.outer[:0].number(1, w.text(t.Type)).number(2, w.text(t.Unit))
	w.out = w.out.bytes(field, w.outer)
}

func (w *Writer) addSample(s *profile.Sample) {
	w.inner = w.inner[:0]
	for _, location := range s.Location {
		w.inner = protowire.AppendVarint(w.inner, location.ID)
	}
	w.outer, w.inner = w.outer[:0].bytes(1, w.inner), w.inner[:0]
	for _, value := range s.Value {
		w.inner = protowire.AppendVarint(w.inner, uint64(value))
	}
	w.outer = w.outer.bytes(2, w.inner)
	w.outer = append(w.outer, w.labelsOf(s)...)
	w.out = w.out.bytes(2, w.outer)
}

func (w *Writer) labelsOf(s *profile.Sample) encoded {
	id := labelMapsOf(s)
	place, known := w.labelSets[id]
	if !known {
		place[0] = len(w.labels)
		w.addLabels(s)
		place[1] = len(w.labels)
		w.labelSets[id] = place
	}
	return w.labels[place[0]:place[1]]
}

func (w *Writer) addLabels(s *profile.Sample) {
	for _, key := range sortedKeys(&w.keys, s.Label) {
		for _, value := range s.Label[key] {
			w.inner = w.inner[:0].number(1, w.text(key)).number(2, w.text(value))
			w.labels = w.labels.bytes(3, w.inner)
		}
	}
	for _, key := range sortedKeys(&w.keys, s.NumLabel) {
		for i, value := range s.NumLabel[key] {
			w.inner = w.inner[:0].number(1, w.text(key)).number(3, value)
			if units := s.NumUnit[key]; i < len(units) {
				w.inner = w.inner.number(4, w.text(units[i]))
			}
			w.labels = w.labels.bytes(3, w.inner)
		}
	}
}

func sortedKeys[V string | int64](buffer *[]string, labels map[string][]V) []string {
	*buffer = slices.AppendSeq((*buffer)[:0], maps.Keys(labels))
	slices.Sort(*buffer)
	return *buffer
}

func (w *Writer) addMapping(m *profile.Mapping) {
	w.outer = w.outer[:0].number(1, int64(m.ID)).number(2, int64(m.Start)).number(3, int64(m.Limit)).number(4, int64(m.Offset)).
		number(5, w.text(m.File)).number(6, w.text(m.BuildID)).
		flag(7, m.HasFunctions).flag(8, m.HasFilenames).flag(9, m.HasLineNumbers).flag(10, m.HasInlineFrames)
	w.out = w.out.bytes(3, w.outer)
}

func (w *Writer) addLocation(l *profile.Location) {
	w.outer = w.outer[:0].number(1, int64(l.ID))
	if l.Mapping != nil {
		w.outer = w.outer.number(2, int64(l.Mapping.ID))
	}
	w.outer = w.outer.number(3, int64(l.Address))
	for _, line := range l.Line {
		w.inner = w.inner[:0]
		if line.Function != nil {
			w.inner = w.inner.number(1, int64(line.Function.ID))
		}
		w.inner = w.inner.number(2, line.Line).number(3, line.Column)
		w.outer = w.outer.bytes(4, w.inner)
	}
	w.outer = w.outer.flag(5, l.IsFolded)
	w.out = w.out.bytes(4, w.outer)
}

func (w *Writer) addFunction(f *profile.Function) {
	name := w.rareText(f.Name)
	systemName := name
	if f.SystemName != f.Name {
		systemName = w.rareText(f.SystemName)
	}
	w.outer = w.outer[:0].number(1, int64(f.ID)).number(2, name).number(3, systemName).number(4, w.text(f.Filename)).
		number(5, f.StartLine)
	w.out = w.out.bytes(5, w.outer)
}

func (w *Writer) addRest(p *profile.Profile) {
	w.out = w.out.number(7, w.text(p.DropFrames)).number(8, w.text(p.KeepFrames)).number(9, p.TimeNanos).number(10, p.DurationNanos)
	if p.PeriodType != nil {
		w.addValueType(11, p.PeriodType)
	}
	w.inner = w.inner[:0]
	for _, comment := range p.Comments {
		w.inner = protowire.AppendVarint(w.inner, uint64(w.text(comment)))
	}
	w.out = w.out.number(12, p.Period).bytes(13, w.inner).number(14, w.text(p.DefaultSampleType)).number(15, w.text(p.DocURL))
}
