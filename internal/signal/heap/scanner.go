// Package heap counts a JVM's objects and bytes by class and by what holds them, without pausing it. It
// decides when to scan, by which method, how fast and how often to try; package hotspot reads the heap.
package heap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jvmtap/jvmtap/hotspot"
	"github.com/jvmtap/jvmtap/hotspot/heapscan"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/internal/model"
)

const (
	attempts = 5
	gcPoll   = 20 * time.Millisecond
	// Run waits this long for a GC before its first scan, and before the others.
	firstGCWait = 2 * time.Second
	maxGCWait   = time.Minute
	minCPUShare = 0.001

	// bitmapBytesPerGiB is the memory for marking visited objects. It includes an extra eighth, since a few live
	// objects are spread over all of eden.
	bitmapBytesPerGiB = 6 << 20
)

// Options say how to scan.
type Options struct {
	// CPUShare is the share of one core that a scan may use, from 0.001 to 1. With 0 it never sleeps.
	CPUShare float64
	// Reachable forces a traversal from the GC roots even if the heap could be walked. Holders, which fills
	// Result.Chains, and Graph force one too.
	Reachable, Holders, Graph bool
	// MaxGiB is the largest heap that a traversal may cover. Zero means the default.
	MaxGiB int
	// Progress, unless it is nil, is kept up to date.
	Progress *Progress
}

// heap is the part of heapscan.Heap that a Scanner uses.
type heap interface {
	InFullGC() bool
	CanWalk() bool
	HistogramDuringGC(heapscan.Pacer) (heapscan.Histogram, error)
	Collections() (heapscan.GCCount, error)
	Histogram(heapscan.Pacer) (heapscan.Histogram, error)
	Traverse(heapscan.Pacer, heapscan.TraversalOptions) (heapscan.Traversal, error)
}

// Scanner scans one JVM's heap. It holds no memory between scans, and is safe for concurrent use.
type Scanner struct {
	heap  heap
	clock clock
	share float64
	turns turns
	// progress may be nil.
	progress *Progress
	// alwaysTraverses is set if the heap must not be walked. busy reports whether to try a traversal before a walk.
	alwaysTraverses  bool
	busy             func() bool
	traversalOptions heapscan.TraversalOptions
	// backoff is nil except within Run.
	backoff *backoff
}

// New prepares to scan a JVM.
func New(vm *hotspot.VM, options Options) (*Scanner, error) {
	share := options.CPUShare
	if valid := share == 0 || share >= minCPUShare && share <= 1; !valid {
		return nil, fmt.Errorf("the heap scan's share of a core is %v; give %v to 1, or 0 for no limit", share, minCPUShare)
	}
	heap, err := vm.Heap()
	if err != nil {
		return nil, err
	}
	maxGiB := cmp.Or(options.MaxGiB, model.DefaultTraceGiB)
	return &Scanner{
		heap: heap, clock: systemClock{}, share: share, turns: sharedTurns, progress: options.Progress,
		alwaysTraverses:  options.Reachable || options.Holders || options.Graph,
		busy:             func() bool { return heap.Busy() && vm.Pools.HeapUsed() <= remote.Size(maxGiB)<<30 },
		traversalOptions: heapscan.TraversalOptions{Chains: options.Holders, Graph: options.Graph, BitmapBytes: maxGiB * bitmapBytesPerGiB},
	}, nil
}

// Like returns a scanner whose results can be compared with an earlier one, as it tries the same method first.
func (s *Scanner) Like(earlier Result) *Scanner {
	like := *s
	like.alwaysTraverses, like.busy = earlier.Estimate != nil, func() bool { return false }
	return &like
}

// Scan counts the heap's objects, now or as soon as a running GC ends. It first walks the heap in address order, which
// is exact. If the collector's heap cannot be walked, G1 is busy, or a GC interrupts several attempts, it traverses the
// heap from the GC roots, which gives an estimate. If the JVM is almost always in a full GC, it uses ScanDuringGC,
// unless the options need a traversal.
func (s *Scanner) Scan(ctx context.Context) (result Result, err error) {
	switch {
	case s.alwaysTraverses:
		result, err = s.traverse(ctx)
	case s.busy():
		result, err = s.traverse(ctx)
		if err != nil && ctx.Err() == nil && !errors.Is(err, errThrashing) {
			result, err = s.walk(ctx)
		}
	default:
		result, err = s.walk(ctx)
		if errors.Is(err, heapscan.ErrOvertaken) || errors.Is(err, heapscan.ErrUnsupported) {
			result, err = s.traverse(ctx)
		}
	}
	if errors.Is(err, errThrashing) {
		result, err = s.ScanDuringGC(ctx)
	}
	switch {
	case err == nil || ctx.Err() != nil:
		return result, err
	case errors.Is(err, heapscan.ErrOvertaken):
		return Result{}, fmt.Errorf("try again when the JVM collects less often: %w", err)
	case errors.Is(err, heapscan.ErrTooLarge):
		return Result{}, fmt.Errorf("%w, which is %d GiB; raise --max-gib, or profiles::max_trace_gib in a collector", err, s.maxGiB())
	default:
		return Result{}, fmt.Errorf("scan the heap: %w", err)
	}
}

// ScanDuringGC estimates the classes' sizes without waiting for the JVM to finish collecting.
func (s *Scanner) ScanDuringGC(ctx context.Context) (Result, error) {
	pacer := s.newPacer(ctx, maxWork)
	histogram, err := s.heap.HistogramDuringGC(pacer)
	if err := cmp.Or(pacer.throttle(), err); err != nil {
		return Result{}, err
	}
	result := newResult(histogram)
	result.DuringGC = true
	return result, nil
}

func (s *Scanner) newPacer(ctx context.Context, limit time.Duration) *pacer {
	return &pacer{
		ctx: ctx, clock: s.clock, share: s.share, limit: limit, awake: s.clock.now(), progress: cmp.Or(s.progress, &Progress{}),
		inFullGC: s.heap.InFullGC, impatient: !s.alwaysTraverses && s.heap.CanWalk(),
	}
}

func (s *Scanner) maxGiB() int { return s.traversalOptions.BitmapBytes / bitmapBytesPerGiB }

func (s *Scanner) walk(ctx context.Context) (Result, error) {
	pacer := s.newPacer(ctx, maxWork)
	histogram, err := s.heap.Histogram(pacer)
	for attempt := 1; attempt < attempts && errors.Is(err, heapscan.ErrOvertaken); attempt++ {
		// Just after the interrupting GC is the best moment to retry, so any sleep that is due is postponed.
		histogram, err = s.heap.Histogram(pacer)
	}
	if err := cmp.Or(pacer.throttle(), err); err != nil {
		return Result{}, err
	}
	return newResult(histogram), nil
}

func (s *Scanner) traverse(ctx context.Context) (Result, error) {
	if err := s.backoff.refusal(s.clock.now()); err != nil {
		return Result{}, err
	}
	turn, err := s.turns.take(ctx)
	if err != nil {
		return Result{}, err
	}
	defer turn.release()
	pacer := s.newPacer(ctx, max(maxWork, time.Duration(s.maxGiB())*maxTraversalWorkPerGiB))
	pacer.turn = turn
	options := s.traversalOptions
	options.Reached = &pacer.progress.ReachedBytes
	began := s.clock.now()
	once := func() (Result, error) {
		traversal, err := s.heap.Traverse(pacer, options)
		return traversalResult(traversal), err
	}
	result, err := once()
	if !result.CutShort && (errors.Is(err, heapscan.ErrOvertaken) || err == nil && result.Estimate.Poor()) {
		if second, secondErr := once(); secondErr == nil && (err != nil || second.Estimate.ErrorPercent() < result.Estimate.ErrorPercent()) {
			result, err = second, nil
		}
	}
	s.backoff.note(began, s.clock.now(), pacer.exhausted() || errors.Is(err, heapscan.ErrTooLarge))
	if result.CutShort {
		return result, nil
	}
	if err := cmp.Or(pacer.throttle(), err); err != nil {
		return Result{}, err
	}
	return result, nil
}

// Run scans soon after it is called and then once in each interval, until ctx ends. Each scan waits for
// the next GC, but no longer than half the interval or a minute. Every outcome goes to report.
func (s *Scanner) Run(ctx context.Context, interval time.Duration, report func(Result, error)) {
	scanner := *s
	scanner.backoff = &backoff{}
	patience := min(interval/2, maxGCWait)
	for wait := min(patience, firstGCWait); ; wait = patience {
		due := s.clock.now().Add(interval)
		var result Result
		err := s.awaitGC(ctx, wait)
		if err == nil {
			result, err = scanner.Scan(ctx)
		}
		if ctx.Err() != nil {
			return
		}
		report(result, err)
		if s.clock.sleep(ctx, max(due.Sub(s.clock.now()), gcPoll)) != nil {
			return
		}
	}
}

// awaitGC returns when a collection has begun, or when the timeout passes.
func (s *Scanner) awaitGC(ctx context.Context, patience time.Duration) error {
	before, err := s.heap.Collections()
	for count, deadline := before, s.clock.now().Add(patience); err == nil && count == before && s.clock.now().Before(deadline); {
		if err = s.clock.sleep(ctx, gcPoll); err == nil {
			count, err = s.heap.Collections()
		}
	}
	if err != nil {
		return fmt.Errorf("wait for a GC: %w", err)
	}
	return nil
}
