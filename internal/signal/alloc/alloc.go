// Package alloc is the profile of allocations.
//
// It probes the allocations that do not fit in the thread's TLAB, and the BPF program attributes to each a share of the
// bytes that did fit. That is biased when a loop runs in step with its TLABs, so that they always run out at the same
// allocation. Hardware watchpoints then measure how the loop really divides its bytes.
package alloc

import (
	"strings"
	"time"

	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/internal/jvm/hooks"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/marker"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
	"github.com/jvmtap/jvmtap/unwinder"
)

// Signal is the alloc profile.
var Signal = signal.Signal{
	Name: string(model.Alloc), Start: start,
	Load: func(options *signal.Options, kernel *unwinder.Options) {
		kernel.Probes, kernel.Watchpoints = kernel.Probes || options.Alloc, options.Alloc
	},
	Check: func(jvm *observed.JVM) []signal.Finding {
		layout, err := jvm.VM.JavaThreads.AllocationLayout()
		if err == nil {
			_, err = plan(jvm, &layout, 0, nil)
		}
		return []signal.Finding{{Name: string(model.Alloc), Missing: err}}
	},
}

var unseen = model.Stack{model.Mark(marker.UnseenAllocation)}

type source struct {
	probe   *observed.Probe
	meter   *observed.AllocationMeter
	watcher *watcher
	profile signal.ScaledProfile
	// inTLABs are the samples that represent bytes which fitted a TLAB. The others are exact.
	inTLABs []model.Sample
}

func start(options *signal.Options, jvm *observed.JVM) signal.Source {
	if !options.Alloc {
		return nil
	}
	s := &source{profile: signal.ScaledProfile{Type: model.Alloc, Start: time.Now()}}
	err := s.attach(jvm, options.WalkLimit())
	if err != nil {
		signal.Unavailable(jvm, model.Alloc, err)
		return nil
	}
	return s
}

func (s *source) attach(jvm *observed.JVM, framesPerSecond int) error {
	layout, err := jvm.VM.JavaThreads.AllocationLayout()
	if err != nil {
		return err
	}
	s.watcher = &watcher{jvm: jvm, layout: layout}
	sites, err := plan(jvm, &layout, framesPerSecond, s.watcher.noteLoop)
	if err != nil {
		return err
	}
	s.meter, err = jvm.NewAllocationMeter()
	if err != nil {
		return err
	}
	s.probe, err = jvm.AttachWith(string(model.Alloc), sites, observed.ProbeOptions{OnPhase: s.meter.Enter})
	return err
}

// plan returns the probe's sites. inLoop is called for threads whose TLABs keep running out at the same allocations.
func plan(jvm *observed.JVM, layout *javathread.AllocationLayout, framesPerSecond int, inLoop func(*unwinder.Record)) ([]observed.Site, error) {
	finder := hooks.In(jvm.LibJVM.ELF)
	site := func(at hooks.Found, allocation unwinder.Allocation) observed.Site {
		allocation.Retired = layout.Retired
		return observed.Site{At: at.Sites[0], Handle: inLoop, Do: unwinder.Site{
			Profile: unwinder.Alloc, FramesPerSecond: framesPerSecond, Emit: true, Allocation: allocation,
		}}
	}
	// Builds with JFR pass the object's address after its class.
	parameter := func(of hooks.Found, index uint8) uint8 {
		if strings.Contains(of.Function.Name, "HeapWord") {
			index++
		}
		return index
	}
	refill, err := finder.Entry(hooks.NewTLAB)
	if err != nil {
		return nil, err
	}
	outside, err := finder.Entry(hooks.OutsideTLAB)
	if err != nil {
		return nil, err
	}
	exit, err := finder.Entry(hooks.ThreadExit)
	if err != nil {
		return nil, err
	}
	return []observed.Site{
		site(refill, unwinder.Allocation{Size: parameter(refill, 2), NewTLAB: parameter(refill, 1)}),
		site(outside, unwinder.Allocation{Size: parameter(outside, 1), TLABStart: layout.TLABStart, TLABEnd: layout.TLABEnd}),
		site(exit, unwinder.Allocation{TLABStart: layout.TLABStart, TLABEnd: layout.TLABTop}),
	}, nil
}

func (*source) Purpose() unwinder.Purpose { return unwinder.Alloc }

func (s *source) Add(key unwinder.Key, sample model.Sample) {
	if key.InTLAB {
		s.inTLABs = append(s.inTLABs, sample)
	} else {
		s.profile.Samples = append(s.profile.Samples, sample)
	}
}

func (s *source) Report(report *model.Report, _ bool) {
	s.profile.Samples, s.inTLABs = append(s.profile.Samples, s.watcher.correct(s.inTLABs)...), nil
	var profile model.Profile
	totals := s.probe.Totals()
	if s.profile.Sampled(s.probe, totals) {
		bytes := s.profile.Since(totals).Exact.Bytes
		for _, thread := range s.meter.Take() {
			bytes += int64(thread.All)
		}
		profile = s.profile.FinishScaled(report.End, totals, bytes, unseen)
	} else {
		profile = s.profile.Finish(report.End, totals)
	}
	if s.watcher.takeUnverified() {
		profile.Attributes = append(profile.Attributes, model.Bool(model.AllocUnverifiedKey, true))
	}
	report.Profiles = append(report.Profiles, profile)
}

func (s *source) Stop() { s.watcher.stop() }
