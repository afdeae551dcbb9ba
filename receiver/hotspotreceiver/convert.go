package hotspotreceiver

import (
	"iter"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/pprofile"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/receiver/hotspotreceiver/internal/otlp"
)

// Profiles converts a report as a receiver with the default config does. Code outside this module cannot make a report.
func Profiles(report model.Report, version string) iter.Seq[pprofile.Profiles] {
	return otlp.NewConverter(otlp.DefaultConfig(), version).Profiles([]model.Report{report})
}

// Signals is like Profiles for all that a report has, in the timed layout. It is for the jvmtap command.
func Signals(report model.Report, version string) (iter.Seq[pprofile.Profiles], iter.Seq[ptrace.Traces], iter.Seq[pmetric.Metrics], iter.Seq[plog.Logs]) {
	config, reports := otlp.DefaultConfig(), []model.Report{report}
	config.ProfileLayout = otlp.Timed
	c := otlp.NewConverter(config, version)
	return c.Profiles(reports), c.Traces(reports), c.Metrics(reports), c.Logs(reports)
}
