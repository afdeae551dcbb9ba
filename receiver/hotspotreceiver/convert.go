package hotspotreceiver

import (
	"iter"

	"go.opentelemetry.io/collector/pdata/pprofile"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/receiver/hotspotreceiver/internal/otlp"
)

// Profiles converts a report as a receiver with the default config does. It is for the jvmtap command:
// code outside this module cannot make a report.
func Profiles(report model.Report, version string) iter.Seq[pprofile.Profiles] {
	return otlp.NewConverter(otlp.DefaultConfig(), version).Profiles([]model.Report{report})
}
