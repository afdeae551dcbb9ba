package journal

import (
	"cmp"
	"context"
	"slices"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const (
	// Of one JVM's log records of one name, an answer has the first and the last.
	firstLogs, lastLogs = 10, 40
	maxLogBytes         = 32 << 20
	maxLogGroups        = 10_000
)

// Logs holds a range's log records.
type Logs struct {
	// Records are in the order of time. Of many of one name from one JVM, they are the first and the last.
	Records []Log
	// Counts has the number of all records by name, those that were left out included.
	Counts map[string]int64
	Damage store.Damage
}

// Log is one JVM's log record.
type Log struct {
	model.JVMID
	model.Log
}

// Logs returns the log records with the given event names, or all of them.
func (r *Reader) Logs(ctx context.Context, q Query, names ...string) (Logs, error) {
	type group struct {
		jvm  model.JVMID
		name string
	}
	logs, kept, bytes := Logs{Counts: map[string]int64{}}, map[group][]store.Record{}, 0
	wanted := func(name string) bool { return len(names) == 0 || slices.Contains(names, name) }
	err := r.records(ctx, q, &logs.Damage, func(record store.Record) {
		key := group{record.JVMID, record.Text}
		if record.Kind != store.LogRecord || !wanted(key.name) || kept[key] == nil && len(kept) == maxLogGroups {
			return
		}
		if key.name == "jvm.start" && len(kept[key]) > 0 {
			return // A collector that restarts reports each JVM's start again.
		}
		logs.Counts[key.name] += record.Value
		if len(kept[key]) == firstLogs+lastLogs || bytes > maxLogBytes && len(kept[key]) > firstLogs {
			bytes -= kept[key][firstLogs].Size()
			kept[key] = slices.Delete(kept[key], firstLogs, firstLogs+1)
		} else if bytes > maxLogBytes {
			return
		}
		kept[key], bytes = append(kept[key], record.Clone()), bytes+record.Size()
	})
	for _, records := range kept {
		for _, record := range records {
			if log, whole := record.Log(); whole {
				logs.Records = append(logs.Records, Log{record.JVMID, log})
			}
		}
	}
	r.addOldLogs(q, &logs, wanted)
	slices.SortStableFunc(logs.Records, func(a, b Log) int {
		return cmp.Or(a.Time.Compare(b.Time), model.CompareJVMIDs(a.JVMID, b.JVMID), cmp.Compare(a.Name, b.Name))
	})
	return logs, err
}

// oldSeverities has the log records of which format 2 kept the message, as events.
var oldSeverities = map[store.EventKind]model.Severity{
	store.Start: model.Info, store.Exit: model.Info, store.Deadlock: model.Error, store.OutOfMemory: model.Error, store.OOMKill: model.Error,
}

// addOldLogs adds the events of format 2, whose JVMs have no instance. It skips the hours that a later format has written.
func (r *Reader) addOldLogs(q Query, logs *Logs, wanted func(string) bool) {
	newer := map[index.Range]bool{}
	for _, f := range slices.Concat(r.listing.Records, r.listing.Metrics) {
		newer[f.Hour()] = true
	}
	for _, f := range r.listing.Journals {
		if q.Overlap(f.Hour()) == 0 || newer[f.Hour()] {
			continue
		}
		logs.Damage.Note(f.Events(func(e store.Event) {
			severity, isLog := oldSeverities[e.Kind]
			if !isLog || e.Instance != "" || !q.JVM.Matches(e.JVMID) || q.Overlap(index.Instant(index.At(e.At))) == 0 {
				return
			}
			if name := "jvm." + string(e.Kind); wanted(name) {
				logs.Counts[name]++
				if logs.Counts[name] <= firstLogs+lastLogs {
					logs.Records = append(logs.Records, Log{e.JVMID, model.Log{Name: name, Time: e.At, Severity: severity, Message: e.Text}})
				}
			}
		}))
	}
}

// records visits those of q's JVM that overlap its range.
func (r *Reader) records(ctx context.Context, q Query, damage *store.Damage, visit func(store.Record)) error {
	wide := index.Range{From: q.From - metricsMargin, To: q.To}
	for _, f := range r.listing.Records {
		if err := ctx.Err(); err != nil {
			return err
		}
		if wide.Overlap(f.Hour()) == 0 {
			continue
		}
		damage.Note(f.Records(func(record store.Record) {
			when := index.Instant(index.At(record.At))
			if record.Kind != store.LogRecord {
				when.To += index.Millis(record.Value / 1e6)
			}
			if q.JVM.Matches(record.JVMID) && q.Overlap(when) > 0 {
				visit(record)
			}
		}))
	}
	return nil
}
