package heapscan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
)

// ErrOvertaken means that a GC moved objects before the scan had counted them. Try again.
var ErrOvertaken = errors.New("a GC overtook the heap scan")

// ErrCutShort is for a Pacer to return, to end a traversal early with what it has reached. A scan that has no result
// yet returns this error.
var ErrCutShort = errors.New("the scan was cut short")

// Histogram is the heap's content at one moment.
type Histogram struct {
	// Classes has one entry for each class with an object, in no order.
	Classes []ClassCount
	Time    time.Time
	// Live is set if a full GC had just removed all garbage.
	Live bool
	// GC and Cause name the last collection. They are empty if there was none, or without perf counters.
	GC, Cause string
	// SkippedBytes could not be read as objects. EdenBytes were allocated since the last GC, and are not walked.
	SkippedBytes, EdenBytes int64
}

// ClassCount counts the objects of one class.
type ClassCount struct {
	// Name is as in Java source, and JVMName as in Class.getName.
	Name, JVMName  string
	Objects, Bytes int64
}

// Pacer decides how fast a heap is scanned. An error from it ends the scan.
type Pacer interface {
	// Step is called after each small piece of work, and may sleep. hurry says that the next GC would invalidate the
	// scan.
	Step(hurry bool) error
	// Idle is called repeatedly while the scan waits for a GC pause to end.
	Idle() error
}

// heapScan is one attempt at a histogram.
type heapScan struct {
	*Heap
	pacer  Pacer
	walker *objectWalker
	// start is the GC's state when the spans were listed.
	start  gcState
	result Histogram
}

// Histogram counts the objects in the heap by class, while the JVM keeps running. It returns ErrOvertaken if a GC moves
// objects that it has yet to count.
//
// It lists the spaces or regions in use between two collections. It first walks what any GC would move: the survivor
// spaces, the humongous objects and what a full GC left in eden. Then it walks the old generation, which young
// collections only add to. From there on it fails only if a full GC runs, or G1 empties a region that is not yet
// counted.
func (h *Heap) Histogram(pacer Pacer) (Histogram, error) {
	if h.spaces == nil {
		return Histogram{}, fmt.Errorf("%w by a walk under %s, whose objects can only be found by following references", ErrUnsupported, h.collector)
	}
	s := &heapScan{Heap: h, pacer: pacer, walker: newObjectWalker(h)}
	young, old, err := s.listSpans()
	if err == nil {
		err = s.walkYoung(young)
	}
	if err == nil {
		err = s.walkOld(old)
	}
	if err != nil {
		return Histogram{}, err
	}
	s.result.Classes = s.walker.counts()
	return s.result, nil
}

func (w *objectWalker) counts() (counts []ClassCount) {
	for _, class := range w.classes {
		if class.objects > 0 && !class.isFiller() {
			counts = append(counts, ClassCount{
				Name: oops.SourceName(class.internalName), JVMName: externalName(class.internalName), Objects: class.objects, Bytes: class.bytes,
			})
		}
	}
	return counts
}

// externalName spells a class's internal name as Class.getName does.
func externalName(internal string) string {
	name := strings.ReplaceAll(internal, "/", ".")
	if at := strings.LastIndex(name, "+0x"); at > 0 {
		return name[:at] + "/" + name[at+1:]
	}
	return name
}

// undisturbed fails if any collection has begun since the start.
func (s *heapScan) undisturbed() error {
	r := s.vm.NewReader()
	if active, count := r.U8(s.active) != 0, GCCount(r.U32(s.collections)); r.Err == nil && (active || count != s.start.count) {
		return fmt.Errorf("%w: it ran before the young generation was counted", ErrOvertaken)
	}
	return r.Err
}

func (s *heapScan) listSpans() (young, old []heapSpan, err error) {
	count, err := s.waitForGC(s.vm.NewReader(), s.pacer)
	if err != nil {
		return nil, nil, err
	}
	s.start = s.state(count)
	r := s.vm.NewReader()
	spans, exact := s.spaces.spans(r, s.start.afterFull)
	// Inconsistent data that was read during a GC is reported as that GC, and not as corruption.
	if err := cmp.Or(s.undisturbed(), r.Err); err != nil {
		return nil, nil, err
	}
	s.result = Histogram{Time: time.Now(), Live: s.start.afterFull && exact, GC: s.start.name, Cause: s.start.cause}
	spans = slices.DeleteFunc(spans, func(span heapSpan) bool { return span.top == span.bottom })
	slices.SortFunc(spans, func(a, b heapSpan) int { return cmp.Compare(a.bottom, b.bottom) })
	floor := s.low
	for _, span := range spans {
		// This check ensures that no byte is walked twice, even if the JVM's tables are wrong.
		if span.bottom < floor || span.top < span.bottom || span.top > s.high {
			return nil, nil, fmt.Errorf("%w: the heap's space %s to %s overlaps another or lies outside it", remote.ErrCorrupt, span.bottom, span.top)
		}
		floor = span.top
		switch {
		case span.kind == oldSpan:
			old = append(old, span)
		case span.kind != edenSpan:
			young = append(young, span)
		case count == 0:
			span.kind = initialEdenSpan
			young = append(young, span)
		default:
			s.result.EdenBytes += int64(span.top - span.bottom)
		}
	}
	return young, old, nil
}

func (s *heapScan) walk(span heapSpan, between func() error) error {
	skipped, err := s.walker.walk(span, between)
	s.result.SkippedBytes += skipped
	return err
}

func (s *heapScan) walkYoung(spans []heapSpan) error {
	for _, span := range spans {
		if err := s.walk(span, func() error { return cmp.Or(s.pacer.Step(true), s.undisturbed()) }); err != nil {
			return err
		}
	}
	return nil
}

// walkOld walks the spans that young collections leave in place. A full GC invalidates them all, and G1 also empties
// single regions, so each span is checked after it has been read.
func (s *heapScan) walkOld(spans []heapSpan) error {
	fingerprints := make([]uint64, len(spans))
	for i, span := range spans {
		fingerprints[i] = s.walker.fingerprint(span)
		if err := s.pacer.Step(true); err != nil {
			return err
		}
	}
	seen := s.start.count
	noFullGC := func() error {
		count, err := s.waitForGC(s.vm.NewReader(), s.pacer)
		if err != nil || count == seen {
			return err
		}
		seen = count
		if !s.start.known || s.state(count).fulls != s.start.fulls {
			return fmt.Errorf("%w: it may have compacted the old generation", ErrOvertaken)
		}
		return nil
	}
	// Checking one span costs about as much as walking this many bytes.
	const checkCost = 4096
	checked, walked := seen, 0
	for i, span := range spans {
		if err := s.walk(span, func() error { return cmp.Or(noFullGC(), s.pacer.Step(false)) }); err != nil {
			return err
		}
		// Checking the remaining spans too ends a doomed scan early, and notices an emptied region before it is
		// refilled.
		suspects := spans[i : i+1]
		walked += int(span.top - span.bottom)
		if checked != seen && walked >= (len(spans)-i)*checkCost {
			suspects, checked, walked = spans[i:], seen, 0
		}
		r := s.vm.NewReader()
		emptied := slices.ContainsFunc(suspects, func(span heapSpan) bool { return !s.spaces.holds(r, span) })
		if r.Err != nil {
			return r.Err
		}
		// It takes one collection to empty a region, and another to refill it.
		if emptied || seen-s.start.count > 1 && s.walker.fingerprint(span) != fingerprints[i] {
			return fmt.Errorf("%w: it emptied part of the old generation", ErrOvertaken)
		}
	}
	return nil
}
