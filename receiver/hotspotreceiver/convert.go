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

// Signals converts a report as a receiver with the default config does. It is for the jvmtap command.
func Signals(report model.Report, version string) (iter.Seq[pprofile.Profiles], iter.Seq[ptrace.Traces], iter.Seq[pmetric.Metrics], iter.Seq[plog.Logs]) {
	c, reports := otlp.NewConverter(otlp.DefaultConfig(), version), []model.Report{report}
	return c.Profiles(reports), c.Traces(reports), c.Metrics(reports), c.Logs(reports)
}
