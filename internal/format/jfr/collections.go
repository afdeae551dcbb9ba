package jfr

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
)

// maxHeldPauses is how many pauses wait for the end of their concurrent cycle, which has a few.
const maxHeldPauses = 64

const g1Cycle = "G1Old"

// collectorNames turns a manager's name into the JDK's name for its events, which Mission Control's rules look for.
var collectorNames = map[string]string{
	"Copy": "DefNew", "MarkSweepCompact": "SerialOld", "PS Scavenge": "ParallelScavenge", "PS MarkSweep": "ParallelOld",
	"G1 Young Generation": "G1New", "G1 Old Generation": "G1Full", "G1 Concurrent GC": g1Cycle, "ZGC": "Z",
}

// g1CycleOperations are Remark and Cleanup, which no manager counts in older JDKs.
var g1CycleOperations = []string{"CGC_Operation", "G1Concurrent", "G1PauseRemark", "G1PauseCleanup"}

// collections writes one event for each collection. The JVM counts the pauses of a concurrent cycle apart from
// it, but JFR has them as its parts.
type collections struct {
	chunk *chunk
	// lastID counts from 1.
	lastID int
	held   []gcPause
}

// gcPause is the part of a pause that a collector took.
type gcPause struct {
	model.Span
	collector string
}

func (c *collections) add(spans []model.Span, pauses []model.Pause) {
	counted := map[model.TraceID]bool{}
	for _, pause := range pauses {
		counted[pause.Trace] = len(pause.Collections) > 0
	}
	for _, span := range spans {
		switch span.Name {
		case model.GCSpan:
			c.addManaged(span)
		case "jvm.gc.concurrent_cycle":
			c.addCycle(span, g1Cycle)
		case model.VMOperationSpan:
			if !counted[span.Trace] && slices.Contains(g1CycleOperations, span.Attribute("jvm.vm_operation.name").Text) {
				c.hold(gcPause{span, g1Cycle})
			}
		}
	}
}

func (c *collections) addManaged(span model.Span) {
	manager, ofCycle := strings.CutSuffix(span.Attribute("jvm.gc.name").Text, " Pauses")
	manager = strings.TrimSuffix(manager, " Cycles")
	collector := cmp.Or(collectorNames[manager], manager)
	switch {
	case ofCycle || collector == g1Cycle:
		c.hold(gcPause{span, collector})
	case span.Attribute("jvm.gc.pause").Number != 0:
		c.write(span, collector, []gcPause{{span, collector}})
	default:
		c.addCycle(span, collector)
	}
}

func (c *collections) hold(p gcPause) {
	if len(c.held) == maxHeldPauses {
		c.writeAlone(c.held[0])
		c.held = slices.Delete(c.held, 0, 1)
	}
	c.held = append(c.held, p)
}

func (c *collections) addCycle(span model.Span, collector string) {
	var own []gcPause
	c.held = slices.DeleteFunc(c.held, func(p gcPause) bool {
		switch {
		case p.collector != collector || p.Start.After(span.End):
			return false
		case p.End.Before(span.Start):
			c.writeAlone(p)
		default:
			own = append(own, p)
		}
		return true
	})
	c.write(span, collector, own)
}

// finish writes the pauses of the cycles that have not ended.
func (c *collections) finish() {
	for _, p := range c.held {
		c.writeAlone(p)
	}
	c.held = nil
}

// writeAlone is for a pause whose cycle was not seen whole.
func (c *collections) writeAlone(p gcPause) { c.write(p.Span, p.collector, []gcPause{p}) }

func (c *collections) write(span model.Span, collector string, pauses []gcPause) {
	c.lastID++
	var sum, longest time.Duration
	for _, p := range pauses {
		sum, longest = sum+p.Duration(), max(longest, p.Duration())
		c.chunk.add(gcPhasePause, c.chunk.during(p.Span).int(c.lastID).text("GC Pause"))
	}
	cause := cmp.Or(span.Attribute("jvm.gc.cause").Text, "Unknown")
	c.chunk.add(garbageCollection, c.chunk.during(span).int(c.lastID).text(collector).text(cause).duration(sum).duration(longest))
}
