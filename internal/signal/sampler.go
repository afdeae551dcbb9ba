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
	// lookPeriod is the mean time between two looks, while they are cheap.
	lookPeriod = 200 * time.Millisecond
	// A look is paid for with so many times its CPU time, which keeps the looks to 0.2% of a core.
	lookPrice = 500
	// A credit of CPU time covers a burst of dear looks. The first at virtual threads has their layout to read.
	platformCredit, virtualCredit = 20 * time.Millisecond, 250 * time.Millisecond
	// A JVM is watched for its first virtual thread until it is this old. After that, each report checks.
	youth = 3 * time.Second
)

// Sampler looks at a JVM's threads at random moments, on a goroutine of its own.
type Sampler struct {
	stopped, reported chan struct{}
	done              sync.WaitGroup
}

// SampleThreads calls look until Stop. A look stands for the time since the last one that succeeded.
func SampleThreads(jvm *observed.JVM, what string, look func(period time.Duration) error) *Sampler {
	s := &Sampler{stopped: make(chan struct{})}
	s.done.Go(func() { s.repeat(pace{credit: platformCredit}, Lapses{Logger: jvm.Logger, What: what}, look) })
	return s
}

// SampleVirtualThreads is SampleThreads, from when the JVM has run a virtual thread. The JVM must have its Layout.
func SampleVirtualThreads(jvm *observed.JVM, what string, look func(period time.Duration) error) *Sampler {
	s := &Sampler{stopped: make(chan struct{}), reported: make(chan struct{}, 1)}
	if jvm.Layout.Continuation.ReturnSlot == 0 {
		return s
	}
	s.done.Go(func() {
		if s.awaitFirstThread(jvm) {
			s.repeat(pace{credit: virtualCredit}, Lapses{Logger: jvm.Logger, What: what, Tolerated: 25}, look)
		}
	})
	return s
}

// Reported is for each report, so that a JVM without virtual threads needs no timer.
func (s *Sampler) Reported() {
	select {
	case s.reported <- struct{}{}:
	default:
	}
}

// Stop waits for the last look.
func (s *Sampler) Stop() {
	close(s.stopped)
	s.done.Wait()
}

func (s *Sampler) awaitFirstThread(jvm *observed.JVM) bool {
	for !jvm.Layout.Continuation.HasRun(jvm.VM.VM) {
		var soon <-chan time.Time
		if time.Since(jvm.Resource.StartTime) < youth {
			soon = time.After(lookPeriod)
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

func (s *Sampler) repeat(p pace, lapses Lapses, look func(time.Duration) error) {
	// A longer gap in the looks is not made up for, since one moment says too little about it.
	const longestPeriods = 10
	last := time.Now()
	for pause := lookPeriod; s.wait(pause/2 + rand.N(pause)); {
		now := time.Now()
		cost := cputime.Of(func() {
			err := observed.Guard(func() error { return look(min(now.Sub(last), longestPeriods*pause)) })
			if lapses.Note(err); err == nil {
				last = now
			}
		})
		pause = p.after(now, cost)
	}
}

// Lapses logs, once, a failure to read threads that lasts. A GC makes any one reading fail now and then.
type Lapses struct {
	Logger *zap.Logger
	What   string
	// Tolerated is how many may fail in a row.
	Tolerated int

	inRow int
	told  bool
}

// Note takes the result of a reading.
func (l *Lapses) Note(err error) {
	if l.inRow++; err == nil {
		l.inRow = 0
	}
	if l.inRow > l.Tolerated && !l.told {
		l.told = true
		l.Logger.Warn("Threads cannot be read", zap.String("for", l.What), zap.Error(err))
	}
}

// pace spaces the looks by what they cost.
type pace struct {
	credit time.Duration
	debt   bounded.Debt
}

func (p *pace) after(now time.Time, cost time.Duration) time.Duration {
	p.debt.Add(now, cost*lookPrice)
	return max(lookPeriod, p.debt.Owed(now)-p.credit*lookPrice)
}
