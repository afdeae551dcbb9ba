package triage

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
)

const (
	// A method's samples are one run until there is none for runGap.
	runGap = 200 * time.Millisecond
	// A run is a burst if it has minBurst of CPU time, lasts at most maxBurstShare of the watch, and uses the CPU at
	// burstContrast times the method's usual rate.
	minBurst      = 100 * time.Millisecond
	maxBurstShare = 0.25
	burstContrast = 10
	// largeBurst is the CPU time from which a burst ranks just below the alarms.
	largeBurst = time.Second
)

// bursts tracks the CPU time of each application method over time, including its callees.
type bursts struct {
	period  time.Duration
	methods map[string]*activity
}

type activity struct {
	samples          int64
	current, largest run
}

type run struct {
	start, end time.Time
	samples    int64
	// These are from its last sample. depth counts the method's callers.
	frame  frame
	depth  int
	thread string
}

func samplesOf(a *activity) int64 { return a.samples }

func (b *bursts) add(profile model.Profile) {
	type tick struct {
		time   time.Time
		thread string
		calls  []call
	}
	var ticks []tick
	for _, sample := range profile.Samples {
		calls := ownCalls(sample.Stack)
		for _, moment := range sample.Times {
			ticks = append(ticks, tick{moment, sample.Thread.Name, calls})
		}
	}
	slices.SortFunc(ticks, func(a, b tick) int { return a.time.Compare(b.time) })
	b.period = profile.Period
	// A busy server has far more methods on its stacks than at their tops.
	const maxMethods = 8 * maxKeys
	for _, t := range ticks {
		for _, c := range t.calls {
			entry(&b.methods, c.Function.Name, maxMethods, samplesOf).add(t.time, c, t.thread)
		}
	}
}

type call struct {
	frame
	depth int
}

// ownCalls returns the application's frames in a stack, listing a recursive method once.
func ownCalls(stack model.Stack) (calls []call) {
	frames, seen := framesOf(stack), map[string]bool{}
	for i, f := range frames {
		if name := f.Function.Name; !seen[name] && isOwn(name) {
			seen[name], calls = true, append(calls, call{f, len(frames) - 1 - i})
		}
	}
	return calls
}

func (a *activity) add(moment time.Time, c call, thread string) {
	if a.samples == 0 || moment.Sub(a.current.end) > runGap {
		a.current = run{start: moment}
	}
	a.samples, a.current = a.samples+1, run{a.current.start, moment, a.current.samples + 1, c.frame, c.depth, thread}
	if a.current.samples > a.largest.samples {
		a.largest = a.current
	}
}

func (b *bursts) used(samples int64) time.Duration { return time.Duration(samples) * b.period }
func (b *bursts) lasted(r run) time.Duration       { return r.end.Sub(r.start) + b.period }

func (b *bursts) isBurst(a *activity, watch time.Duration) bool {
	inside, lasted := a.largest.samples, b.lasted(a.largest).Seconds()
	return b.used(inside) >= minBurst && lasted <= maxBurstShare*watch.Seconds() &&
		float64(inside)/lasted >= burstContrast*float64(a.samples-inside)/(watch.Seconds()-lasted)
}

func judgeBurst(w *Watch) (*Finding, error) {
	b := &w.bursts
	var found []*activity
	for _, a := range b.methods {
		if b.isBurst(a, w.length()) {
			found = append(found, a)
		}
	}
	if len(found) == 0 {
		return nil, w.cpu.unsampled()
	}
	// If a method and its callers have the same samples, the innermost is the most informative.
	a := slices.MaxFunc(found, func(x, y *activity) int {
		p, q := x.largest, y.largest
		return cmp.Or(cmp.Compare(p.samples, q.samples), cmp.Compare(p.depth, q.depth), cmp.Compare(q.frame.Function.Name, p.frame.Function.Name))
	})
	r := a.largest
	return &Finding{
		Title: fmt.Sprintf("a burst of %s in %s, at %s", span(b.lasted(r)), marked(r.frame.Function.Name, r.frame.guessed), clock(r.start)),
		Evidence: []string{fmt.Sprintf("%s of CPU time in and below %s, on %s; %s in the rest of the watch",
			span(b.used(r.samples)), marked(r.frame.String(), r.frame.guessed), quoted(r.thread), span(b.used(a.samples-r.samples)))},
		Estimates: []string{"the times are from " + counted(r.samples, "sample")},
		Next:      w.recordCommand(model.CPU),
		// It comes on top of the steady load, and so ranks above that.
		level: w.cpuLevel() + b.used(r.samples).Seconds()/largeBurst.Seconds(),
	}, nil
}
