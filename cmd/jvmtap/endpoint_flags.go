package main

import (
	"slices"

	"github.com/spf13/pflag"

	"github.com/jvmtap/jvmtap/internal/model"
)

// endpointFlags are how a command that samples a JVM groups and filters by endpoint.
type endpointFlags struct {
	group bool
	only  string
}

func (f *endpointFlags) register(flags *pflag.FlagSet, groupUsage string) {
	flags.BoolVar(&f.group, "endpoints", false, groupUsage)
	flags.StringVar(&f.only, "endpoint", "", "keep only the samples of the endpoint with this `name`, such as 'GET /orders/{id}'")
}

// wanted reports whether samples need their endpoints.
func (f *endpointFlags) wanted() bool { return f.group || f.only != "" }

// filter returns a report without the samples and waits of other endpoints.
func (f *endpointFlags) filter(report model.Report) model.Report {
	if f.only == "" {
		return report
	}
	report.Profiles = slices.Clone(report.Profiles)
	for i, profile := range report.Profiles {
		report.Profiles[i].Samples = slices.DeleteFunc(slices.Clone(profile.Samples), func(s model.Sample) bool { return s.Endpoint != f.only })
	}
	report.Waits = slices.DeleteFunc(slices.Clone(report.Waits), func(w model.WholeWait) bool { return w.Endpoint != f.only })
	return report
}
