package incident

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/jvmtap/jvmtap/internal/pprof/convert"
	"github.com/jvmtap/jvmtap/internal/pprof/index"
	"github.com/jvmtap/jvmtap/internal/pprof/reduce"
	"github.com/jvmtap/jvmtap/internal/pprof/store"
)

const (
	// entryBytes is what an entry weighs besides its stack.
	entryBytes  = 48
	maxPools    = 10_000
	maxNotes    = 30
	unknownPool = "[no thread]"
)

// poolNumber is what tells a pool's threads apart.
var poolNumber = regexp.MustCompile(`\d+(\W*)$`)

type entryKey struct {
	stack stackKey
	label Label
	when  index.Range
}

type weighted struct {
	entryKey
	value float64
}

var thinner = reduce.Thinner[weighted]{
	Group: func(weighted) int64 { return 0 },
	Compare: func(a, b weighted) int {
		return cmp.Or(cmp.Compare(a.stack, b.stack), cmp.Compare(a.when.From, b.when.From), cmp.Compare(a.label.Pool, b.label.Pool))
	},
	Cost:   func(w weighted) int { return entryBytes + len(w.stack) },
	Weight: func(w weighted) float64 { return max(w.value, -w.value) },
	Absorb: func(kept, dropped weighted) weighted { return weighted{kept.entryKey, kept.value + dropped.value} },
}

// stackSum adds up profiles within a bound on its memory.
type stackSum struct {
	Stacks
	query  Query
	detail Detail
	thread *regexp.Regexp

	table         frameTable
	entries       []weighted
	places        map[entryKey]int
	bytes         int
	pools, states map[string]float64
}

func newStackSum(q Query, detail Detail) (*stackSum, error) {
	thread, err := reduce.ThreadPattern(q.Thread)
	return &stackSum{
		Stacks: Stacks{Stacks: [][]int32{}, Labels: []Label{}, Entries: []Entry{}, Notes: []string{}}, query: q, detail: detail, thread: thread,
		table:  frameTable{frames: []Frame{}, numbers: map[Frame]int{}},
		places: map[entryKey]int{}, pools: map[string]float64{}, states: map[string]float64{},
	}, err
}

func (s *stackSum) add(f store.File, p *profile.Profile, x index.Index) {
	s.noteFile(p, x)
	// share is how much of a sample without times lies in the range.
	interval := x.Within(s.query.Range)
	share := float64(interval.Length()) / float64(x.Length())
	if reduce.IsSnapshot(f.Type) {
		share, interval, s.Taken = 1, index.Range{}, max(s.Taken, x.From)
	}
	ticks := map[int][]index.Millis{}
	for i, sample := range x.Ticks.Samples {
		ticks[int(sample)] = append(ticks[int(sample)], x.From+x.Ticks.Offsets[i])
	}
	column, keyOf, pools := reduce.MainColumn(p), s.table.keys(p), map[string]string{}
	for i, sample := range p.Sample {
		moments, timed := ticks[i]
		moments = slices.DeleteFunc(moments, func(at index.Millis) bool { return at < s.query.From || at >= s.query.To })
		value := share * float64(sample.Value[column])
		if timed {
			value = float64(int64(len(moments)) * x.Ticks.Weight)
		}
		label := labelOf(f, sample, pools)
		if value == 0 || !s.passes(label, value) {
			continue
		}
		s.Scaled = s.Scaled || !timed && share < 1
		switch stack := keyOf(sample); {
		case !s.detail.filterable:
			s.addEntry(entryKey{stack: stack, label: Label{Pool: label.Pool}}, value)
		case timed:
			for _, at := range moments {
				s.addEntry(entryKey{stack, label, index.Instant(at)}, float64(x.Ticks.Weight))
			}
		default:
			s.addEntry(entryKey{stack, label, interval}, value)
		}
	}
}

func (s *stackSum) noteFile(p *profile.Profile, x index.Index) {
	s.Unit, s.Thinned, s.Damage.Files = x.Unit, s.Thinned || x.Thinned, s.Damage.Files+x.Damaged
	for _, comment := range p.Comments {
		note, ok := strings.CutPrefix(comment, convert.NotePrefix)
		if ok && comment != store.ThinnedNote && len(s.Notes) < maxNotes && !slices.Contains(s.Notes, note) {
			s.Notes = append(s.Notes, note)
		}
	}
}

func labelOf(f store.File, sample *profile.Sample, pools map[string]string) Label {
	label := Label{
		Thread: cmp.Or(sample.Label[reduce.ThreadLabel]...), State: cmp.Or(sample.Label[reduce.StateLabel]...),
		TraceID: cmp.Or(sample.Label[convert.TraceLabel]...), PID: cmp.Or(f.PID, cmp.Or(sample.NumLabel[reduce.PIDLabel]...)),
	}
	if label.Pool = pools[label.Thread]; label.Pool == "" {
		label.Pool = cmp.Or(poolNumber.ReplaceAllString(label.Thread, "*$1"), unknownPool)
		pools[label.Thread] = label.Pool
	}
	return label
}

// passes applies the filters, and notes what else those of threads could be set to.
func (s *stackSum) passes(label Label, value float64) bool {
	q := s.query
	if !q.wants(label.PID) || q.TraceID != "" && q.TraceID != label.TraceID {
		return false
	}
	if label.Thread != "" && len(s.pools) < maxPools {
		s.pools[label.Pool] += value
	}
	if label.State != "" && len(s.states) < maxPools {
		s.states[label.State] += value
	}
	return (q.Thread == "" || s.thread.MatchString(label.Thread)) && (q.State == "" || q.State == label.State)
}

func (s *stackSum) addEntry(key entryKey, value float64) {
	if place, known := s.places[key]; known {
		s.entries[place].value += value
		return
	}
	s.places[key], s.entries = len(s.entries), append(s.entries, weighted{key, value})
	if s.bytes += thinner.Cost(weighted{entryKey: key}); s.bytes > 2*s.detail.stackBytes {
		s.thin()
	}
}

func (s *stackSum) thin() {
	s.entries, s.Thinned, s.bytes = thinner.Thin(s.entries, s.detail.stackBytes), true, 0
	clear(s.places)
	for i, entry := range s.entries {
		s.places[entry.entryKey], s.bytes = i, s.bytes+thinner.Cost(entry)
	}
}

func (s *stackSum) finish() Stacks {
	if s.bytes > s.detail.stackBytes {
		s.thin()
	}
	slices.SortStableFunc(s.entries, thinner.Compare)
	out, labels := s.Stacks, map[Label]int{}
	var previous []int32
	for i, entry := range s.entries {
		if i == 0 || entry.stack != s.entries[i-1].stack {
			frames, shared := entry.stack.numbers(), 0
			for shared < min(len(frames), len(previous)) && frames[shared] == previous[shared] {
				shared++
			}
			out.Stacks, previous = append(out.Stacks, append([]int32{int32(shared)}, frames[shared:]...)), frames
		}
		if _, known := labels[entry.label]; !known {
			labels[entry.label], out.Labels = len(out.Labels), append(out.Labels, entry.label)
		}
		out.Entries = append(out.Entries, Entry{Stack: len(out.Stacks) - 1, Label: labels[entry.label], Value: entry.value})
		if entry.when.Length() > 0 {
			out.Entries[i].When = &s.entries[i].when
		}
	}
	out.Frames, out.Pools, out.States = s.table.frames, reduce.Heaviest(s.pools, maxChoices), reduce.Heaviest(s.states, maxChoices)
	return out
}
