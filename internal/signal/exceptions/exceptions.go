// Package exceptions is the profile and the count of exceptions. It probes the call with which each Throwable
// records its stack trace, as HotSpot has no one place where they are thrown. Only the class is read.
package exceptions

import (
	"time"

	"github.com/jvmtap/jvmtap/internal/jvm/hooks"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
	"github.com/jvmtap/jvmtap/unwinder"
)

// Signal is the exceptions profile, and its metric.
var Signal = signal.Signal{
	Name: string(model.Exceptions), Start: start,
	Load: func(options *signal.Options, kernel *unwinder.Options) {
		kernel.Probes = kernel.Probes || options.Exceptions || options.ExceptionCount
	},
	Check: func(jvm *observed.JVM) []signal.Finding {
		_, err := hooks.In(jvm.LibJVM.ELF).Entry(hooks.FillInStackTrace)
		return []signal.Finding{{Name: string(model.Exceptions), Missing: err}}
	},
}

type source struct {
	probe *observed.Probe
	since time.Time
}

func start(options *signal.Options, jvm *observed.JVM) signal.Source {
	if !options.Exceptions && !options.ExceptionCount {
		return nil
	}
	var site unwinder.Site
	if options.Exceptions {
		// The handle leads to the thread's stack, where no collector colours or compresses a reference.
		class := unwinder.Parameter(1).Pointer(0).Klass()
		site = unwinder.Site{Profile: unwinder.Exceptions, FramesPerSecond: options.WalkLimit(), Arguments: []unwinder.Path{class}}
	}
	s := &source{since: time.Now()}
	entry, err := hooks.In(jvm.LibJVM.ELF).Entry(hooks.FillInStackTrace)
	if err == nil {
		s.probe, err = jvm.Attach(string(model.Exceptions), []observed.Site{{At: entry.Sites[0], Do: site}})
	}
	if signal.Unavailable(jvm, model.Exceptions, err); err != nil || !options.ExceptionCount {
		return nil
	}
	return s
}

func (s *source) Report(report *model.Report, _ bool) {
	if report.Metrics != nil {
		report.Metrics.Exceptions = &model.ExceptionCount{Since: s.since, Count: s.probe.Totals(0).Hits}
	}
}

func (*source) Stop() {}
