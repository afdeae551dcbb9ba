package heap

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
	"github.com/jvmtap/jvmtap/internal/terminal"
)

// GrowthSignal takes a holders profile when the heap after GC keeps rising towards its limit. It must come after the
// metrics, whose pools it uses.
var GrowthSignal = signal.Signal{
	Name: "holders on growth", Start: startGrowth,
	Check: func(*observed.JVM) []signal.Finding { return nil }, // HoldersSignal has the answer.
}

type growthSource struct {
	*source
	ctx    context.Context
	maxGiB int
	limit  float64

	// These are guarded by mu.
	trend    trend
	scanning bool
}

func startGrowth(options *signal.Options, jvm *observed.JVM) signal.Source {
	limit := jvm.VM.Pools.HeapLimit()
	if !options.HoldersOnGrowth || limit <= 0 {
		return nil
	}
	ctx, cancel := context.WithCancel(context.Background())
	return &growthSource{
		source: &source{jvm: jvm, profile: model.Holders, cancel: cancel},
		ctx:    ctx, maxGiB: cmp.Or(options.MaxTraceGiB, model.DefaultTraceGiB), limit: float64(limit),
	}
}

func (s *growthSource) Report(report *model.Report, flush bool) {
	s.source.Report(report, flush)
	if s.ctx.Err() != nil {
		return
	}
	heap, known := s.level(report.Metrics)
	s.mu.Lock()
	defer s.mu.Unlock()
	if known && s.trend.due(heap, time.Now()) && !s.scanning {
		s.scanning = true
		s.running.Go(func() { s.scan(heap) })
	}
}

// level reads the JVM only if the metrics have not.
func (s *growthSource) level(metrics *model.Metrics) (heap level, known bool) {
	var pools []model.MemoryPool
	if metrics != nil {
		pools = metrics.Pools
	} else {
		pools = s.readPools()
	}
	afterGC := model.HeapAfterGC(pools)
	if afterGC == nil {
		return level{}, false
	}
	heap.afterAny = float64(*afterGC) / s.limit
	for _, pool := range pools {
		if pool.Heap && !model.IsYoungPool(pool.Name) && pool.UsedAfterGC != nil {
			heap.afterOld = min(float64(*pool.UsedAfterGC)/s.limit, heap.afterAny)
		}
	}
	return heap, true
}

func (s *growthSource) readPools() (pools []model.MemoryPool) {
	known := func(size remote.Size) *int64 {
		if size == remote.Unknown {
			return nil
		}
		return new(int64(size))
	}
	read, _ := s.jvm.VM.Pools.Heap() // A missing size shows as Unknown.
	for _, pool := range read {
		pools = append(pools, model.MemoryPool{Name: pool.Name, Heap: true, Used: known(pool.Used), UsedAfterGC: known(pool.UsedAfterGC)})
	}
	return pools
}

func (s *growthSource) scan(heap level) {
	began, reachable := time.Now(), heap.afterAny
	var result Result
	err := observed.Guard(func() (err error) {
		result, err = s.traverse(int64(heap.afterAny * s.limit))
		return err
	})
	if err == nil && !result.CutShort {
		reachable = float64(result.Estimate.Bytes) / s.limit
	}
	if err == nil || s.ctx.Err() == nil {
		s.scanned(result, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trend.scanned(heap, reachable, began, time.Now())
	s.scanning = false
}

func (s *growthSource) traverse(size int64) (Result, error) {
	if size > int64(s.maxGiB)<<30 {
		return Result{}, fmt.Errorf("the heap keeps rising, but its %s are too much to scan; raise profiles::max_trace_gib", terminal.Bytes(size))
	}
	scanner, err := New(s.jvm.VM, Options{CPUShare: backgroundCPUShare, Holders: true, MaxGiB: s.maxGiB})
	if err != nil {
		return Result{}, err
	}
	s.jvm.Logger.Info("The heap after GC keeps rising, so its holders are scanned", zap.String("size", terminal.Bytes(size)))
	return scanner.Scan(s.ctx)
}
