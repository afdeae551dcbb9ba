// Package convert turns OTLP profiles from any producer into pprof profiles, and the other signals into a timeline's events.
package convert

import (
	"fmt"
	"iter"
	"strconv"
	"strings"
	"time"

	"github.com/google/pprof/profile"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pprofile"
)

// NotePrefix starts each pprof comment that holds a profile attribute. The comments that hold
// resource attributes are a bare key=value.
const NotePrefix = "profile: "

// These labels hold a sample's link, in hexadecimal.
const (
	TraceLabel = "trace_id"
	SpanLabel  = "span_id"
)

const (
	serviceKey = "service.name"
	pidKey     = "process.pid"
	// nameKey is a profile attribute that replaces the sample type's name.
	nameKey = "jvmtap.profile.name"
	// untimedKey marks a sample whose times are only the start of its interval.
	untimedKey = "jvmtap.time.approximate"
)

// Profile is one process's pprof profile of one type.
type Profile struct {
	// Service is service.name, or empty. It is the producer's text, unchecked.
	Service string
	// Type is the main sample type, such as cpu.
	Type string
	// PID is process.pid, or 0.
	PID int64
	// Pprof's samples share their stacks and label maps: Copy it before changing those.
	Pprof *profile.Profile
	// Times has the moments at which a sample was taken, where they are known.
	Times map[*profile.Sample][]time.Time
}

// Convert yields the profiles one at a time, so that only one need be in memory. A malformed
// profile yields an error and the rest follow. Profiles without samples are left out.
//
// A profile in the unit count that directly follows another of the same time, and whose type is
// that one's plus an underscore and a suffix, becomes that one's second sample type.
func Convert(profiles pprofile.Profiles) iter.Seq2[Profile, error] {
	return func(yield func(Profile, error) bool) {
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
					converted, err := b.convert(resource.Resource().Attributes(), columns)
					if err == nil && len(converted.Pprof.Sample) == 0 {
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

func (b *builder) convert(resource pcommon.Map, columns []pprofile.Profile) (Profile, error) {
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

	for _, index := range main.AttributeIndices().All() {
		if key, value, _ := b.attribute(index); key != "" && key != nameKey {
			b.addComment(NotePrefix+key, value)
		}
	}
	for key, value := range resource.All() {
		b.addComment(key, value)
	}

	converted := Profile{Service: lookup(serviceKey, resource, p), Type: p.DefaultSampleType}
	if pid, err := strconv.ParseInt(lookup(pidKey, resource, p), 10, 64); err == nil && pid > 0 {
		converted.PID = pid
	}
	if converted.Type == "samples" && p.PeriodType.Type == "cpu" {
		converted.Type = "cpu"
	}
	if b.err != nil {
		return converted, fmt.Errorf("profile %.64q of service %.64q: %w", converted.Type, converted.Service, b.err)
	}
	converted.Pprof, converted.Times = p, timesOf(main.Samples(), p.Sample)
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

// lookup finds an attribute on the resource, else on the first sample that has it.
func lookup(key string, resource pcommon.Map, p *profile.Profile) string {
	if value, ok := resource.Get(key); ok {
		return value.AsString()
	}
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
