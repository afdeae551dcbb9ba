package heap

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/jvmtap/jvmtap/hotspot/heapscan"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
)

// Signal is the heap profile, and the metrics of the largest classes.
var Signal = newSignal(model.Heap, func(options *signal.Options) time.Duration { return options.HeapInterval })

// HoldersSignal is the holders profile.
var HoldersSignal = newSignal(model.Holders, func(options *signal.Options) time.Duration { return options.HoldersInterval })

func newSignal(profile model.ProfileType, interval func(*signal.Options) time.Duration) signal.Signal {
	return signal.Signal{
		Name: string(profile),
		Start: func(options *signal.Options, jvm *observed.JVM) signal.Source {
			return startSource(profile, interval(options), options.MaxTraceGiB, jvm)
		},
		Check: func(jvm *observed.JVM) []signal.Finding {
			_, err := New(jvm.VM, Options{})
			return []signal.Finding{{Name: string(profile), Missing: err}}
		},
	}
}

const (
	// backgroundCPUShare is the share of a core that one JVM's scan uses while it runs.
	backgroundCPUShare = 0.25
	// metricClasses is how many classes get a series of the metric.
	metricClasses = 20
)

// source scans on a goroutine of its own, since a scan can last minutes.
type source struct {
	jvm     *observed.JVM
	profile model.ProfileType
	cancel  context.CancelFunc
	running sync.WaitGroup
	warned  bool

	mu sync.Mutex
	// unreported is the newest profile, until a report takes it.
	unreported *model.Profile
	largest    []model.ClassUsage
}

func startSource(profile model.ProfileType, interval time.Duration, maxGiB int, jvm *observed.JVM) signal.Source {
	if interval == 0 {
		return nil
	}
	scanner, err := New(jvm.VM, Options{CPUShare: backgroundCPUShare, Holders: profile == model.Holders, MaxGiB: maxGiB})
	if err != nil {
		signal.Unavailable(jvm, profile, err)
		return nil
	}
	ctx, cancel := context.WithCancel(context.Background())
	s := &source{jvm: jvm, profile: profile, cancel: cancel}
	s.running.Go(func() {
		if err := observed.Guard(func() error {
			scanner.Run(ctx, interval, s.scanned)
			return nil
		}); err != nil {
			jvm.Drop("panic", 1)
			s.failed(err)
		}
	})
	return s
}

func (s *source) scanned(result Result, err error) {
	if err != nil {
		s.failed(err)
		return
	}
	convert := result.Profile
	if s.profile == model.Holders {
		convert = result.HoldersProfile
	}
	profile := convert()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unreported, s.largest = &profile, slices.Clone(result.Classes[:min(len(result.Classes), metricClasses)])
}

func (s *source) failed(err error) {
	if errors.Is(s.jvm.Explain(err), discovery.ErrNoProcess) {
		return
	}
	// Drop the old values: repeating them would draw a flat line where the chart should have a gap.
	s.mu.Lock()
	s.largest = nil
	s.mu.Unlock()
	if errors.Is(err, heapscan.ErrOvertaken) {
		s.jvm.Drop("heap_overtaken", 1)
	} else {
		s.jvm.Drop("heap_failed", 1)
	}
	if !s.warned {
		s.warned = true
		s.jvm.Logger.Warn("A heap scan was dropped; later ones are only counted", zap.String("profile", string(s.profile)), zap.Error(err))
	}
}

func (s *source) Report(report *model.Report, _ bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unreported != nil {
		report.Profiles, s.unreported = append(report.Profiles, *s.unreported), nil
	}
	if report.Metrics != nil && s.profile == model.Heap {
		report.Metrics.Heap = s.largest
	}
}

func (s *source) Stop() {
	s.cancel()
	s.running.Wait()
}
