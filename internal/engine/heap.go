package engine

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal/heap"
)

const (
	// heapCPUShare is the share of a core that one JVM's scan uses while it runs.
	heapCPUShare = 0.25
	// heapClasses is how many classes get a series of the metric.
	heapClasses = 20
)

// heapSource scans on a goroutine of its own, since a scan can last minutes.
type heapSource struct {
	jvm     *observed.JVM
	stats   *stats
	cancel  context.CancelFunc
	running sync.WaitGroup
	warned  bool

	mu sync.Mutex
	// unreported is the newest profile, until a report takes it.
	unreported *model.Profile
	largest    []model.ClassUsage
}

// startHeap returns no source if the profile is off, or the JVM's collector is not supported.
func startHeap(jvm *observed.JVM, interval time.Duration, stats *stats) []source {
	if interval == 0 {
		return nil
	}
	scanner, err := heap.New(jvm.VM, heap.Options{CPUShare: heapCPUShare})
	if err != nil {
		unavailable(jvm, model.Heap, err)
		return nil
	}
	ctx, cancel := context.WithCancel(context.Background())
	h := &heapSource{jvm: jvm, stats: stats, cancel: cancel}
	h.running.Go(func() {
		if err := observed.Guard(func() error {
			scanner.Run(ctx, interval, h.scanned)
			return nil
		}); err != nil {
			stats.drop("panic", 1)
			h.failed(err)
		}
	})
	return []source{h}
}

func (h *heapSource) scanned(result heap.Result, err error) {
	if err != nil {
		h.failed(err)
		return
	}
	profile := result.Profile()
	h.stats.update(func(s *Stats) { s.Samples[model.Heap] += int64(len(profile.Samples)) })
	h.mu.Lock()
	defer h.mu.Unlock()
	h.unreported, h.largest = &profile, slices.Clone(result.Classes[:min(len(result.Classes), heapClasses)])
}

func (h *heapSource) failed(err error) {
	if errors.Is(h.jvm.Explain(err), discovery.ErrNoProcess) {
		return
	}
	// Old figures would draw a flat line, where there should be a gap.
	h.mu.Lock()
	h.largest = nil
	h.mu.Unlock()
	if errors.Is(err, heap.ErrOvertaken) {
		h.stats.drop("heap_overtaken", 1)
	} else {
		h.stats.drop("heap_failed", 1)
	}
	if !h.warned {
		h.warned = true
		h.jvm.Logger.Warn("A heap scan was dropped; later ones are only counted", zap.Error(err))
	}
}

func (h *heapSource) Report(report *model.Report) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.unreported != nil {
		report.Profiles, h.unreported = append(report.Profiles, *h.unreported), nil
	}
	if report.Metrics != nil {
		report.Metrics.Heap = h.largest
	}
}

func (h *heapSource) Stop() {
	h.cancel()
	h.running.Wait()
}
