// Package points gives the jvmtap command a JVM's metrics under the receiver's names. It runs the receiver's own
// conversion and the exporter's, so a recording in memory holds what a collector's folder would.
package points

import (
	"github.com/jvmtap/jvmtap/internal/format/otlp/decode"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/receiver/hotspotreceiver/internal/otlp"
)

// Namer names metrics. Its zero value is ready, and is not safe for concurrent use.
type Namer struct{ converter *otlp.Converter }

// Readings returns the metrics that a receiver with the default config sends for a report.
func (n *Namer) Readings(report model.Report) (readings []model.Reading) {
	if n.converter == nil {
		n.converter = otlp.NewConverter(otlp.DefaultConfig(), "")
	}
	for metrics := range n.converter.Metrics([]model.Report{report}) {
		for _, decoded := range decode.Metrics(metrics) {
			readings = append(readings, decoded.Readings...)
		}
	}
	return readings
}
