package decode

import (
	"encoding/binary"
	"time"

	"github.com/google/pprof/profile"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pprofile"

	"github.com/jvmtap/jvmtap/internal/format/pprof"
)

// labels are shared by all samples with the same attributes and link.
type labels struct {
	text    map[string][]string
	numbers map[string][]int64
	units   map[string][]string
}

// addSamples adds the main column, and leaves room for a second.
func (b *builder) addSamples(in pprofile.SampleSlice) {
	if !b.spend(in.Len()) {
		return
	}
	samples := make([]profile.Sample, in.Len())
	values := make([]int64, 2*in.Len())
	b.out.Sample = make([]*profile.Sample, 0, in.Len())
	for i := 0; i < in.Len() && b.err == nil; i++ {
		samples[i].Value = append(values[2*i:2*i:2*i+2], total(in.At(i)))
		b.addSample(&samples[i], in.At(i))
	}
}

// addCounts adds the column of counts from the second profile of a pair. A count that does not line up with the main
// profile's sample becomes a sample of its own, which pprof merges with equal ones.
func (b *builder) addCounts(main, counts pprofile.SampleSlice) {
	for _, s := range b.out.Sample {
		s.Value = append(s.Value, 0)
	}
	for i := 0; i < counts.Len() && b.err == nil; i++ {
		count := counts.At(i)
		if i < main.Len() && sameIdentity(main.At(i), count) {
			b.out.Sample[i].Value[1] = total(count)
		} else {
			b.addSample(&profile.Sample{Value: []int64{0, total(count)}}, count)
		}
	}
}

// addTimes takes the timestamps of samples that have no values, for each of which one counts the same. In a profile of
// waits it takes those with a value for each timestamp.
func addTimes(to *pprof.Profile, in pprofile.SampleSlice) {
	to.Times, to.Waits = map[*profile.Sample][]time.Time{}, map[*profile.Sample][]int64{}
	waits := to.Type.Info().Waits
	for i, sample := range in.All() {
		out, values := to.Pprof.Sample[i], sample.Values()
		if out.Label[pprof.UntimedLabel] != nil || values.Len() > 0 && (!waits || values.Len() != sample.TimestampsUnixNano().Len()) {
			continue
		}
		for _, at := range sample.TimestampsUnixNano().All() {
			to.Times[out] = append(to.Times[out], pcommon.Timestamp(at).AsTime())
		}
		if values.Len() > 0 {
			to.Waits[out] = values.AsRaw()
		}
	}
}

func sameIdentity(a, b pprofile.Sample) bool {
	return a.StackIndex() == b.StackIndex() && a.LinkIndex() == b.LinkIndex() && a.AttributeIndices().Equal(b.AttributeIndices())
}

// total is the sum of a sample's values. Without values, each timestamp counts as 1.
func total(s pprofile.Sample) int64 {
	values := s.Values()
	if values.Len() == 0 {
		return int64(s.TimestampsUnixNano().Len())
	}
	var sum int64
	for i := range values.Len() {
		sum += values.At(i)
	}
	return sum
}

func (b *builder) addSample(out *profile.Sample, in pprofile.Sample) {
	l := b.labels(in)
	out.Location = b.stack(in.StackIndex())
	out.Label, out.NumLabel, out.NumUnit = l.text, l.numbers, l.units
	b.out.Sample = append(b.out.Sample, out)
}

func (b *builder) labels(s pprofile.Sample) labels {
	indices := s.AttributeIndices()
	if !b.spend(indices.Len()) {
		return labels{}
	}
	b.labelKey = binary.LittleEndian.AppendUint32(b.labelKey[:0], uint32(s.LinkIndex()))
	for i := range indices.Len() {
		b.labelKey = binary.LittleEndian.AppendUint32(b.labelKey, uint32(indices.At(i)))
	}
	if known, ok := b.labelSets[string(b.labelKey)]; ok {
		return known
	}
	l := labels{text: map[string][]string{}, numbers: map[string][]int64{}, units: map[string][]string{}}
	for i := range indices.Len() {
		switch key, value, unit := b.attribute(indices.At(i)); {
		case key == "":
		case value.Type() == pcommon.ValueTypeInt:
			l.numbers[key] = append(l.numbers[key], value.Int())
			l.units[key] = append(l.units[key], unit)
		default:
			l.text[key] = append(l.text[key], value.AsString())
		}
	}
	if links := b.dict.LinkTable(); s.LinkIndex() != 0 && b.has("link", s.LinkIndex(), links.Len()) {
		link := links.At(int(s.LinkIndex()))
		l.text[pprof.TraceLabel] = []string{link.TraceID().String()}
		l.text[pprof.SpanLabel] = []string{link.SpanID().String()}
	}
	b.labelSets[string(b.labelKey)] = l
	return l
}
