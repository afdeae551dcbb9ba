package signal

import (
	"math/rand/v2"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/jvmtap/jvmtap/internal/bounded"
	"github.com/jvmtap/jvmtap/internal/cputime"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
)

const (
	// samplePeriod is the mean time between two samples, as long as they are cheap. followPeriod is the same for a
	// Follower.
	samplePeriod, followPeriod = 200 * time.Millisecond, 50 * time.Millisecond
	// After a sample, wait this many times the CPU time it used. That limits samples to 0.5% of a core, and a Follower to as
	// much again.
	backoffFactor = 200
	// This much CPU time is exempt from the limit. That allows bursts of expensive samples, and the first one to read the
	// layout.
	credit = 250 * time.Millisecond
	// A JVM younger than this is polled for its first virtual thread. An older one is checked only at each report.
	startupTime = 3 * time.Second
)

// Sampler samples a JVM's virtual threads at random moments, on its own goroutine.
type Sampler struct {
	stopped, reported chan struct{}
	done              sync.WaitGroup
}

// Follower takes a closer look at some threads between two samples, on the Sampler's goroutine. It does not change when
// samples are taken, which would bias them.
type Follower interface {
	// Following reports whether there are such threads.
	Following() bool
	Follow() error
}

// SampleVirtualThreads calls sample repeatedly until Stop, once the JVM has run a virtual thread. It passes the time that
// the sample represents, which is the time since the last successful one. The JVM must have its Layout. follower may be
// nil.
func SampleVirtualThreads(jvm *observed.JVM, what string, sample func(period time.Duration) error, follower Follower) *Sampler {
	s := &Sampler{stopped: make(chan struct{}), reported: make(chan struct{}, 1)}
	if jvm.Layout.Continuation.ReturnSlot == 0 {
		return s
	}
	s.done.Go(func() {
		if s.awaitFirstThread(jvm) {
			s.repeat(ReadFailures{Logger: jvm.Logger, What: what, Tolerated: 25}, sample, follower)
		}
	})
	return s
}

// Reported makes the sampler check again for the JVM's first virtual thread. Call it at each report, so that a JVM
// without virtual threads needs no timer.
func (s *Sampler) Reported() {
	select {
	case s.reported <- struct{}{}:
	default:
	}
}

// Stop ends the sampling, and waits for a sample in progress.
func (s *Sampler) Stop() {
	close(s.stopped)
	s.done.Wait()
}

func (s *Sampler) awaitFirstThread(jvm *observed.JVM) bool {
	for !jvm.Layout.Continuation.HasRun(jvm.VM.VM) {
		var soon <-chan time.Time
		if time.Since(jvm.Resource.StartTime) < startupTime {
			soon = time.After(samplePeriod)
		}
		select {
		case <-s.stopped:
			return false
		case <-s.reported:
		case <-soon:
		}
	}
	return true
}

func (s *Sampler) wait(pause time.Duration) bool {
	select {
	case <-s.stopped:
		return false
	case <-time.After(pause):
		return true
	}
}

func (s *Sampler) repeat(failures ReadFailures, sample func(time.Duration) error, follower Follower) {
	sampling, following := pace{shortest: samplePeriod}, pace{shortest: followPeriod}
	last := time.Now()
	for {
		pause := sampling.pause(time.Now())
		next := time.Now().Add(pause/2 + rand.N(pause))
		if follower != nil {
			s.followUntil(next, follower, &following)
		}
		if !s.wait(time.Until(next)) {
			return
		}
		now := time.Now()
		err := sampling.run(func() error { return sample(now.Sub(last)) })
		failures.Note(err)
		if err == nil {
			last = now
		}
	}
}

func (s *Sampler) followUntil(end time.Time, follower Follower, p *pace) {
	for follower.Following() {
		pause := p.pause(time.Now())
		if time.Until(end) < pause+followPeriod/2 || !s.wait(pause) {
			return
		}
		_ = p.run(follower.Follow) // A lasting failure shows in the samples too.
	}
}

// ReadFailures logs one warning if reading a JVM's threads keeps failing. Single failures are normal: a GC can move the
// objects during a read.
type ReadFailures struct {
	Logger *zap.Logger
	What   string
	// Tolerated is how many reads may fail in a row without a warning.
	Tolerated int

	inRow int
	told  bool
}

// Note records the result of a read.
func (l *ReadFailures) Note(err error) {
	l.inRow++
	if err == nil {
		l.inRow = 0
	}
	if l.inRow > l.Tolerated && !l.told {
		l.told = true
		l.Logger.Warn("Threads cannot be read", zap.String("for", l.What), zap.Error(err))
	}
}

// pace lengthens the time between samples as they get more expensive.
type pace struct {
	shortest time.Duration
	debt     bounded.Debt
}

func (p *pace) run(work func() error) (err error) {
	now := time.Now()
	p.charge(now, cputime.Of(func() { err = observed.Guard(work) }))
	return err
}

func (p *pace) charge(now time.Time, cost time.Duration) { p.debt.Add(now, cost*backoffFactor) }

func (p *pace) pause(now time.Time) time.Duration {
	return max(p.shortest, p.debt.Owed(now)-credit*backoffFactor)
}
