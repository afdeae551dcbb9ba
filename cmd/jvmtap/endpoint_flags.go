package main

import (
	"github.com/spf13/pflag"

	"github.com/jvmtap/jvmtap/internal/model"
)

// endpointFlags are how a command that samples a JVM groups and filters by endpoint.
type endpointFlags struct {
	group, saidGuess bool
	only             string
}

func (f *endpointFlags) register(flags *pflag.FlagSet, groupUsage string) {
	flags.BoolVar(&f.group, "endpoints", false, groupUsage)
	flags.StringVar(&f.only, "endpoint", "", "keep only the samples of the endpoint with this `name`, such as 'GET /orders/{id}'")
}

// wanted reports whether samples need their endpoints.
func (f *endpointFlags) wanted() bool { return f.group || f.only != "" }

// filter returns a report without the samples and waits of other endpoints. It says once if some are a guess.
func (f *endpointFlags) filter(report model.Report) model.Report {
	if report.EndpointsGuessed && !f.saidGuess {
		f.saidGuess = true
		say("%s", model.EndpointGuessedNote)
	}
	return report.OfEndpoint(f.only)
}
