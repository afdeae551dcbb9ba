package gc

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store/index"
	"github.com/jvmtap/jvmtap/internal/terminal"
)

const (
	// Stalls are an alarm when some thread is in one for stalledAlarm of the time, and for leastStalled in all.
	stalledAlarm = 0.05
	leastStalled = 200 * time.Millisecond
	// A collector whose cycles each free less than this share of the heap has a full heap.
	roomyShare = 0.1
)

func isConcurrent(collector string) bool { return collector == "ZGC" || collector == "Shenandoah" }

func judgeStalls(ctx context.Context, s *check.Subject) (*check.Finding, error) {
	waits, err := s.Profile(ctx, model.OffCPU)
	if err != nil {
		return nil, err
	}
	stalls := waits.Of(model.CauseAllocationStall)
	if len(stalls) == 0 {
		return nil, canSeeStalls(ctx, s)
	}
	stalled, longest := stalledTime(stalls)
	share := min(check.Ratio(stalled, waits.Length()), 1)
	level := max(min(share/stalledAlarm, check.Ratio(stalled, leastStalled)), check.Ratio(longest, longPause))
	if level < noteLevel {
		return nil, nil
	}
	title := fmt.Sprintf("allocation stalls took %s of the time: threads waited %s for the collector to free memory",
		check.Percent(share), check.Span(time.Duration(stalls.Total())))
	finding := check.AtLevel(level, title, s.View(model.Alloc, model.OffCPU))
	finding.Lost, finding.Look = share, s.Look(model.OffCPU)
	finding.Look.Cause = model.CauseAllocationStall
	finding.CausedBy = []check.Claim{{Check: check.Throttling}, {Check: check.Heap, Key: check.RisingHeap}}
	stalls.Describe(finding)
	return finding, compareWithHeap(ctx, s, finding)
}

// canSeeStalls fails for a stripped libjvm, whose stalls look like any other wait. Such a JVM has no sizes after GC either.
func canSeeStalls(ctx context.Context, s *check.Subject) error {
	if !isConcurrent(s.Settings.Collector) {
		return nil
	}
	afterGC, err := s.Since(check.Stretch).Metric(ctx, "jvm.memory.used_after_last_gc")
	if err == nil && afterGC == nil {
		return errors.New("stalls cannot be told from other waits without libjvm's symbols; `jvmtap doctor` names the debug package")
	}
	return err
}

// stalledTime returns for how long at least one thread was stalled, and the longest stall.
func stalledTime(stalls check.Samples) (stalled, longest time.Duration) {
	var times index.Ranges
	for _, sample := range stalls {
		for _, stall := range sample.Times {
			times, longest = times.Add(stall), max(longest, check.Duration(stall.Length()))
		}
	}
	// Short waits are sampled, and so are mostly missing from the times, but not from a thread's total.
	return max(check.Duration(times.Length()), time.Duration(stalls.Top(check.ByThread).Total())), longest
}

// compareWithHeap decides whether the stalls make the heap look full, or a full heap causes them. A concurrent collector
// counts what was allocated during a cycle as left after it, so only what a cycle frees tells the two apart.
func compareWithHeap(ctx context.Context, s *check.Subject, finding *check.Finding) error {
	limit := s.Settings.Flags["MaxHeapSize"]
	if !isConcurrent(s.Settings.Collector) || limit == 0 {
		return nil
	}
	allocated, cycles, err := allocationAndCycles(ctx, s)
	if err != nil {
		return err
	}
	if allocated == 0 || cycles == 0 {
		finding.Estimates = append(finding.Estimates, "no whole cycle was measured, so a heap that looks full may hold only garbage; choose a longer time")
		finding.Explains = []check.Claim{{Check: check.Heap, Key: check.FullHeap}}
		return nil
	}
	freed := min(int64(allocated/cycles), limit)
	text := fmt.Sprintf("it allocates %s a second, and a cycle frees about %s of the %s heap", terminal.Bytes(int64(allocated)), terminal.Bytes(freed), terminal.Bytes(limit))
	finding.Estimates = append(finding.Estimates, "what a cycle frees is taken to be what is allocated in one")
	if check.Ratio(freed, limit) < roomyShare {
		finding.Evidence = append(finding.Evidence, text+", which is nearly full")
		finding.CausedBy = append(finding.CausedBy, check.Claim{Check: check.Heap})
		return nil
	}
	finding.Evidence = append(finding.Evidence, text, "so the collector lacks time rather than garbage: raise -Xmx or -XX:ConcGCThreads, or allocate less")
	finding.Explains = []check.Claim{{Check: check.Heap, Key: check.FullHeap, Shown: true}}
	return nil
}

// allocationAndCycles returns the bytes allocated and the collector's cycles, each in a second. What is not known is 0.
func allocationAndCycles(ctx context.Context, s *check.Subject) (allocated, cycles float64, err error) {
	counter, err := s.Metric(ctx, "jvm.memory.allocated")
	if err != nil {
		return 0, 0, err
	}
	if counter != nil {
		allocated = counter.Rate()
	} else if profile, err := s.Profile(ctx, model.Alloc); err == nil {
		allocated = profile.Total() / profile.Length().Seconds()
	}
	collectors, err := s.Series(ctx, "jvm.gc.duration.count", "jvm.gc.name")
	for _, series := range collectors {
		if !strings.HasSuffix(series.Attributes["jvm.gc.name"], "Pauses") {
			cycles += series.Rate()
		}
	}
	return allocated, cycles, err
}
