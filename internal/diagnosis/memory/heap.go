package memory

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
)

const (
	// A live set that rises is an alarm from risingAlarm of the limit. Below that it may be a warm-up, unless it has gone on
	// for longRise and is due at the limit within soon.
	risingAlarm    = 0.5
	longRise, soon = 30 * time.Minute, 24 * time.Hour
	// unsureLevel ranks a heap whose contents may be garbage.
	unsureLevel = 0.5

	poolKey, afterGCMetric = "jvm.memory.pool.name", "jvm.memory.used_after_last_gc"
)

// heap is what is stored of a JVM's heap.
type heap struct {
	limit float64
	// afterGC is the whole heap's size after each GC, with the old generation's garbage.
	afterGC *query.Series
	// oldName is the pool to which long-lived objects are promoted.
	oldName  string
	oldLimit float64
	oldUsed  *query.Series
	// oldKept is what the collections of that pool have left. It is empty if the JVM does not tell.
	oldKept []query.Point

	// scan is the last one, and earlier one to compare it with. Either may be nil.
	scan, earlier *scan
	// ranOut says that an allocation has failed, and ended that the JVM has.
	ranOut, ended bool
}

func readHeap(ctx context.Context, s *check.Subject) (*heap, error) {
	const typeKey, usedMetric = "jvm.memory.type", "jvm.memory.used"
	pools, err := s.Series(ctx, usedMetric, poolKey, typeKey)
	old := slices.IndexFunc(pools, func(pool query.Series) bool {
		return pool.Attributes[typeKey] == "heap" && !model.IsYoungPool(pool.Attributes[poolKey])
	})
	h := &heap{limit: float64(s.Settings.Flags["MaxHeapSize"])}
	if old < 0 || h.limit <= 0 {
		return nil, cmp.Or(err, errNotStored(usedMetric))
	}
	h.oldName, h.oldUsed, h.oldLimit = pools[old].Attributes[poolKey], &pools[old], h.limit
	limits, limitsErr := s.Series(ctx, "jvm.memory.limit", poolKey)
	if limit := seriesWith(limits, poolKey, h.oldName); limit != nil && limit.Last.Value > 0 {
		h.oldLimit = limit.Last.Value
	}
	left, leftErr := s.Series(ctx, afterGCMetric, poolKey)
	if kept := seriesWith(left, poolKey, h.oldName); kept != nil {
		// The size after the last GC may be outdated by a kind of GC that keeps no record.
		for _, p := range kept.Points {
			h.oldKept = append(h.oldKept, query.Point{At: p.At, Value: min(p.Value, valueAt(h.oldUsed, p.At))})
		}
	}
	failures, _, failuresErr := s.Logs(ctx, model.OutOfMemoryLog)
	exits, _, exitsErr := s.Logs(ctx, model.ExitLog)
	h.ranOut, h.ended = slices.ContainsFunc(failures, isOfHeap), len(exits) > 0
	h.afterGC, err = s.Metric(ctx, "jvm.heap.used_after_gc")
	return h, cmp.Or(err, limitsErr, leftErr, failuresErr, exitsErr)
}

// judgeHeap finds a heap that is full of live objects, or whose live set keeps rising, and names what holds them.
func judgeHeap(ctx context.Context, s *check.Subject) (*check.Finding, error) {
	h, err := readHeap(ctx, s)
	if err != nil {
		return nil, err
	}
	if h.scan, err = lastScan(ctx, s, s.Range.To); err != nil {
		return nil, err
	}
	if h.earlier, err = earlierScan(ctx, s, h.scan); err != nil {
		return nil, err
	}
	full, finding := h.fullness(s), h.growth()
	switch {
	case finding != nil && full != nil && full.Alarm:
		finding.Alarm, finding.Level = true, max(finding.Level, full.Level)
		if !h.ranOut {
			finding.Evidence = append(finding.Evidence, full.Title)
		}
	case finding == nil || !finding.Alarm && full != nil && full.Level > finding.Level:
		finding = full
	}
	if finding == nil && h.oldKept == nil {
		return nil, errNotStored(afterGCMetric)
	}
	if finding == nil {
		return nil, h.checkLongEnough(s)
	}
	finding.Next, finding.Key = s.Command("heap", "--holders"), check.RisingHeap
	if finding == full {
		finding.Key = check.FullHeap
	}
	// Only a heap with little room left makes the collector work harder.
	if full != nil && full.Alarm {
		finding.Explains = []check.Claim{{Check: check.Pauses}, {Check: check.CPU}}
	}
	if h.scan != nil {
		addHolders(finding, s, h.scan, h.earlier)
	}
	return finding, nil
}

// checkLongEnough fails if the heap rises a little in a short range, in which a leak looks like a warm-up.
func (h *heap) checkLongEnough(s *check.Subject) error {
	const short, finer = 10 * time.Minute, 10
	if h.afterGC == nil || s.Length() >= short {
		return nil
	}
	rising := findRise(h.afterGC.Points, h.limit/finer)
	if rising == nil {
		return nil
	}
	return fmt.Errorf("the heap after GC rose by %s in %s, which is too short to tell a leak; choose a longer time, or run `%s`",
		size(rising.height()), check.Span(check.Duration(rising.during().Length())), s.Command("heap", "--holders", "--diff", "60s"))
}

// fullness returns a finding if the heap was near its limit.
func (h *heap) fullness(s *check.Subject) *check.Finding {
	var kept query.Point
	for _, p := range h.oldKept {
		if p.Value >= kept.Value {
			kept = p
		}
	}
	level := kept.Value / h.oldLimit / fullAlarm
	title := fmt.Sprintf("the heap's %s kept %s after a GC%s", h.oldName, filled(kept.Value, h.oldLimit), whenPast(kept, h.oldUsed))
	least := h.oldUsed.Min.Value
	switch {
	case level >= 1:
		finding := check.AtLevel(level, title, "")
		finding.Range = episode(s, h.oldKept, kept, fullAlarm*h.oldLimit)
		return finding
	case h.ranOut && h.afterGC != nil && h.afterGC.Max.Value >= fullNote*h.limit:
		// The rest was filled between two readings.
		peak := worst(h.afterGC)
		finding := check.AtLevel(1, "the heap had "+filled(peak.Value, h.limit)+" after a GC"+whenPast(peak, h.afterGC), "")
		finding.Range = episode(s, h.afterGC.Points, peak, fullNote*h.limit)
		return finding
	case least >= fullAlarm*h.oldLimit:
		finding := check.AtLevel(max(level, unsureLevel), fmt.Sprintf("the heap's %s never fell below %s", h.oldName, filled(least, h.oldLimit)), "")
		finding.Estimates = []string{"that may be garbage, since no GC of this pool has left it as full"}
		return finding
	case kept.Value >= fullNote*h.oldLimit:
		return check.AtLevel(level, title, "")
	}
	return nil
}

// growth returns a finding if the heap after GC keeps rising.
func (h *heap) growth() *check.Finding {
	var rising rise
	if h.afterGC != nil {
		rising = findRise(h.afterGC.Points, h.limit)
	}
	if rising == nil {
		return nil
	}
	during, last := rising.during(), rising.last()
	length, left, live := check.Duration(during.Length()), rising.timeLeft(h.limit), h.isLive(rising)
	level := last.Value / h.limit / risingAlarm
	if length >= longRise && left <= soon {
		level = max(level, 1)
	}
	if !live && level < 1 {
		return nil
	}
	title := fmt.Sprintf("the heap after GC keeps rising: from %s to %s in %s", size(rising[0].Value), filled(last.Value, h.limit), check.Span(length))
	finding := check.AtLevel(level, title, "")
	finding.Range = during
	if !live {
		finding.Alarm, finding.Level = false, unsureLevel
		finding.Estimates = []string{"that may be garbage, which only a GC of the old generation frees"}
	} else if !h.ranOut && !h.ended {
		finding.Evidence = []string{fmt.Sprintf("at this pace it is full about %s after %s", check.Span(left), check.Clock(last.At.Time()))}
		finding.Estimates = []string{"the time left, which assumes that the rise goes on as in its second half"}
	}
	return finding
}

// isLive reports whether anything shows that at least half of a rise's later part is no garbage. Its start may be a warm-up.
func (h *heap) isLive(rising rise) bool {
	start := rising[0]
	if last := h.scan; last != nil && last.taken > start.At && last.warning == "" {
		// Without an earlier scan, all that was in the heap at the middle is taken to have been alive.
		since := rising.at(start.At + (last.taken-start.At)/2)
		reachable := since.Value
		if h.earlier != nil && h.earlier.taken > start.At {
			since, reachable = rising.at(h.earlier.taken), h.earlier.reachable
		}
		if risen := rising.at(last.taken).Value - since.Value; risen >= minRise/4*h.limit && last.reachable-reachable >= risen/2 {
			return true
		}
	}
	kept := findRise(h.oldKept, h.limit)
	return kept != nil && kept.last().Value-start.Value >= rising.height()/2 || h.ranOut && rising.last().Value >= risingAlarm*h.limit
}
