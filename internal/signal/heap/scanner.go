// Package heap counts a JVM's objects and bytes by class, without pausing it. It decides when to
// scan, how fast and how often to try; package hotspot reads the heap.
package heap

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jvmtap/jvmtap/hotspot"
)

// Reasons why there is no result.
var (
	// ErrUnsupported comes from New, for a collector other than G1, Parallel and Serial.
	ErrUnsupported = hotspot.ErrHeapUnsupported
	// ErrOvertaken means that a GC moved objects during each attempt. A later scan may succeed.
	ErrOvertaken = hotspot.ErrOvertaken
)

const (
	attempts = 5
	gcPoll   = 20 * time.Millisecond
	// Run waits this long for a GC before its first scan, and before the others.
	firstGCWait = 2 * time.Second
	maxGCWait   = time.Minute
	minCPUShare = 0.001
)

// Options say how to scan.
type Options struct {
	// CPUShare is the share of one core that a scan may use, from 0.001 to 1. With 0 it never sleeps.
	CPUShare float64
}

// heap is the part of hotspot.Heap that a Scanner uses.
type heap interface {
	Collections() (hotspot.GCCount, error)
	Histogram(hotspot.Pacer) (hotspot.Histogram, error)
}

// Scanner scans one JVM's heap. It holds no memory between scans, and is safe for concurrent use.
type Scanner struct {
	heap  heap
	clock clock
	share float64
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
	return &Scanner{heap: heap, clock: systemClock{}, share: share}, nil
}

// Scan scans now, or as soon as a running GC ends. It starts again if a GC overtakes it, and gives
// up with ErrOvertaken after a few attempts.
func (s *Scanner) Scan(ctx context.Context) (Result, error) {
	pacer := newPacer(ctx, s.clock, s.share)
	histogram, err := s.heap.Histogram(pacer)
	for attempt := 1; attempt < attempts && errors.Is(err, ErrOvertaken); attempt++ {
		// The GC that overtook it makes this the best moment, so the sleep that is owed comes later.
		histogram, err = s.heap.Histogram(pacer)
	}
	if err := pacer.rest(); err != nil {
		return Result{}, err
	}
	if errors.Is(err, ErrOvertaken) {
		return Result{}, fmt.Errorf("gave up after %d attempts; try again when the JVM collects less often: %w", attempts, err)
	}
	if err != nil {
		return Result{}, fmt.Errorf("scan the heap: %w", err)
	}
	return newResult(histogram), nil
}

// Run scans soon after it is called and then once in each interval, until ctx ends. Each scan waits for
// the next GC, but no longer than half the interval or a minute. Every outcome goes to report.
func (s *Scanner) Run(ctx context.Context, interval time.Duration, report func(Result, error)) {
	patience := min(interval/2, maxGCWait)
	for wait := min(patience, firstGCWait); ; wait = patience {
		due := s.clock.now().Add(interval)
		var result Result
		err := s.awaitGC(ctx, wait)
		if err == nil {
			result, err = s.Scan(ctx)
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

// awaitGC returns when a collection has begun, or after patience.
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
