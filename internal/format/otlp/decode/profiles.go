// Package decode reads OTLP from any producer: profiles as pprof, and of the other signals what a timeline and the counts
// of requests need.
package decode

import (
	"fmt"
	"iter"
	"strconv"
	"strings"

	"github.com/google/pprof/profile"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pprofile"

	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/model"
)

// nameKey is a profile attribute that replaces the sample type's name.
const nameKey = "jvmtap.profile.name"

// Profiles yields the profiles one at a time, so that only one need be in memory. A malformed
// profile yields an error and the rest follow. One without samples stays, since it says that its time was observed.
//
// A profile in the unit count that directly follows another of the same time, and whose type is
// that one's plus an underscore and a suffix, becomes that one's second sample type.
func Profiles(profiles pprofile.Profiles) iter.Seq2[pprof.Profile, error] {
	return func(yield func(pprof.Profile, error) bool) {
		b := newBuilder(profiles.Dictionary())
		for _, resource := range profiles.ResourceProfiles().All() {
			for _, scope := range resource.ScopeProfiles().All() {
				list := scope.Profiles()
				for i := 0; i < list.Len(); i++ {
					columns := []pprofile.Profile{list.At(i)}
					if i+1 < list.Len() && b.isTwin(list.At(i), list.At(i+1)) {
						i++
						columns = append(columns, list.At(i))
					}
					converted, err := b.convert(resource.Resource(), columns)
					if err == nil && len(converted.Pprof.Sample) == 0 && converted.Pprof.DurationNanos <= 0 {
						continue
					}
					if !yield(converted, err) {
						return
					}
				}
			}
		}
	}
}

func (b *builder) sampleType(p pprofile.Profile) *profile.ValueType {
	sampleType := b.valueType(p.SampleType())
	for _, index := range p.AttributeIndices().All() {
		if key, value, _ := b.attribute(index); key == nameKey {
			sampleType.Type = value.AsString()
		}
	}
	return sampleType
}

func (b *builder) isTwin(main, next pprofile.Profile) bool {
	counts := b.sampleType(next)
	return next.Time() == main.Time() && counts.Unit == "count" &&
		strings.HasPrefix(counts.Type, b.sampleType(main).Type+"_")
}

func (b *builder) convert(resource pcommon.Resource, columns []pprofile.Profile) (pprof.Profile, error) {
	main := columns[0]
	b.reset()
	p := b.out
	p.TimeNanos = int64(main.Time())
	p.DurationNanos = int64(main.DurationNano())
	p.PeriodType, p.Period = b.valueType(main.PeriodType()), main.Period()
	for _, column := range columns {
		p.SampleType = append(p.SampleType, b.sampleType(column))
	}
	if p.SampleType[0].Type == "" {
		p.SampleType[0].Type = "unknown"
	}
	b.addSamples(main.Samples())
	if len(columns) == 2 {
		b.addCounts(main.Samples(), columns[1].Samples())
	} else {
		deriveColumn(p)
	}
	p.DefaultSampleType = p.SampleType[0].Type

	identity := b.addAttributes(resource, main)
	converted := pprof.Profile{Service: identity.ServiceName, Type: model.ProfileType(p.DefaultSampleType), JVMID: identity.JVMID()}
	if converted.Type == "samples" && p.PeriodType.Type == "cpu" {
		converted.Type = "cpu"
	}
	if b.err != nil {
		return converted, fmt.Errorf("profile %.64q of service %.64q: %w", converted.Type, converted.Service, b.err)
	}
	converted.Pprof = p
	addTimes(&converted, main.Samples())
	return converted, nil
}

// deriveColumn gives a periodic profile the column that it lacks: counts, or CPU time.
func deriveColumn(p *profile.Profile) {
	if p.Period <= 0 {
		return
	}
	own, period := p.SampleType[0], p.PeriodType
	switch {
	case own.Type == "samples" && own.Unit == "count":
		if period.Type != "cpu" {
			return
		}
		p.SampleType = []*profile.ValueType{{Type: period.Type, Unit: period.Unit}, own}
		for _, s := range p.Sample {
			s.Value = append(s.Value[:0], s.Value[0]*p.Period, s.Value[0])
		}
	case own.Type == period.Type && own.Unit == period.Unit:
		p.SampleType = append(p.SampleType, &profile.ValueType{Type: "samples", Unit: "count"})
		for _, s := range p.Sample {
			s.Value = append(s.Value, s.Value[0]/p.Period)
		}
	}
}

// addAttributes turns the attributes of a profile and its resource into comments, and returns the JVM that they name.
// The service and the PID may also be attributes of the profile or of its samples, since Pyroscope cannot take them on a resource.
func (b *builder) addAttributes(resource pcommon.Resource, in pprofile.Profile) model.Resource {
	whole := pcommon.NewResource()
	resource.CopyTo(whole)
	fillIn := func(key, value string) {
		if _, known := whole.Attributes().Get(key); !known && value != "" {
			whole.Attributes().PutStr(key, value)
		}
	}
	for _, index := range in.AttributeIndices().All() {
		switch key, value, _ := b.attribute(index); key {
		case "", nameKey:
		case model.ServiceKey, model.PIDKey:
			fillIn(key, value.AsString())
		default:
			b.addComment(pprof.NotePrefix+key, value)
		}
	}
	for _, key := range []string{model.ServiceKey, model.PIDKey} {
		fillIn(key, firstLabel(b.out, key))
	}
	for key, value := range whole.Attributes().All() {
		b.addComment(key, value)
	}
	return resourceOf(whole)
}

// firstLabel returns a label of the first sample that has it.
func firstLabel(p *profile.Profile, key string) string {
	for _, s := range p.Sample {
		if values := s.Label[key]; len(values) > 0 {
			return values[0]
		}
		if values := s.NumLabel[key]; len(values) > 0 {
			return strconv.FormatInt(values[0], 10)
		}
	}
	return ""
}
