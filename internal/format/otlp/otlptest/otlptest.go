// Package otlptest builds small OTLP profiles for tests.
package otlptest

import (
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pprofile"
)

// Request is a set of profiles under construction.
type Request struct {
	pprofile.Profiles
	strings   map[string]int32
	locations map[string]int32
}

// New returns a request whose tables hold only their zero entries.
func New() *Request {
	r := &Request{Profiles: pprofile.NewProfiles(), strings: map[string]int32{}, locations: map[string]int32{}}
	d := r.Dictionary()
	r.Text("")
	d.MappingTable().AppendEmpty()
	d.LocationTable().AppendEmpty()
	d.FunctionTable().AppendEmpty()
	d.LinkTable().AppendEmpty()
	d.AttributeTable().AppendEmpty()
	d.StackTable().AppendEmpty()
	return r
}

// Text returns a string's index.
func (r *Request) Text(s string) int32 {
	if _, ok := r.strings[s]; !ok {
		r.strings[s] = int32(len(r.strings))
		r.Dictionary().StringTable().Append(s)
	}
	return r.strings[s]
}

// Attribute adds an attribute and returns its index.
func (r *Request) Attribute(key string, value pcommon.Value) int32 {
	table := r.Dictionary().AttributeTable()
	a := table.AppendEmpty()
	a.SetKeyStrindex(r.Text(key))
	value.CopyTo(a.Value())
	return int32(table.Len() - 1)
}

// Process adds a resource and returns its one scope.
func (r *Request) Process(service string, pid int64) pprofile.ScopeProfiles {
	resource := r.ResourceProfiles().AppendEmpty()
	resource.Resource().Attributes().PutStr("service.name", service)
	resource.Resource().Attributes().PutInt("process.pid", pid)
	return resource.ScopeProfiles().AppendEmpty()
}

// Profile adds a ten-second profile.
func (r *Request) Profile(scope pprofile.ScopeProfiles, sampleType, unit string, start time.Time) pprofile.Profile {
	p := scope.Profiles().AppendEmpty()
	p.SampleType().SetTypeStrindex(r.Text(sampleType))
	p.SampleType().SetUnitStrindex(r.Text(unit))
	p.SetTime(pcommon.NewTimestampFromTime(start))
	p.SetDurationNano(uint64(10 * time.Second))
	return p
}

// Ticks adds a sample of compiled Java code that has times for its value.
func (r *Request) Ticks(p pprofile.Profile, stack string, times []time.Time, attributes ...int32) {
	known := r.Dictionary().LocationTable().Len()
	s := r.Sample(p, stack, 0, attributes...)
	s.Values().FromRaw(nil)
	for _, at := range times {
		s.TimestampsUnixNano().Append(uint64(at.UnixNano()))
	}
	for i := known; i < r.Dictionary().LocationTable().Len(); i++ {
		r.Dictionary().LocationTable().At(i).AttributeIndices().Append(r.Attribute("jvm.frame.kind", pcommon.NewValueStr("c2")))
	}
}

// TimedCPU adds a ten-second profile for Ticks.
func (r *Request) TimedCPU(scope pprofile.ScopeProfiles, start time.Time, period time.Duration) pprofile.Profile {
	p := r.Profile(scope, "samples", "count", start)
	p.PeriodType().SetTypeStrindex(r.Text("cpu"))
	p.PeriodType().SetUnitStrindex(r.Text("nanoseconds"))
	p.SetPeriod(int64(period))
	return p
}

// Sample adds a sample whose stack is written root first, with semicolons between the functions.
func (r *Request) Sample(p pprofile.Profile, stack string, value int64, attributes ...int32) pprofile.Sample {
	d := r.Dictionary()
	indices := d.StackTable().AppendEmpty().LocationIndices()
	for _, name := range slices.Backward(strings.Split(stack, ";")) {
		if _, ok := r.locations[name]; !ok {
			d.FunctionTable().AppendEmpty().SetNameStrindex(r.Text(name))
			d.LocationTable().AppendEmpty().Lines().AppendEmpty().SetFunctionIndex(int32(d.FunctionTable().Len() - 1))
			r.locations[name] = int32(d.LocationTable().Len() - 1)
		}
		indices.Append(r.locations[name])
	}
	s := p.Samples().AppendEmpty()
	s.SetStackIndex(int32(d.StackTable().Len() - 1))
	s.Values().Append(value)
	s.AttributeIndices().Append(attributes...)
	return s
}
