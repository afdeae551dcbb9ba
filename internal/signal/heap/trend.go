package heap

import (
	"cmp"
	"time"
)

// Sizes in this file are shares of the heap's limit.
const (
	// firstMark is the size after GC below which a heap is never scanned.
	firstMark = 0.6
	// A heap that a GC of the old generation leaves at lastMark gets a scan, whatever came before.
	lastMark = 0.9
	// The heap must grow by a third of its free room between two scans, and by at least minStep.
	stepsToLimit, minStep = 3, 0.04
	// A heap keeps rising if it has grown by at least minRise in minRises readings, and by minStep in all.
	minRise, minRises = 0.005, 2
	// marksLast is how long the marks stay raised after a scan.
	marksLast = 24 * time.Hour
	// After a scan, the next waits restFactor times as long as it took.
	restFactor = 2
)

// level is what collections have left in the heap.
type level struct {
	// afterAny is the size after the last GC. It includes the old generation's garbage, so in a healthy JVM it can rise to
	// the limit too. afterOld is the size after the last GC of the old generation, which may be long ago, or 0.
	afterAny, afterOld float64
}

// trend decides when a heap that keeps rising is scanned. Each scan raises the marks that the next must reach, so a leak
// gets a few scans on its way to the limit, and a heap that only fills with garbage gets at most two a day.
type trend struct {
	// low is where the current rise began, and high where it last grew.
	low, high float64
	rises     int
	// marks is zero before the first scan.
	marks             level
	restEnd, marksEnd time.Time
}

// due takes the next reading, and reports whether to scan now.
func (t *trend) due(heap level, now time.Time) bool {
	switch {
	case t.high == 0 || heap.afterAny < t.low:
		t.low, t.high, t.rises = heap.afterAny, heap.afterAny, 0
	case heap.afterAny >= t.high+minRise:
		t.high, t.rises = heap.afterAny, t.rises+1
	default:
		t.high = min(t.high, heap.afterAny)
	}
	if now.After(t.marksEnd) && t.marks != (level{}) {
		t.marks, t.low, t.rises = level{}, heap.afterAny, 0
	}
	rising := t.rises >= minRises && heap.afterAny-t.low >= minStep
	reached := heap.afterAny >= cmp.Or(t.marks.afterAny, firstMark) || heap.afterOld >= cmp.Or(t.marks.afterOld, firstMark)
	return rising && reached && !now.Before(t.restEnd)
}

// scanned notes a scan that was due at a level, and found a size to be reachable.
func (t *trend) scanned(heap level, reachable float64, began, ended time.Time) {
	step := max((1-reachable)/stepsToLimit, minStep)
	t.marks = level{max(heap.afterAny+step, t.marks.afterAny), max(max(heap.afterOld, reachable)+step, firstMark)}
	// A concurrent collector's size after GC has what was allocated meanwhile, which must not put the mark out of reach.
	if heap.afterOld < lastMark {
		t.marks.afterOld = min(t.marks.afterOld, max(lastMark, reachable+step))
	}
	t.restEnd, t.marksEnd = ended.Add(restFactor*ended.Sub(began)), ended.Add(marksLast)
}
