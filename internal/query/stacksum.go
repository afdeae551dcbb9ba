package query

import (
	"cmp"
	"slices"
	"strings"

	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

// entryBytes is the size of an entry without its stack.
const entryBytes = 48

type entryKey struct {
	stack stackKey
	// label is the one in stackSum.labels, so that an entry is small and quick to hash.
	label *Label
	when  index.Range
	timed bool
}

type weighted struct {
	entryKey
	value, count float64
}

var thinner = pprof.Thinner[weighted]{
	Group: func(w weighted) int64 { return int64(slices.Index(model.WaitCauses, w.label.Cause)) },
	Compare: func(a, b weighted) int {
		if order := strings.Compare(string(a.stack), string(b.stack)); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(a.when.From, b.when.From), cmp.Compare(a.label.Pool, b.label.Pool))
	},
	Cost:   func(w weighted) int { return entryBytes + len(w.stack) },
	Weight: func(w weighted) float64 { return max(w.value, -w.value) },
	Absorb: func(kept, dropped weighted) weighted {
		return weighted{kept.entryKey, kept.value + dropped.value, kept.count + dropped.count}
	},
}

// stackSum adds up profiles within a bound on its memory.
type stackSum struct {
	detail  Detail
	keys    keyMaker
	entries []weighted
	places  map[entryKey]int
	labels  map[Label]*Label
	bytes   int
	thinned bool
}

func newStackSum(detail Detail) *stackSum {
	table := frameTable{frames: []Frame{}, first: map[string]int{}}
	return &stackSum{detail: detail, keys: keyMaker{table: table}, places: map[entryKey]int{}, labels: map[Label]*Label{}}
}

func (s *stackSum) add(p *pprof.Flat, matches []match) error {
	s.keys.reset(p)
	for i := range matches {
		m := &matches[i]
		if m.value == 0 {
			continue
		}
		switch stack := s.keys.keyOf(m.sample.Stack); {
		case !s.detail.filterable:
			s.addEntry(entryKey{stack: stack, label: s.shared(Label{Pool: m.label.Pool})}, m.value, 0)
		case m.times != nil:
			for _, t := range m.times {
				s.addEntry(entryKey{stack, s.shared(m.label), t.when, true}, t.amount, m.count*t.amount/m.value)
			}
		default:
			s.addEntry(entryKey{stack, s.shared(m.label), m.interval, false}, m.value, m.count)
		}
	}
	return nil
}

func (s *stackSum) shared(label Label) *Label {
	known := s.labels[label]
	if known == nil {
		known = new(label)
		s.labels[label] = known
	}
	return known
}

func (s *stackSum) addEntry(key entryKey, value, count float64) {
	if place, known := s.places[key]; known {
		s.entries[place].value += value
		s.entries[place].count += count
		return
	}
	s.places[key], s.entries = len(s.entries), append(s.entries, weighted{key, value, count})
	s.bytes += thinner.Cost(weighted{entryKey: key})
	if s.bytes > 2*s.detail.stackBytes {
		s.thin()
	}
}

func (s *stackSum) thin() {
	s.entries, s.thinned, s.bytes = thinner.Thin(s.entries, s.detail.stackBytes), true, 0
	clear(s.places)
	clear(s.labels)
	for i, entry := range s.entries {
		s.places[entry.entryKey], s.bytes = i, s.bytes+thinner.Cost(entry)
		s.labels[*entry.label] = entry.label
	}
}

func (s *stackSum) finish(summary Summary) Stacks {
	if s.bytes > s.detail.stackBytes {
		s.thin()
	}
	slices.SortStableFunc(s.entries, thinner.Compare)
	summary.Thinned = summary.Thinned || s.thinned
	out := Stacks{Summary: summary, Frames: s.keys.table.frames, Stacks: [][]int32{}, Labels: []Label{}, Entries: []Entry{}}
	labels := map[*Label]int{}
	var frames, previous []int32
	for i, entry := range s.entries {
		if i == 0 || entry.stack != s.entries[i-1].stack {
			frames, previous = entry.stack.appendNumbers(previous[:0]), frames
			shared := 0
			for shared < min(len(frames), len(previous)) && frames[shared] == previous[shared] {
				shared++
			}
			out.Stacks = append(out.Stacks, append([]int32{int32(shared)}, frames[shared:]...))
		}
		if _, known := labels[entry.label]; !known {
			labels[entry.label], out.Labels = len(out.Labels), append(out.Labels, *entry.label)
		}
		out.Entries = append(out.Entries, Entry{Stack: len(out.Stacks) - 1, Label: labels[entry.label], Value: entry.value, Count: entry.count, Timed: entry.timed})
		if entry.when.Length() > 0 {
			out.Entries[i].When = &s.entries[i].when
		}
	}
	return out
}
