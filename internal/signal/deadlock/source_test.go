package deadlock

import (
	"context"
	"io"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
	"github.com/jvmtap/jvmtap/internal/jvm/dumper"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/jvm/threaddump"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
)

func TestEachHangIsLoggedOnce(t *testing.T) {
	var j journal
	now, works := time.Now(), true
	dumpsIn := func(minutes int, hangs ...threaddump.HangKey) (dumps int) {
		for range 6 * minutes {
			now = now.Add(10 * time.Second)
			present := map[threaddump.HangKey]bool{}
			for _, hang := range hangs {
				present[hang] = true
			}
			j.note(present, now, func() (bool, bool) { dumps++; return true, works })
		}
		return dumps
	}
	assert.Zero(t, dumpsIn(5))
	assert.Equal(t, 1, dumpsIn(60, "a"))
	assert.Equal(t, 1, dumpsIn(60, "a", "b"), "another hang")
	assert.Zero(t, dumpsIn(60, "b"), "one has ended")
	assert.Equal(t, 1, dumpsIn(60, "a", "b"), "it is back")
	works = false
	assert.Equal(t, 5, dumpsIn(5, "c"), "a dump that fails is tried each minute")
}

func TestOnlyChangesInTheCyclesAreConfirmed(t *testing.T) {
	pair := func(first javathread.Thread) []*threaddump.Thread {
		return []*threaddump.Thread{{Address: first}, {Address: first + 1}}
	}
	stays, unseen, fresh, fleeting := pair(10), pair(20), pair(30), pair(40)
	known := map[threaddump.HangKey][]*threaddump.Thread{threaddump.KeyOf(stays): stays, threaddump.KeyOf(unseen): unseen}
	current := updateCycles(known, [][]*threaddump.Thread{pair(10), fresh, fleeting}, func(doubtful [][]*threaddump.Thread) [][]*threaddump.Thread {
		assert.ElementsMatch(t, [][]*threaddump.Thread{unseen, fresh, fleeting}, doubtful)
		return [][]*threaddump.Thread{unseen, fresh}
	})
	assert.Equal(t, map[threaddump.HangKey][]*threaddump.Thread{threaddump.KeyOf(stays): stays, threaddump.KeyOf(unseen): unseen, threaddump.KeyOf(fresh): fresh}, current)
}

// fakeJVM answers for the detector, the safepoint state and the dump.
type fakeJVM struct {
	hangs      dumper.Hangs
	unreadable error
	queued     int64
	safepoint  vmstructs.SafepointState
	dump       func(context.Context) (*threaddump.Dump, error)

	checks, listings, dumps int
}

func (j *fakeJVM) Queued() (int64, error) { return j.queued, nil }

func (j *fakeJVM) Check(withVirtual bool) (dumper.Hangs, error) {
	j.checks++
	if withVirtual {
		j.listings++
	}
	return j.hangs, j.unreadable
}

func (j *fakeJVM) Confirm(_ context.Context, suspects [][]*threaddump.Thread) [][]*threaddump.Thread {
	return slices.DeleteFunc(suspects, func([]*threaddump.Thread) bool { return len(j.hangs.Cycles) == 0 })
}

func (j *fakeJVM) source(ctx context.Context) *source {
	return &source{
		detector: j, readSafepoint: func() vmstructs.SafepointState { return j.safepoint },
		takeDump: func(ctx context.Context) (*threaddump.Dump, error) {
			j.dumps++
			return j.dump(ctx)
		},
		jvm: &observed.JVM{Logger: zap.NewNop()}, options: &signal.Options{Logs: true, Metrics: true, ReportContext: ctx}, threshold: time.Minute,
	}
}

// reportLater lets the longest back-off pass, and asks for a report.
func reportLater(s *source) (deadlocked int64, logs []model.Log) {
	time.Sleep(maxBackOff)
	report := model.Report{Metrics: &model.Metrics{}}
	s.Report(&report, false)
	return *report.Metrics.Deadlocked, report.Logs
}

func deadlockedJVM() *fakeJVM {
	a, b := &threaddump.Thread{Thread: model.Thread{Name: "a"}, Address: 8}, &threaddump.Thread{Thread: model.Thread{Name: "b"}, Address: 16}
	a.Wait = &threaddump.Wait{Kind: threaddump.Entering, Lock: &threaddump.Lock{Class: "Left", Owner: b, Ownable: true}}
	b.Wait = &threaddump.Wait{Kind: threaddump.Entering, Lock: &threaddump.Lock{Class: "Right", Owner: a, Ownable: true}}
	cycles := [][]*threaddump.Thread{{a, b}}
	return &fakeJVM{hangs: dumper.Hangs{Cycles: cycles}, dump: func(context.Context) (*threaddump.Dump, error) {
		return &threaddump.Dump{Threads: cycles[0], Deadlocks: cycles}, nil
	}}
}

func TestADeadlockCountsUntilItIsSeenToEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		jvm := deadlockedJVM()
		s := jvm.source(t.Context())
		count, logs := reportLater(s)
		assert.EqualValues(t, 2, count)
		require.Len(t, logs, 1)
		assert.Equal(t, `The JVM hangs: deadlock of "a", "b"`, logs[0].Message)

		jvm.hangs, jvm.unreadable = dumper.Hangs{}, io.ErrUnexpectedEOF
		count, logs = reportLater(s)
		assert.EqualValues(t, 2, count, "threads that cannot be read are not known to be healthy")
		assert.Empty(t, logs)

		jvm.unreadable = nil
		count, _ = reportLater(s)
		assert.Zero(t, count)
		assert.Equal(t, 1, jvm.dumps)
	})
}

func TestACheckIsPutOffWhileNoThreadIsBlocked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		jvm := deadlockedJVM()
		s := jvm.source(t.Context())
		s.jvm.Unblocked, s.nextCheck = true, time.Now()
		s.Report(&model.Report{}, false)
		assert.Zero(t, jvm.checks)

		count, _ := reportLater(s)
		assert.EqualValues(t, 2, count, "even if the scheduler's samples have missed it")

		jvm.hangs = dumper.Hangs{}
		time.Sleep(time.Minute)
		s.Report(&model.Report{}, false)
		assert.Empty(t, s.cycles, "a known deadlock is followed until it ends")
	})
}

func TestAStallCountsOnlyPastTheThreshold(t *testing.T) {
	carriers := dumper.Hangs{PinnedCarriers: []*threaddump.Thread{{Address: 8}, {Address: 16}, {Address: 24}}}
	for name, c := range map[string]struct {
		jvm  fakeJVM
		want int64
	}{
		"pinned carriers with a queue": {fakeJVM{hangs: carriers, queued: 1}, 3},
		"pinned carriers without one":  {fakeJVM{hangs: carriers}, 0},
		"a safepoint that is held up":  {fakeJVM{safepoint: vmstructs.SafepointState{Phase: vmstructs.SafepointSynchronizing}}, 1},
		"a safepoint that was reached": {fakeJVM{safepoint: vmstructs.SafepointState{Phase: vmstructs.SafepointReached}}, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := c.jvm.source(t.Context())
			s.options.Logs = false
			count, _ := reportLater(s)
			assert.Zero(t, count, name)
			count, _ = reportLater(s)
			assert.Equal(t, c.want, count, name)
		})
	}
}

func TestACostlyListOfVirtualThreadsIsReadLessOften(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		jvm := &fakeJVM{hangs: dumper.Hangs{ListingCost: 100 * time.Millisecond}}
		s := jvm.source(t.Context())
		for range 60 {
			s.Report(&model.Report{}, false)
			time.Sleep(10 * time.Second)
		}
		assert.Equal(t, 60, jvm.checks)
		assert.Equal(t, 3, jvm.listings, "once in 200 seconds")
	})
}

func TestShutdownEndsADumpAndKeepsTheMetric(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, shutDown := context.WithCancel(t.Context())
		jvm := deadlockedJVM()
		jvm.dump = func(ctx context.Context) (*threaddump.Dump, error) {
			shutDown()
			<-ctx.Done()
			return nil, ctx.Err()
		}
		s, began := jvm.source(ctx), time.Now()
		count, _ := reportLater(s)
		assert.EqualValues(t, 2, count)
		assert.Equal(t, maxBackOff, time.Since(began), "the dump must not wait for its timeout")
		count, _ = reportLater(s)
		assert.EqualValues(t, 2, count)
		assert.Equal(t, 1, jvm.checks)
	})
}

func TestALongLogIsCutAtALine(t *testing.T) {
	const maxLogBytes = 64 << 10
	dump, _ := deadlockedJVM().dump(t.Context())
	frame := &model.Location{Lines: []model.Line{{Function: &model.Function{Name: "App.recurse", Java: true}}}}
	dump.Threads[0].Stack = slices.Repeat(model.Stack{frame}, maxLogBytes)
	dump.Stragglers = dump.Threads[1:]
	record, hung := Describe(dump)
	require.True(t, hung)
	assert.Equal(t, model.Text("jvm.deadlock.kind", "cycle,safepoint"), record.Attributes[0])
	stacks := record.Attributes[2].Text
	assert.LessOrEqual(t, len(stacks), maxLogBytes+len("[truncated]"))
	assert.Regexp(t, `\n\tat App.recurse[^\n]*\n\[truncated\]$`, stacks[len(stacks)-100:])

	_, hung = Describe(&threaddump.Dump{})
	assert.False(t, hung)
}
