// Package endpoints adds up the samples of each endpoint, for the metrics.
package endpoints

import (
	"maps"
	"time"

	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
)

// maxEndpoints is how many of a JVM's endpoints have series of their own.
const maxEndpoints = 100

// Signal is the metrics of endpoints. It reads the report's profiles, so it must follow the signals that make them.
var Signal = signal.Signal{
	Name: "endpoint_metrics",
	Start: func(options *signal.Options, jvm *observed.JVM) signal.Source {
		if !options.EndpointTotals {
			return nil
		}
		return newSource(jvm.Drop)
	},
	Check: func(*observed.JVM) []signal.Finding { return nil },
}

type source struct {
	drop   func(limit string, count int)
	named  map[string]bool
	totals model.EndpointTotals
}

func newSource(drop func(string, int)) *source {
	return &source{drop: drop, named: map[string]bool{}, totals: model.EndpointTotals{
		Since: time.Now(), Waited: map[model.WaitCause]map[string]time.Duration{},
	}}
}

func (s *source) Report(report *model.Report, _ bool) {
	t := &s.totals
	for _, profile := range report.Profiles {
		for i := range profile.Samples {
			switch sample := &profile.Samples[i]; {
			case profile.Type == model.CPU:
				add(&t.CPU, s.nameOf(sample), time.Duration(sample.Value))
			case profile.Type == model.Alloc:
				add(&t.Allocated, s.nameOf(sample), sample.Value)
			case profile.Type == model.OffCPU && sample.Wait.Cause != model.CauseIdle:
				byEndpoint := t.Waited[sample.Wait.Cause]
				add(&byEndpoint, s.nameOf(sample), time.Duration(sample.Value))
				t.Waited[sample.Wait.Cause] = byEndpoint
			}
		}
	}
	if report.Metrics == nil {
		return
	}
	waited := maps.Clone(t.Waited)
	for cause, byEndpoint := range waited {
		waited[cause] = maps.Clone(byEndpoint)
	}
	report.Metrics.Endpoints = &model.EndpointTotals{Since: t.Since, CPU: maps.Clone(t.CPU), Waited: waited, Allocated: maps.Clone(t.Allocated)}
}

func add[V ~int64](totals *map[string]V, key string, amount V) {
	if *totals == nil {
		*totals = map[string]V{}
	}
	(*totals)[key] += amount
}

// nameOf returns the series that a sample counts in. A name that has one keeps it, since the totals are cumulative.
func (s *source) nameOf(sample *model.Sample) string {
	switch {
	case sample.Endpoint == "":
		return model.NoEndpoint
	case !s.named[sample.Endpoint] && len(s.named) == maxEndpoints:
		s.drop("endpoint_series_full", 1)
		return model.OtherEndpoints
	}
	s.named[sample.Endpoint] = true
	return sample.Endpoint
}

func (*source) Stop() {}
