package index

import (
	"cmp"
	"slices"
	"time"

	"github.com/google/pprof/profile"

	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/frames"
	"github.com/jvmtap/jvmtap/internal/marker"
	"github.com/jvmtap/jvmtap/internal/model"
)

const (
	minBurstTicks        = 4
	minBurst      Millis = 150
	// minDensity is the share of the timer's ticks that must find a thread in a method. A loop that falls into step with the
	// timer is found by every second or third.
	minDensity = 0.6
	// A run survives two missed ticks, or a gap of up to maxGap.
	maxGap Millis = 50
	// A method's runs are bursts if they are at most fewRuns and take at most fewRunsShare of the time, or if together they
	// take at most manyRunsShare. More are its usual work, or the beat of a loop against the timer.
	fewRuns                     = 3
	fewRunsShare, manyRunsShare = 0.4, 0.05
	maxFileBursts               = 5
	maxJoinedBursts             = 100
)

// Burst is a time in which a thread was on a CPU and always in one method, which is rare outside such times. At 19 Hz, the
// number of samples alone cannot tell such a stall from chance.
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

// Step is one CPU sample of a thread.
type Step struct {
	At Millis
	// Methods are its Java methods from the root. A long compilation or marking holds up no request, and has none.
	Methods []string
}

// ThreadSteps is one thread's samples, in the order of time.
type ThreadSteps struct {
	Name  string
	Steps []Step
	// Slept has the times at which the thread is known to have waited for something other than a CPU.
	Slept Ranges
}

// run is some adjacent steps of one thread that share their methods up to a depth.
type run struct {
	Range
	thread *ThreadSteps
	steps  []Step
	depth  int
}

func (r run) method() string { return r.steps[0].Methods[r.depth] }

type burstFinder struct {
	period Millis
	within Range
	// runs has each method's dense runs, and of a recursive method the outermost.
	runs map[string][]run
}

// FindBursts returns the bursts among one JVM's samples, which were taken in a range, one in each period of CPU time.
func FindBursts(threads []*ThreadSteps, period Millis, within Range) (bursts []Burst) {
	f := burstFinder{period: max(period, 1), within: within, runs: map[string][]run{}}
	for _, thread := range threads {
		for steps := thread.Steps; len(steps) > 0; {
			n := 1
			for n < len(steps) && steps[n].At-steps[n-1].At <= max(3*f.period+f.period/2, maxGap) {
				n++
			}
			f.descend(thread, steps[:n], 0)
			steps = steps[n:]
		}
	}
	rare := f.rareMethods(threads)
	var found []run
	for method := range rare {
		found = append(found, f.runs[method]...)
	}
	// The outermost rare method says how long a burst lasted.
	slices.SortFunc(found, func(a, b run) int { return cmp.Or(cmp.Compare(a.depth, b.depth), cmp.Compare(a.From, b.From)) })
	taken := map[*ThreadSteps]Ranges{}
	for _, r := range found {
		if 2*taken[r.thread].Overlap(r.Range) < r.Length() && !f.mayGoOn(r.Range) {
			taken[r.thread] = taken[r.thread].Add(r.Range)
			bursts = append(bursts, Burst{Range: r.Range, Thread: r.thread.Name, Method: r.name(rare), Ticks: len(r.steps)})
		}
	}
	return Longest(bursts, maxJoinedBursts)
}

// descend splits steps that share the given number of methods by their next one, and notes the parts that are dense.
func (f *burstFinder) descend(thread *ThreadSteps, steps []Step, depth int) {
	for from, to := 0, 0; from < len(steps); from = to {
		to++
		if depth >= len(steps[from].Methods) {
			continue
		}
		method := steps[from].Methods[depth]
		for to < len(steps) && depth < len(steps[to].Methods) && steps[to].Methods[depth] == method {
			to++
		}
		r := run{Range{steps[from].At - f.period/2, steps[to-1].At + (f.period+1)/2}, thread, steps[from:to], depth}
		if len(r.steps) < minBurstTicks || r.Length() < minBurst {
			continue
		}
		busy := min(Millis(len(r.steps))*f.period, r.Length()-thread.Slept.Overlap(Range{steps[from].At, steps[to-1].At}))
		if float64(busy) >= minDensity*float64(r.Length()) && slices.Index(steps[from].Methods, method) == depth {
			f.runs[method] = append(f.runs[method], r)
		}
		f.descend(thread, r.steps, depth+1)
	}
}

// rareMethods returns those whose runs have at least half of their samples, and take little of the time.
func (f *burstFinder) rareMethods(threads []*ThreadSteps) map[string]bool {
	rare := map[string]bool{}
	for method, runs := range f.runs {
		var inRuns, all int
		for _, r := range runs {
			inRuns += len(r.steps)
		}
		share := float64(Millis(inRuns)*f.period) / float64(f.within.Length())
		if share > fewRunsShare || len(runs) > fewRuns && share > manyRunsShare {
			continue
		}
		for _, thread := range threads {
			for _, step := range thread.Steps {
				if all <= 2*inRuns && slices.Contains(step.Methods, method) {
					all++
				}
			}
		}
		if all <= 2*inRuns {
			rare[method] = true
		}
	}
	return rare
}

// mayGoOn reports whether a long run touches the start or end of the range. That is more likely a thread's usual work than a burst.
func (f *burstFinder) mayGoOn(when Range) bool {
	return when.Length() > f.within.Length()/4 && min(when.From-f.within.From, f.within.To-when.To) < minBurst
}

// name returns the innermost rare method outside the JDK that all of a run's steps share, or else the run's own.
func (r run) name(rare map[string]bool) string {
	name := r.method()
	for depth, method := range r.steps[0].Methods {
		if slices.ContainsFunc(r.steps, func(s Step) bool { return depth >= len(s.Methods) || s.Methods[depth] != method }) {
			break
		}
		if depth > r.depth && rare[method] && frames.OriginOf(method) != frames.JDK {
			name = method
		}
	}
	return name
}

// findBursts returns those of one interval. They are suspects, which package bursts confirms with the intervals around them.
func findBursts(p *profile.Profile, x Index) []Burst {
	if x.Unit != "nanoseconds" || x.Ticks.Waits != nil || len(x.Ticks.Samples) < minBurstTicks {
		return nil
	}
	type threadKey struct {
		name string
		id   int64
	}
	var threads []*ThreadSteps
	byKey, methods := map[threadKey]*ThreadSteps{}, make([][]string, len(p.Sample))
	for i, place := range x.Ticks.Samples {
		s := p.Sample[place]
		// The VM's own threads have only an OS id.
		key := threadKey{cmp.Or(s.Label[model.ThreadNameKey]...), cmp.Or(cmp.Or(s.NumLabel[model.ThreadIDKey]...), cmp.Or(s.NumLabel[model.ThreadOSIDKey]...))}
		if byKey[key] == nil {
			byKey[key] = &ThreadSteps{Name: key.name}
			threads = append(threads, byKey[key])
		}
		if methods[place] == nil {
			methods[place] = methodsFromRoot(s)
		}
		byKey[key].Steps = append(byKey[key].Steps, Step{x.From + x.Ticks.Offsets[i], methods[place]})
	}
	bursts := Longest(FindBursts(threads, Millis(time.Duration(x.Ticks.Weight).Milliseconds()), x.Range), maxFileBursts)
	for i := range bursts {
		bursts[i].JVMID = x.Ticks.JVMID
	}
	return bursts
}

func methodsFromRoot(s *profile.Sample) []string {
	methods, approximate := make([]string, 0, pprof.Depth(s)), marker.Approximate.Name()
	for _, location := range slices.Backward(s.Location) {
		if kind := pprof.KindOf(location); kind == "" || kind == pprof.Stub {
			continue
		}
		for _, line := range slices.Backward(location.Line) {
			if line.Function.Name != approximate {
				methods = append(methods, line.Function.Name)
			}
		}
	}
	return methods
}
