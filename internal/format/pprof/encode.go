package pprof

import (
	"encoding/hex"
	"fmt"
	"time"

	"github.com/google/pprof/profile"

	"github.com/jvmtap/jvmtap/internal/model"
)

// FromModel converts one profile of a JVM. The result is what the exporter makes of the same profile in OTLP.
func FromModel(resource model.Resource, in model.Profile) Profile {
	info := in.Type.Info()
	p := &profile.Profile{
		SampleType: []*profile.ValueType{{Type: string(in.Type), Unit: string(info.Unit)}}, DefaultSampleType: string(in.Type),
		PeriodType: &profile.ValueType{Type: info.PeriodName, Unit: string(info.PeriodUnit)}, Period: max(int64(in.Period), 1),
		TimeNanos: in.Start.UnixNano(), DurationNanos: int64(max(in.Duration, 0)),
	}
	if info.Waits {
		p.PeriodType, p.Period = &profile.ValueType{}, 0
	}
	if info.CountName != "" {
		p.SampleType = append(p.SampleType, &profile.ValueType{Type: info.CountName, Unit: string(model.Count)})
	}
	for _, attribute := range in.Attributes {
		p.Comments = append(p.Comments, Comment(NotePrefix+attribute.Key, attribute.ValueText()))
	}
	for _, attribute := range resource.Attributes() {
		p.Comments = append(p.Comments, Comment(attribute.Key, attribute.ValueText()))
	}
	e := encoder{
		out: p, locations: map[*model.Location]*profile.Location{}, functions: map[model.Function]*profile.Function{},
		mappings: map[model.Mapping]*profile.Mapping{}, kinds: KindMappings{},
	}
	out := Profile{Service: resource.ServiceName, Type: in.Type, JVMID: resource.JVMID(), Pprof: p, Times: map[*profile.Sample][]time.Time{}}
	out.Waits = map[*profile.Sample][]int64{}
	for i := range in.Samples {
		sample := &in.Samples[i]
		s := e.sample(sample, resource)
		s.Value = []int64{sample.Value, sample.Count}[:len(p.SampleType)]
		switch {
		case info.Waits && len(sample.Times) == 1:
			out.Times[s], out.Waits[s] = sample.Times, []int64{sample.Value}
		case info.Timed && int64(len(sample.Times)) == sample.Count:
			out.Times[s] = sample.Times
		case info.Timed || info.Waits:
			s.Label[UntimedLabel] = []string{"true"}
		}
		p.Sample = append(p.Sample, s)
	}
	return out
}

// Comment returns the comment that holds an attribute. It cuts a key or value that is very long.
func Comment(key, value string) string { return fmt.Sprintf("%.256s=%.4096s", key, value) }

// encoder fills one profile's tables without duplicates.
type encoder struct {
	out       *profile.Profile
	locations map[*model.Location]*profile.Location
	functions map[model.Function]*profile.Function
	mappings  map[model.Mapping]*profile.Mapping
	kinds     KindMappings
}

func (e *encoder) sample(in *model.Sample, resource model.Resource) *profile.Sample {
	s := &profile.Sample{Label: map[string][]string{}, NumLabel: map[string][]int64{}, Location: make([]*profile.Location, len(in.Stack))}
	for i, location := range in.Stack {
		s.Location[i] = e.location(location)
	}
	for _, label := range in.Labels() {
		if label.Type == model.IntAttribute {
			s.NumLabel[label.Key] = []int64{label.Number}
		} else {
			s.Label[label.Key] = []string{label.ValueText()}
		}
	}
	if resource.ServiceName != "" {
		s.Label[model.ServiceKey] = []string{resource.ServiceName}
	}
	if resource.PID != 0 {
		s.NumLabel[model.PIDKey] = []int64{int64(resource.PID)}
	}
	if in.Link != (model.Link{}) {
		s.Label[TraceLabel], s.Label[SpanLabel] = []string{hex.EncodeToString(in.Link.Trace[:])}, []string{hex.EncodeToString(in.Link.Span[:])}
	}
	return s
}

func (e *encoder) location(in *model.Location) *profile.Location {
	if known := e.locations[in]; known != nil {
		return known
	}
	out := &profile.Location{ID: uint64(len(e.out.Location) + 1), Address: uint64(in.Address)}
	if in.Mapping != nil {
		out.Mapping = e.mapping(*in.Mapping)
	} else if len(in.Lines) > 0 {
		out.Mapping = e.kinds.Mapping(e.out, in.Kind)
	}
	for _, line := range in.Lines {
		if line.Function != nil {
			AddLine(out, profile.Line{Function: e.function(*line.Function), Line: int64(max(line.Number, 0))})
		}
	}
	e.locations[in], e.out.Location = out, append(e.out.Location, out)
	return out
}

func (e *encoder) function(in model.Function) *profile.Function {
	if e.functions[in] == nil {
		out := NewFunction(in.Name, in.SystemName, in.File)
		out.ID = uint64(len(e.out.Function) + 1)
		e.functions[in], e.out.Function = out, append(e.out.Function, out)
	}
	return e.functions[in]
}

func (e *encoder) mapping(in model.Mapping) *profile.Mapping {
	if e.mappings[in] == nil {
		out := &profile.Mapping{ID: uint64(len(e.out.Mapping) + 1), File: in.File, BuildID: in.BuildID, Offset: uint64(in.FileOffset)}
		if in.Start < in.Limit {
			out.Start, out.Limit = uint64(in.Start), uint64(in.Limit)
		}
		e.mappings[in], e.out.Mapping = out, append(e.out.Mapping, out)
	}
	return e.mappings[in]
}
