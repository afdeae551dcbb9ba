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
	// samplePeriod is the mean time between two samples, as long as they are cheap.
	samplePeriod = 200 * time.Millisecond
	// After a sample, wait this many times the CPU time it used. That limits sampling to 0.2% of a core.
	backoffFactor = 500
	// This much CPU time is exempt from the limit, which allows short bursts of expensive samples. Virtual threads get
	// more, because the first sample has to read their layout.
	platformCredit, virtualCredit = 20 * time.Millisecond, 250 * time.Millisecond
	// A JVM younger than this is polled for its first virtual thread. An older one is checked only at each report.
	startupTime = 3 * time.Second
)

// Sampler samples a JVM's threads at random moments, on its own goroutine.
type Sampler struct {
	stopped, reported chan struct{}
	done              sync.WaitGroup
}

// SampleThreads calls sample repeatedly until Stop. It passes the time that the sample represents, which is the time
// since the last successful one.
func SampleThreads(jvm *observed.JVM, what string, sample func(period time.Duration) error) *Sampler {
	s := &Sampler{stopped: make(chan struct{})}
	s.done.Go(func() { s.repeat(pace{credit: platformCredit}, ReadFailures{Logger: jvm.Logger, What: what}, sample) })
	return s
}

// SampleVirtualThreads is like SampleThreads, but starts only once the JVM has run a virtual thread. The JVM must have
// its Layout.
func SampleVirtualThreads(jvm *observed.JVM, what string, sample func(period time.Duration) error) *Sampler {
	s := &Sampler{stopped: make(chan struct{}), reported: make(chan struct{}, 1)}
	if jvm.Layout.Continuation.ReturnSlot == 0 {
		return s
	}
	s.done.Go(func() {
		if s.awaitFirstThread(jvm) {
			s.repeat(pace{credit: virtualCredit}, ReadFailures{Logger: jvm.Logger, What: what, Tolerated: 25}, sample)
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

func (s *Sampler) repeat(p pace, failures ReadFailures, sample func(time.Duration) error) {
	// One sample represents at most this many periods, since one moment says too little about a longer gap.
	const longestPeriods = 10
	last := time.Now()
	for pause := samplePeriod; s.wait(pause/2 + rand.N(pause)); {
		now := time.Now()
		cost := cputime.Of(func() {
			err := observed.Guard(func() error { return sample(min(now.Sub(last), longestPeriods*pause)) })
			failures.Note(err)
			if err == nil {
				last = now
			}
		})
		pause = p.after(now, cost)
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
	credit time.Duration
	debt   bounded.Debt
}

func (p *pace) after(now time.Time, cost time.Duration) time.Duration {
	p.debt.Add(now, cost*backoffFactor)
	return max(samplePeriod, p.debt.Owed(now)-p.credit*backoffFactor)
}
