// Package exceptions is the profile and the count of exceptions. It probes the call with which each Throwable
// records its stack trace, as HotSpot has no one place where they are thrown. Only the class is read.
package exceptions

import (
	"time"

	"github.com/jvmtap/jvmtap/internal/jvm/hooks"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/marker"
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

var unknown = model.Stack{model.Mark(marker.LostStack)}

type source struct {
	options   *signal.Options
	probe     *observed.Probe
	meter     *observed.AllocationMeter
	profile   signal.ScaledProfile
	count     model.ExceptionCount
	estimator estimator
}

func start(options *signal.Options, jvm *observed.JVM) signal.Source {
	if !options.Exceptions && !options.ExceptionCount {
		return nil
	}
	now := time.Now()
	s := &source{options: options, profile: signal.ScaledProfile{Type: model.Exceptions, Start: now}, count: model.ExceptionCount{Since: now}}
	err := s.attach(jvm)
	if err != nil {
		signal.Unavailable(jvm, model.Exceptions, err)
		return nil
	}
	return s
}

func (s *source) attach(jvm *observed.JVM) error {
	var site unwinder.Site
	if s.options.Exceptions {
		// The handle leads to the thread's stack, where no collector colours or compresses a reference.
		class := unwinder.Parameter(1).Pointer(0).Klass()
		site = unwinder.Site{Profile: unwinder.Exceptions, FramesPerSecond: s.options.WalkLimit(), Arguments: []unwinder.Path{class}}
	}
	entry, err := hooks.In(jvm.LibJVM.ELF).Entry(hooks.FillInStackTrace)
	if err != nil {
		return err
	}
	s.meter, err = jvm.NewAllocationMeter()
	if err != nil {
		return err
	}
	s.probe, err = jvm.AttachWith(string(model.Exceptions), []observed.Site{{At: entry.Sites[0], Do: site}}, observed.ProbeOptions{OnPhase: s.meter.Enter})
	return err
}

func (*source) Purpose() unwinder.Purpose { return unwinder.Exceptions }

func (s *source) Add(_ unwinder.Key, sample model.Sample) {
	s.profile.Samples = append(s.profile.Samples, sample)
}

func (s *source) Report(report *model.Report, flush bool) {
	totals := s.probe.Totals()
	counted := s.profile.Since(totals)
	count := counted.Exact.Events
	var profile model.Profile
	switch {
	case !s.profile.Sampled(s.probe, totals):
		profile, s.estimator = s.profile.Finish(report.End, totals), estimator{}
	case totals.Windows > 0 || flush:
		count += s.estimator.estimate(counted.InWindows.Events, s.meter.Take(), s.profile.Samples)
		profile, s.count.Estimated = s.profile.FinishScaled(report.End, totals, count, unknown), true
	default:
		// Report nothing: a count that stopped growing would be read as a rate of 0.
		return
	}
	s.count.Count += count
	if s.options.Exceptions {
		report.Profiles = append(report.Profiles, profile)
	}
	if s.options.ExceptionCount && report.Metrics != nil {
		report.Metrics.Exceptions = new(s.count)
	}
}

func (*source) Stop() {}
