package index

import (
	"cmp"
	"regexp"
	"slices"
	"time"

	"github.com/google/pprof/profile"

	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/marker"
	"github.com/jvmtap/jvmtap/internal/model"
)

const (
	minBurstTicks        = 4
	minBurst      Millis = 150
	// A burst survives a short gap in a thread's samples: up to this many ticks, or less than the length of a burst.
	maxGapTicks     = 3
	maxFileBursts   = 5
	maxJoinedBursts = 100
)

var jdkMethod = regexp.MustCompile(`^(java|javax|jdk|sun)\.`)

// Burst is a period in which a thread was mostly on a CPU and always in one method, and which has at least half of that
// method's samples in the profile. At 19 Hz, the number of samples alone cannot tell such a stall from chance.
type Burst struct {
	Range
	model.JVMID
	Thread string `json:"thread"`
	Method string `json:"method"`
	Ticks  int    `json:"ticks"`
}

// Longest keeps the given number of bursts, the longest first.
func Longest(bursts []Burst, count int) []Burst {
	slices.SortFunc(bursts, func(a, b Burst) int {
		return cmp.Or(cmp.Compare(b.Length(), a.Length()), cmp.Compare(a.From, b.From), cmp.Compare(a.Thread, b.Thread))
	})
	return bursts[:min(len(bursts), count)]
}

type thread struct {
	name string
	id   int64
}

// step is one tick of a thread.
type step struct {
	at     Millis
	sample *profile.Sample
}

type burstFinder struct {
	index  Index
	period Millis
	// ticks counts those of each function, twice where it recurs.
	ticks  map[*profile.Function]int
	java   map[*profile.Function]bool
	bursts []Burst
}

func findBursts(p *profile.Profile, x Index) []Burst {
	if x.Unit != "nanoseconds" || x.Ticks.Waits != nil || len(x.Ticks.Samples) < minBurstTicks {
		return nil
	}
	f := burstFinder{index: x, period: max(Millis(time.Duration(x.Ticks.Weight).Milliseconds()), 1), ticks: map[*profile.Function]int{}, java: map[*profile.Function]bool{}}
	threads, byLocation := map[thread][]step{}, make([]int, len(p.Location)+1)
	for i, place := range x.Ticks.Samples {
		s := p.Sample[place]
		// The VM's own threads have only an OS id.
		id := cmp.Or(cmp.Or(s.NumLabel[model.ThreadIDKey]...), cmp.Or(s.NumLabel[model.ThreadOSIDKey]...))
		t := thread{cmp.Or(s.Label[model.ThreadNameKey]...), id}
		threads[t] = append(threads[t], step{x.From + x.Ticks.Offsets[i], s})
		for _, location := range s.Location {
			byLocation[location.ID]++ // Converted and merged profiles number them from 1.
		}
	}
	for _, location := range p.Location {
		for _, line := range location.Line {
			f.ticks[line.Function] += byLocation[location.ID]
			if kind := pprof.KindOf(location); kind != "" && kind != pprof.Stub && line.Function.Name != marker.Approximate.Name() {
				f.java[line.Function] = true
			}
		}
	}
	for t, steps := range threads {
		for len(steps) > 0 {
			n := 1
			for n < len(steps) && steps[n].at-steps[n-1].at <= max(maxGapTicks*f.period+f.period/2, minBurst) {
				n++
			}
			f.search(t, steps[:n])
			steps = steps[n:]
		}
	}
	return Longest(f.bursts, maxFileBursts)
}

// search finds the bursts in a run of closely spaced ticks.
func (f *burstFinder) search(t thread, steps []step) {
	if f.during(steps).Length() < minBurst || len(steps) < minBurstTicks {
		return
	}
	stacks := make([][]*profile.Function, len(steps))
	for i, s := range steps {
		stacks[i] = functionsFromRoot(s.sample)
	}
	f.descend(t, steps, stacks, 0)
}

// descend splits ticks that share the given number of frames by their next frame, until a part is a burst.
func (f *burstFinder) descend(t thread, steps []step, stacks [][]*profile.Function, depth int) {
	for from, to := 0, 0; from < len(steps); from = to {
		to++
		if depth >= len(stacks[from]) {
			continue
		}
		function := stacks[from][depth]
		for to < len(steps) && depth < len(stacks[to]) && stacks[to][depth] == function {
			to++
		}
		when, count := f.during(steps[from:to]), to-from
		switch {
		case count < minBurstTicks || when.Length() < minBurst:
		case !f.isRare(function, count) || f.mayGoOn(when) || Millis(2*count)*f.period < when.Length():
			f.descend(t, steps[from:to], stacks[from:to], depth+1)
		default:
			f.bursts = append(f.bursts, Burst{when, f.index.Ticks.JVMID, t.name, f.name(stacks[from:to], depth), count})
		}
	}
}

// isRare is false for all but Java methods: a long compilation or marking holds up no request.
func (f *burstFinder) isRare(function *profile.Function, ticks int) bool {
	all := f.ticks[function]
	return f.java[function] && all <= 2*ticks && Millis(all)*f.period <= f.index.Length()/2
}

// mayGoOn reports whether a long run touches the start or end of the profile. That is more likely a thread's usual work
// than a burst.
func (f *burstFinder) mayGoOn(when Range) bool {
	return when.Length() > f.index.Length()/4 && min(when.From-f.index.From, f.index.To-when.To) < minBurst
}

// name prefers, to the rare method at a depth, the innermost rare one of the application's that all ticks share.
func (f *burstFinder) name(stacks [][]*profile.Function, depth int) string {
	name := stacks[0][depth].Name
	for ; depth < len(stacks[0]); depth++ {
		function := stacks[0][depth]
		if slices.ContainsFunc(stacks, func(stack []*profile.Function) bool { return depth >= len(stack) || stack[depth] != function }) {
			break
		}
		if f.isRare(function, len(stacks)) && !jdkMethod.MatchString(function.Name) {
			name = function.Name
		}
	}
	return name
}

// during returns the range of some ticks, extended by half a period at each end.
func (f *burstFinder) during(steps []step) Range {
	return Range{steps[0].at - f.period/2, steps[len(steps)-1].at + (f.period+1)/2}
}

func functionsFromRoot(s *profile.Sample) []*profile.Function {
	functions := make([]*profile.Function, 0, pprof.Depth(s))
	for _, location := range slices.Backward(s.Location) {
		for _, line := range slices.Backward(location.Line) {
			functions = append(functions, line.Function)
		}
	}
	return functions
}
