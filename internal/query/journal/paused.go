package journal

import (
	"cmp"
	"maps"
	"slices"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

// maxPendingPauses is far more than two intervals store.
const maxPendingPauses = 4096

// PausedTime takes the time for which JVMs were paused.
type PausedTime struct {
	// Add takes an amount of nanoseconds, and Observe a time for which the counter was read.
	Add     func(jvm model.JVMID, when index.Range, amount float64)
	Observe func(index.Observation)
}

// pausedTime computes how long JVMs were paused. Pauses that were stored individually have their own times. When pauses
// are very frequent only some are stored, so the remainder of the cumulative counter is spread over the time between
// two of its readings.
type pausedTime struct {
	PausedTime
	// from is the earliest time whose events are added.
	from index.Millis
	jvms map[model.JVMID]*pauseLedger
	// last is that of the last event, and most likely of the next.
	last *pauseLedger
}

// pauseLedger matches one JVM's pauses with its counter. It stays one reading behind, since an interval's spans may be
// stored after its metrics.
type pauseLedger struct {
	jvm      model.JVMID
	pauses   []pauseEntry
	readings []store.Event
	// began is the time of the first reading.
	began index.Millis
	// gaps holds the counter's time that no stored pause explains yet. One may still arrive: a busy collector reads the
	// counter slightly after the timestamp that it gives, and reports pauses late.
	gaps []pauseGap
	// excess is the time of stored pauses that the counter does not include yet. It counts a pause only when it has
	// ended.
	excess int64
}

type pauseGap struct {
	when   index.Range
	length int64
}

type pauseEntry struct {
	at     index.Millis
	length int64
}

// note takes the events of a journal in order, and ignores those of other kinds.
func (t *pausedTime) note(e store.Event, when index.Range) {
	if e.Kind != store.Pause && e.Kind != store.ShortPauses && e.Kind != store.PausedTotal {
		return
	}
	ledger := t.ledgerOf(e.JVMID)
	if e.Kind != store.PausedTotal {
		t.Add(e.JVMID, when, float64(e.Value))
		if len(ledger.pauses) == maxPendingPauses {
			ledger.pauses = slices.Delete(ledger.pauses, 0, maxPendingPauses/2)
		}
		ledger.pauses = append(ledger.pauses, pauseEntry{when.From, e.Value})
		return
	}
	last := len(ledger.readings) - 1
	if last >= 0 && !e.At.After(ledger.readings[last].At) {
		return // A sender repeated itself.
	}
	// A counter that was reset started from 0.
	if since, _ := e.Counter(); last < 0 && since >= t.from || last >= 0 && since > index.At(ledger.readings[last].At) {
		ledger.readings = append(ledger.readings, store.Event{At: since.Time(), Text: e.Text})
	}
	ledger.readings = append(ledger.readings, e)
	ledger.began = cmp.Or(ledger.began, index.At(ledger.readings[0].At))
	t.settle(e.JVMID, ledger, 2)
}

func (t *pausedTime) ledgerOf(jvm model.JVMID) *pauseLedger {
	if t.last == nil || t.last.jvm != jvm {
		if t.jvms[jvm] == nil {
			t.jvms[jvm] = &pauseLedger{jvm: jvm}
		}
		t.last = t.jvms[jvm]
	}
	return t.last
}

// finish follows the last event.
func (t *pausedTime) finish() {
	for _, jvm := range slices.SortedFunc(maps.Keys(t.jvms), model.CompareJVMIDs) {
		t.settle(jvm, t.jvms[jvm], 1)
		for _, gap := range t.jvms[jvm].gaps {
			t.Add(jvm, gap.when, float64(gap.length))
		}
	}
}

// settle accounts for the time between readings, until only keep of them are left.
func (t *pausedTime) settle(jvm model.JVMID, ledger *pauseLedger, keep int) {
	for ; len(ledger.readings) > keep; ledger.readings = ledger.readings[1:] {
		before, after := ledger.readings[0], ledger.readings[1]
		when, stored := index.Range{From: index.At(before.At), To: index.At(after.At)}, int64(0)
		ledger.pauses = slices.DeleteFunc(ledger.pauses, func(p pauseEntry) bool {
			if p.at >= ledger.began && p.at < when.To {
				stored += p.length
			}
			return p.at < when.To
		})
		sinceBefore, _ := before.Counter()
		since, estimated := after.Counter()
		if since != sinceBefore || after.Value < before.Value || when.Length() <= 0 {
			continue
		}
		t.Observe(index.Observation{JVMID: jvm, Range: when, Estimated: estimated})
		missing := after.Value - before.Value - stored - ledger.excess
		for missing < 0 && len(ledger.gaps) > 0 {
			last := ledger.gaps[len(ledger.gaps)-1]
			ledger.gaps, when, missing = ledger.gaps[:len(ledger.gaps)-1], last.when, missing+last.length
		}
		ledger.excess = max(-missing, 0)
		if missing > 0 {
			ledger.gaps = append(ledger.gaps, pauseGap{when, missing})
		}
	}
}
