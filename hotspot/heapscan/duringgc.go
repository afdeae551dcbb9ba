package heapscan

import (
	"cmp"
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/hotspot/remote"
)

// resumeObjects is how many objects must follow one another for a walk to resume at the first.
const resumeObjects = 4

// InFullGC reports whether a full GC is running. Without perf counters, any pause may be one.
func (h *Heap) InFullGC() bool {
	entered, enteredErr := h.vm.PerfCounter("sun.gc.collector.1.lastEntryTime")
	left, leftErr := h.vm.PerfCounter("sun.gc.collector.1.lastExitTime")
	if enteredErr != nil || leftErr != nil || h.spaces == nil {
		return h.vm.NewReader().U8(h.active) != 0
	}
	return entered > left
}

// CanWalk reports whether the collector's heap can be read in address order.
func (h *Heap) CanWalk() bool { return h.spaces != nil }

// HistogramDuringGC estimates the histogram without waiting for any collection to end. It is for a JVM that does
// little but full GCs: those leave classes and sizes readable, and in a full heap they move few objects.
//
// It reads each byte in use once. Garbage is counted, and an object that moves meanwhile may be missed or counted twice.
// Where it finds no object, it skips to the next run of them.
func (h *Heap) HistogramDuringGC(pacer Pacer) (Histogram, error) {
	if !h.CanWalk() {
		return Histogram{}, ErrUnsupported
	}
	r, walker := h.vm.NewReader(), newObjectWalker(h)
	result := Histogram{Time: time.Now()}
	spans, _ := h.spaces.spans(r, false)
	if r.Err != nil {
		return Histogram{}, r.Err
	}
	slices.SortFunc(spans, func(a, b heapSpan) int { return cmp.Compare(a.bottom, b.bottom) })
	step := func() error { return pacer.Step(false) }
	floor := h.low
	for _, span := range spans {
		// The GC may have been changing the table, so a span is trusted only as far as it overlaps no other.
		span.bottom, span.top = max(span.bottom, floor), min(span.top, h.high)
		floor = max(floor, span.top)
		skipped, err := walker.walkPastDamage(span, step)
		if err != nil {
			return Histogram{}, err
		}
		result.SkippedBytes += skipped
	}
	result.Classes = walker.counts()
	return result, nil
}

// walkPastDamage is like walk, but goes on after what is not an object.
func (w *objectWalker) walkPastDamage(span heapSpan, between func() error) (skipped int64, err error) {
	for span.bottom < span.top {
		left, err := w.walk(span, between)
		if err != nil || left == 0 || span.kind == humongousSpan {
			return skipped + left, err
		}
		damaged := span.top - remote.Address(left)
		if span.bottom, err = w.nextRun(damaged+remote.Address(w.format.alignment), span.top, between); err != nil {
			return 0, err
		}
		skipped += int64(span.bottom - damaged)
	}
	return skipped, nil
}

// nextRun returns the first address at which a run of objects starts, or else the end.
func (w *objectWalker) nextRun(from, end remote.Address, between func() error) (remote.Address, error) {
	for ; from < end; from += heapChunkSize {
		data, starts := w.load(from, end, heapChunkSize)
		for at := int64(0); at < starts; at += w.format.alignment {
			if w.startsRun(data, at, starts) {
				return from + remote.Address(at), nil
			}
		}
		if err := between(); err != nil {
			return 0, err
		}
	}
	return end, nil
}

// startsRun reports whether resumeObjects consecutive objects start at an offset. It accepts only classes that the walk
// has already seen, since checking any other costs a read of the JVM.
func (w *objectWalker) startsRun(data []byte, at, starts int64) bool {
	for range resumeObjects {
		if at >= starts {
			return false
		}
		header := remote.Block(data[at : at+headerWindow])
		class := w.classes[w.objects.Format.KlassIn(header)]
		if class == nil {
			return false
		}
		size := w.size(class, header)
		if size == 0 {
			return false
		}
		at += size
	}
	return true
}
