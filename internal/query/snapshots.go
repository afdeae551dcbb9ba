package query

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query/journal"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const (
	// maxIdentified is how many snapshots are opened to learn their JVM, because their names do not say.
	maxIdentified = 50
	// maxHistory is how many snapshots of one type a saved file has.
	maxHistory = 12
	// stagger is how far apart the intervals of JVMs may end that are meant to end together.
	stagger index.Millis = 1000
	never   index.Millis = math.MaxInt64
)

// Snapshot is one JVM's part of a total of snapshots.
type Snapshot struct {
	model.JVMID
	Version string       `json:"version"`
	Taken   index.Millis `json:"taken"`
	// Ended means that the JVM no longer ran at the range's end.
	Ended bool `json:"ended"`
}

// snapshots returns the newest snapshot of each JVM that ran at the range's end, even one from before the range. If none
// of those has one, it returns those of the JVMs that ran when the newest was taken.
func (r *Reader) snapshots(ctx context.Context, q Query) []store.File {
	newest := r.newestSnapshots(q)
	if len(newest) == 0 {
		return nil
	}
	ended := func(at index.Millis) func(store.File) bool {
		return func(f store.File) bool { return r.endOf(ctx, f.JVMID) < at }
	}
	running := slices.DeleteFunc(slices.Clone(newest), ended(q.To))
	running = slices.DeleteFunc(running, func(f store.File) bool { return !r.seenLately(f.JVMID, q) })
	if len(running) > 0 {
		return running
	}
	return slices.DeleteFunc(newest, ended(min(index.At(newest[0].Start), r.endOf(ctx, newest[0].JVMID))))
}

// seenLately reports whether a JVM has a profile in a range or shortly before it, whether or not that one's name has the instance.
func (r *Reader) seenLately(jvm model.JVMID, q Query) bool {
	return max(r.listing.Seen[jvm], r.listing.Seen[model.JVMID{PID: jvm.PID}]) >= q.From-lookBack
}

// newestSnapshots returns that of each JVM, the newest first.
func (r *Reader) newestSnapshots(q Query) (files []store.File) {
	series := r.listing.Series[q.Type]
	if series == nil {
		return nil
	}
	newest, pids, unnamed := map[model.JVMID]index.Millis{}, map[int64]bool{}, 0
	for _, f := range slices.Backward(series.Starting(index.Range{From: q.From - store.Margin, To: q.To})) {
		if f.Instance == "" {
			unnamed++
			if unnamed > maxIdentified && pids[f.PID] {
				continue
			}
			f.Instance = r.instanceOf(f)
		}
		// A snapshot that was sent in parts is several files of one time.
		newest[f.JVMID], pids[f.PID] = max(newest[f.JVMID], index.At(f.Start)), true
		if q.mayBeIn(f) && newest[f.JVMID] == index.At(f.Start) {
			files = append(files, f)
		}
	}
	return files
}

// instanceOf reads the instance from a file whose name lacks it, as in formats 1 and 2.
func (r *Reader) instanceOf(f store.File) string {
	key := [2]string{f.Folder, f.Path}
	if _, known := r.instances[key]; !known {
		r.instances[key] = ""
		if p, _, err := f.Read(); err == nil { // A damaged file is reported when its stacks are read.
			r.instances[key] = pprof.JVMOf(p).Instance
		}
	}
	return r.instances[key]
}

// endOf returns when a JVM ended, or never if nothing shows that it has. Either its exit is stored, or its intervals
// stopped while another JVM's went on.
func (r *Reader) endOf(ctx context.Context, jvm model.JVMID) index.Millis {
	if _, named := r.listing.Last[jvm]; !named {
		jvm.Instance = "" // The names of formats 1 and 2 lack it.
	}
	if end, known := r.ends[jvm]; known {
		return end
	}
	last := r.listing.Last[jvm]
	x, err := r.catalog.Index(last)
	if err != nil {
		x.Range = index.Range{From: index.At(last.Start), To: index.At(last.Start) + usualInterval}
	}
	wentOn := func(other store.File) bool { return index.At(other.Start) > x.To+stagger }
	switch {
	case last.Type.IsSnapshot():
		r.ends[jvm] = r.exitOf(ctx, Query{Range: index.Range{From: x.From, To: x.To + store.Margin}, JVM: jvm})
	// The older formats keep nothing of an interval without samples.
	case jvm.Instance != "" && slices.ContainsFunc(slices.Collect(maps.Values(r.listing.Last)), wentOn):
		r.ends[jvm] = x.To
	default:
		r.ends[jvm] = r.exitOf(ctx, Query{Range: index.Range{From: x.From, To: x.To + lookBack}, JVM: jvm})
	}
	return r.ends[jvm]
}

// exitOf returns the time of a JVM's exit in a range, or never.
func (r *Reader) exitOf(ctx context.Context, q Query) index.Millis {
	exit := never

	// The timeline reports damage, and the scan that follows a cancelled context.
	_ = r.journals.Events(ctx, q.ofJournals(), &Damage{}, journal.PausedTime{}, func(e store.Event, when index.Range) {
		if e.Kind == store.Exit {
			exit = when.From
		}
	})
	return exit
}

// unscanned returns the chosen JVMs that ran at the range's end, and have none of the snapshots.
func (r *Reader) unscanned(ctx context.Context, q Query, snapshots []Snapshot) []model.JVMID {
	jvms := []model.JVMID{}
	for jvm, last := range r.listing.Last {
		scanned := slices.ContainsFunc(snapshots, func(s Snapshot) bool { return jvm.Matches(s.JVMID) })
		// A JVM that has only snapshots is not known to have run in between.
		ran := !last.Type.IsSnapshot() && r.listing.First[jvm] < q.To && r.seenLately(jvm, q)
		if !scanned && ran && q.JVM.Matches(jvm) && len(jvms) < maxChoices && r.endOf(ctx, jvm) >= q.To {
			jvms = append(jvms, jvm)
		}
	}
	slices.SortFunc(jvms, model.CompareJVMIDs)
	return jvms
}

// Unmatched returns a JVM of this summary's snapshots that ran in a baseline, but had no snapshot yet.
func (s Summary) Unmatched(base Summary) (jvm model.JVMID, found bool) {
	for _, snapshot := range s.Snapshots {
		if slices.ContainsFunc(base.Unscanned, func(other model.JVMID) bool { return other.Matches(snapshot.JVMID) }) {
			return snapshot.JVMID, true
		}
	}
	return jvm, false
}

// State is the answer for the ranges that end after Since, up to the next state.
type State struct {
	Stacks
	Since index.Millis `json:"since"`
}

// History is like Stacks, but for snapshots it returns the answers at several times of the range, the newest last.
func (r *Reader) History(ctx context.Context, q Query) (history []State, err error) {
	starts := append([]index.Millis{q.From}, r.changes(ctx, q)...)
	for i, since := range starts {
		until := q
		if i+1 < len(starts) {
			until.To = since + 1
		}
		stacks, err := r.Stacks(ctx, until)
		if err != nil {
			return nil, err
		}
		history = append(history, State{stacks, since})
	}
	return history, nil
}

// changes returns, in order, times in a range at which a snapshot was taken or its JVM ended. Of many it keeps some that are far apart.
func (r *Reader) changes(ctx context.Context, q Query) []index.Millis {
	series := r.listing.Series[q.Type]
	if series == nil || !q.Type.IsSnapshot() {
		return nil
	}
	var all, kept []index.Millis
	for _, f := range series.Starting(q.Range) {
		if q.mayBeIn(f) {
			all = append(all, index.At(f.Start))
		}
	}
	for _, f := range r.newestSnapshots(q) {
		all = append(all, r.endOf(ctx, f.JVMID))
	}
	all = slices.DeleteFunc(all, func(at index.Millis) bool { return at <= q.From || at >= q.To })
	slices.SortFunc(all, func(a, b index.Millis) int { return cmp.Compare(b, a) })
	var spacing index.Millis
	if len(all) > maxHistory {
		spacing = q.Length() / maxHistory
	}
	for _, at := range all {
		if len(kept) == 0 || at < kept[len(kept)-1]-spacing {
			kept = append(kept, at)
		}
	}
	slices.Reverse(kept)
	return kept
}
