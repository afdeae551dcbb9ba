package engine

import (
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal/events"
)

// source adds one kind of data to a JVM's reports. Its methods run on the JVM's goroutine.
type source interface {
	// Report adds what has happened since the last call. report.Metrics is nil if nobody wants metrics.
	// It is called after Stop too, for the last interval of a JVM that has exited.
	Report(report *model.Report)
	// Stop ends the use of the JVM's memory. The JVM detaches the probes itself.
	Stop()
}

// startSources starts what the options ask for. A source that a JVM cannot give logs why, and is left out.
func startSources(options *Options, jvm *observed.JVM) []source {
	sources := startMetrics(options, jvm)
	if len(options.Events) > 0 || len(options.USDT) > 0 {
		sources = append(sources, events.Start(jvm, events.Options{
			Events: options.Events, Spans: options.Spans, Logs: options.Logs, Metrics: options.Metrics,
			USDT: options.USDT, USDTStack: options.USDTStack,
		}))
	}
	attachProfiles(options, jvm)
	return sources
}

func (o *Options) wantsProbes() bool {
	return o.Alloc || o.Lock || len(o.Events) > 0 || len(o.USDT) > 0
}
