package observed

import (
	"math/rand/v2"
	"time"
)

const (
	// cycle is the target time from the start of one sampling window to the next.
	cycle = time.Second
	// shortestWindow is about as long as attaching and detaching take. Hits cost just as much during those.
	shortestWindow = 5 * time.Millisecond
	// Sampling ends after quietWindows consecutive windows whose hit rate would fit the budget if it were continuous.
	quietWindows = 3
)

// sampler attaches a group of probes for windows of time at random moments. After each window it waits until the budget
// has paid for all the hits, so the cost stays within the budget however slowly the kernel detaches.
type sampler struct {
	jvm           *JVM
	probes        []*Probe
	costs         hitCosts
	stopped, done chan struct{}
}

func (j *JVM) startSampler(probes []*Probe) *sampler {
	s := &sampler{jvm: j, probes: probes, costs: hitCostsOf(probes), stopped: make(chan struct{}), done: make(chan struct{})}
	j.budget.sampled.Add(1)
	s.enter(Gap)
	go func() {
		defer close(s.done)
		defer j.budget.sampled.Add(-1)
		j.noteFailure(Guard(s.run))
	}()
	return s
}

// run samples until the sampler is stopped, or until the probes are cheap enough to stay attached.
func (s *sampler) run() error {
	length, quiet := shortestWindow, 0
	from := s.usage()
	// The probes are still attached, so the first window need not wait.
	s.window(length)
	for {
		s.jvm.noteFailure(inParallel(s.probes, (*Probe).detach))
		cost := s.costs.charge(s.probes)
		if !s.sleep(gapAfter(cost, length, s.allowedRate(from), time.Since(from.at))) {
			return nil
		}
		allowed := s.allowedRate(from)
		from = s.usage()
		err := inParallel(s.probes, (*Probe).attach)
		if err != nil {
			s.jvm.noteFailure(err)
			continue
		}
		rate := s.window(length)
		length = windowFor(rate, allowed)
		quiet++
		if rate > allowed {
			quiet = 0
		}
		if quiet >= quietWindows && s.window(cycle) <= allowed {
			s.costs.charge(s.probes)
			s.enter(Continuous)
			return nil
		}
	}
}

// window counts hits for the given time, and returns their cost as a share of a core.
func (s *sampler) window(length time.Duration) float64 {
	s.enter(Window)
	s.sleep(length)
	s.enter(Gap)
	var rate float64
	for _, p := range s.probes {
		rate += p.windowRate(s.costs)
	}
	return rate
}

// windowFor returns the longest window that fits the budget, given the cost while attached and the allowed average
// cost, both as shares of a core.
func windowFor(rate, allowed float64) time.Duration {
	return max(time.Duration(float64(cycle)*allowed/max(rate, allowed)), shortestWindow)
}

// gapAfter returns how long to stay detached, given the last window's cost and the time since it began. The gap is
// randomised, so that the windows do not synchronise with the program.
func gapAfter(cost, window time.Duration, allowed float64, elapsed time.Duration) time.Duration {
	const shortestGap = cycle / 10
	mean := max(time.Duration(float64(cost)/allowed)-elapsed, min(shortestGap, cycle-window+shortestWindow))
	return mean/2 + rand.N(mean)
}

func (s *sampler) usage() usage { return usage{time.Now(), CPUTime(s.jvm.Resource.PID)} }

// allowedRate returns the share of a core that this group may cost, based on the JVM's CPU use since a reading.
func (s *sampler) allowedRate(from usage) float64 {
	to := s.usage()
	all := max(allowance(s.jvm.host.options.ProbeBudget, from, to).Seconds()/to.at.Sub(from.at).Seconds(), minCoreShare)
	return all * sampledShare / float64(s.jvm.budget.sampled.Load())
}

func (s *sampler) enter(phase Phase) {
	for _, p := range s.probes {
		p.enter(phase)
	}
}

// sleep waits, and returns false if the sampler was stopped meanwhile.
func (s *sampler) sleep(d time.Duration) bool {
	select {
	case <-s.stopped:
		return false
	case <-time.After(d):
		return true
	}
}

func (s *sampler) ended() bool {
	select {
	case <-s.done:
		return true
	default:
		return false
	}
}

func (s *sampler) stop() {
	close(s.stopped)
	<-s.done
}
