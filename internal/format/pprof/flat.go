package pprof

import (
	"encoding/binary"

	"github.com/google/pprof/profile"

	"github.com/jvmtap/jvmtap/internal/model"
)

// Flat is a profile for reading. Its samples have no maps and no pointer for each frame, which are most of the cost of
// parsing a profile.Profile and of collecting it as garbage.
type Flat struct {
	// Profile has everything but the samples.
	*profile.Profile
	Samples []FlatSample

	texts  []string
	memory *flatMemory
}

// Place is an index into a profile's Location.
type Place int32

// FlatSample is one of a Flat's samples.
type FlatSample struct {
	// Stack has the leaf first.
	Stack []Place
	Value []int64

	labels []flatLabel
	of     *Flat
}

// flatLabel has indexes into the profile's texts. It is a number if text is 0.
type flatLabel struct {
	key, text, unit int32
	number          int64
}

func (l flatLabel) appendTo(key []byte) []byte {
	for _, part := range [...]int64{int64(l.key), int64(l.text), int64(l.unit), l.number} {
		key = binary.AppendVarint(key, part)
	}
	return key
}

// Text returns the first text of a label that is not empty, or nothing.
func (s *FlatSample) Text(key string) string {
	texts := s.of.texts
	for _, label := range s.labels {
		if texts[label.key] == key && texts[label.text] != "" {
			return texts[label.text]
		}
	}
	return ""
}

// Number returns the first number of a label that is not 0, or 0.
func (s *FlatSample) Number(key string) int64 {
	for _, label := range s.labels {
		if label.text == 0 && label.number != 0 && s.of.texts[label.key] == key {
			return label.number
		}
	}
	return 0
}

// Cause returns why the sample's thread waited, or nothing.
func (s *FlatSample) Cause() model.WaitCause { return model.WaitCause(s.Text(model.WaitCauseKey)) }

// JVM returns the one that the sample's labels name.
func (s *FlatSample) JVM() model.JVMID {
	return model.JVMID{PID: s.Number(model.PIDKey), Instance: s.Text(InstanceLabel)}
}

// expandLabels returns the sample's labels in pprof's own form.
func (s *FlatSample) expandLabels() (out labelSet) {
	texts := s.of.texts
	for _, label := range s.labels {
		key := texts[label.key]
		if label.text != 0 {
			out.texts = withValue(out.texts, key, texts[label.text])
			continue
		}
		// A key has a unit for each of its numbers, or for none.
		if label.unit != 0 || out.units[key] != nil {
			for len(out.units[key]) < len(out.numbers[key]) {
				out.units = withValue(out.units, key, "")
			}
			out.units = withValue(out.units, key, texts[label.unit])
		}
		out.numbers = withValue(out.numbers, key, label.number)
	}
	return out
}

func withValue[Value string | int64](labels map[string][]Value, key string, value Value) map[string][]Value {
	if labels == nil {
		labels = map[string][]Value{}
	}
	labels[key] = append(labels[key], value)
	return labels
}

// Expand returns the profile in pprof's own form, which outlasts Release. Samples with equal labels share their maps.
func (p *Flat) Expand() *profile.Profile { return p.ExpandOnly(pointersTo(p.Samples)) }

// ExpandOnly is Expand for some of the samples.
func (p *Flat) ExpandOnly(samples []*FlatSample) *profile.Profile {
	p.memory, p.Sample = nil, make([]*profile.Sample, len(samples))
	sets, key := map[string]labelSet{}, []byte(nil)
	for i, sample := range samples {
		key = key[:0]
		for _, label := range sample.labels {
			key = label.appendTo(key)
		}
		set, known := sets[string(key)]
		if !known {
			set = sample.expandLabels()
			sets[string(key)] = set
		}
		out := &profile.Sample{Value: sample.Value, Location: make([]*profile.Location, len(sample.Stack))}
		for depth, place := range sample.Stack {
			out.Location[depth] = p.Location[place]
		}
		set.giveTo(out)
		p.Sample[i] = out
	}
	return p.Profile
}

// Release lets a later Parse use the profile's memory. Of all that it had, only the strings stay valid.
func (p *Flat) Release() {
	if p.memory != nil {
		spareMemory.Put(p.memory)
		*p = Flat{}
	}
}
