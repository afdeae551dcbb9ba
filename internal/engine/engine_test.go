package engine

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

func TestEachJVMGetsItsOwnSamplesAndAllGoInOneCall(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		a, b := r.add(&fakeJVM{}), r.add(&fakeJVM{reporting: func() { time.Sleep(time.Millisecond) }})
		r.fake.sample(a)
		r.fake.sample(a)
		r.fake.sample(b)
		r.fake.sample(&fakeJVM{id: 99})
		time.Sleep(2*interval + time.Second)
		const first, second = interval + time.Millisecond, 2*interval + time.Millisecond
		assert.Equal(t, []delivery{{at: first, samples: 2}, {at: second}}, r.of(a))
		assert.Equal(t, []delivery{{at: first, samples: 1}, {at: second}}, r.of(b))
		assert.Equal(t, 2, r.sinkCalls())
	})
}

func TestAnUrgentRecordIsHandledAtOnce(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		j := r.add(&fakeJVM{})
		r.fake.sample(j)
		r.fake.urgent <- struct{}{}
		synctest.Wait()
		assert.EqualValues(t, 1, j.records.Load())
	})
}

func TestAHungJVMHoldsUpNoOther(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		hung, resume := r.addHung(t)
		healthy := r.add(&fakeJVM{})
		const intervals, resumed = 5, 5*interval + time.Second
		time.Sleep(time.Second)
		for range intervals {
			r.fake.sample(hung)
			time.Sleep(interval)
		}
		require.Len(t, r.of(healthy), intervals)
		for i, d := range r.of(healthy) {
			assert.Equal(t, 250*time.Millisecond, d.at-time.Duration(i+1)*interval)
		}
		assert.Empty(t, r.of(hung))

		// The interval that hung is late, and those behind it come as one.
		resume()
		assert.Equal(t, []delivery{{at: resumed, samples: 1}, {at: resumed, samples: intervals - 1}}, r.of(hung))
		assert.Empty(t, r.Stats().Dropped)
	})
}

func TestWhatWaitsForAHungJVMIsBounded(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		hung, _ := r.addHung(t)
		time.Sleep(interval + time.Second)
		for range 3 {
			r.fake.count(hung, maxWaitingCounts/2+1)
			time.Sleep(interval)
		}
		assert.Equal(t, map[string]int64{"jvm_too_slow": maxWaitingCounts/2 + 3}, r.Stats().Dropped)
	})
}

func TestWhatIsPastTheBoundKeepsItsWeight(t *testing.T) {
	w := newWorker(&Engine{}, &fakeJVM{})
	for range 3 {
		w.ask(&request{counts: slices.Repeat([]unwinder.Count{{Key: unwinder.Key{Stack: 7, Purpose: unwinder.Alloc}, Count: 1, Value: 5}}, maxWaitingCounts)})
	}
	lost := unwinder.Count{Key: unwinder.Key{Purpose: unwinder.Alloc}, Count: 2 * maxWaitingCounts, Value: 10 * maxWaitingCounts}
	assert.Equal(t, []unwinder.Count{lost}, (<-w.requests).counts[maxWaitingCounts:])
}

func TestTimedSamplesAndWaitsPastAFullInboxKeepTheirWeight(t *testing.T) {
	w := newWorker(&Engine{options: Options{CPUFrequency: 100}}, &fakeJVM{})
	require.True(t, w.inbox.put(unwinder.Record{Frames: make([]unwinder.Frame, maxInboxFrames)}))
	for _, record := range []unwinder.Record{{Time: time.Now()}, {}, {Time: time.Now()}, {Wait: &unwinder.Wait{SleptWeight: 30, QueuedWeight: 4}}} {
		require.False(t, w.inbox.put(record))
	}
	var first, second request
	w.answer(&first)
	w.answer(&second)
	assert.Equal(t, []unwinder.Count{
		{Key: unwinder.Key{Purpose: unwinder.CPU}, Count: 2, Value: int64(20 * time.Millisecond)}, {Key: unwinder.Key{Purpose: unwinder.OffCPU}, Value: 34},
	}, first.counts)
	assert.Empty(t, second.counts)
}

func TestFillingCountsEndTheIntervalEarlyButNotOften(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		j := r.add(&fakeJVM{})
		time.Sleep(3 * time.Second)
		for range 2 {
			r.fake.count(j, manyCounts)
			r.fake.urgent <- struct{}{}
			synctest.Wait()
		}
		time.Sleep(interval + 2*time.Second)
		assert.Equal(t, []delivery{{at: 3 * time.Second}, {at: 4 * time.Second}, {at: 4*time.Second + interval}}, r.of(j))
	})
}

func TestCloseDeliversTheOthersBeforeItGivesUpOnAHungJVM(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.addHung(t)
		healthy := r.add(&fakeJVM{})
		require.ErrorContains(t, r.close(), "hangs")
		assert.Equal(t, []delivery{{at: 250 * time.Millisecond, flushed: true}}, r.of(healthy))
		assert.False(t, r.fake.closed.Load(), "the hung JVM's worker still uses the maps")
	})
}

func TestCloseCutsSlowWorkShortAndDeliversItsReport(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		dumping := r.add(&fakeJVM{reporting: func() { <-r.options.ReportContext.Done() }})
		require.NoError(t, r.close())
		assert.Equal(t, []delivery{{at: slowReportTimeout, flushed: true}}, r.of(dumping))
	})
}

func TestASlowJVMStillGetsTheLastRequest(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		slow, resume := r.addHung(t)
		time.Sleep(5*interval + time.Second)
		time.AfterFunc(time.Second, resume)
		require.NoError(t, r.close())
		require.Len(t, r.of(slow), 2)
		assert.True(t, r.of(slow)[1].flushed)
	})
}

func TestCloseFlushesAndReleases(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		j := r.add(&fakeJVM{})
		r.fake.sample(j)
		require.NoError(t, r.close())
		assert.Equal(t, []delivery{{samples: 1, flushed: true}}, r.of(j))
		assert.EqualValues(t, 1, j.releases.Load())
		assert.True(t, r.fake.closed.Load())
		r.Flush()
		assert.Equal(t, 1, r.sinkCalls(), "there is nothing to flush after Close")
	})
}

func TestFlushDeliversAndKeepsRunning(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		j := r.add(&fakeJVM{reporting: func() { time.Sleep(time.Second) }})
		r.fake.sample(j)
		r.Flush()
		assert.Equal(t, 1, r.sinkCalls())
		time.Sleep(interval + time.Second)
		assert.Equal(t, []delivery{{at: time.Second, samples: 1, flushed: true}, {at: interval + time.Second}}, r.of(j))
	})
}

func TestAnExitedJVMIsReleasedAtOnceAndReportsOnceMore(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		j := r.add(&fakeJVM{})
		r.fake.sample(j)
		close(j.exit)
		assert.Empty(t, r.of(j))
		assert.EqualValues(t, 1, j.releases.Load())
		time.Sleep(3 * interval)
		assert.Equal(t, []delivery{{at: interval, samples: 1, flushed: true, exited: true}}, r.of(j))
		assert.EqualValues(t, 1, j.releases.Load())
		assert.Empty(t, r.watched())
	})
}

func TestAnExitJustBeforeCloseIsReported(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		j := r.add(&fakeJVM{})
		j.ended.Store(true)
		assert.NoError(t, r.close())
		assert.Equal(t, []delivery{{flushed: true, exited: true}}, r.of(j))
		assert.EqualValues(t, 1, j.releases.Load())
	})
}

func TestExitedJVMsAreBounded(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		for range maxExited + 3 {
			close(r.add(&fakeJVM{}).exit)
		}
		synctest.Wait()
		assert.Len(t, r.watched(), maxExited)
		assert.Equal(t, map[string]int64{"exited_jvms_full": 3}, r.Stats().Dropped)
	})
}

func TestAJVMThatFailsCostsTheOthersNothing(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		failing := []*fakeJVM{
			r.add(&fakeJVM{opening: func() error { return errors.New("corrupt") }}),
			r.add(&fakeJVM{opening: func() error { return discovery.ErrNoProcess }}),
			r.add(&fakeJVM{reporting: func() { panic("a bug") }}),
		}
		healthy := r.add(&fakeJVM{})
		time.Sleep(interval + time.Second)
		assert.Equal(t, []delivery{{at: interval}}, r.of(healthy))
		for _, j := range failing {
			assert.EqualValues(t, 1, j.releases.Load())
		}
		assert.EqualValues(t, 2, r.Stats().Unreadable, "one that has only exited is no failure")
		assert.Equal(t, map[string]int64{"panic": 1}, r.Stats().Dropped)
	})
}

func TestAJVMThatOpensDuringCloseIsLetGo(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		j := r.add(&fakeJVM{opening: func() error {
			time.Sleep(time.Second)
			return nil
		}})
		require.NoError(t, r.close())
		assert.EqualValues(t, 1, j.releases.Load())
		assert.Zero(t, r.Stats().Unreadable)
	})
}

func TestOnlyAJVMWithManyHitsIsWokenForItsBudget(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		busy, idle := r.add(&fakeJVM{}), r.add(&fakeJVM{})
		r.fake.records = []unwinder.Record{{Key: unwinder.Key{Target: busy.id}, ManyHits: true}}
		r.drain()
		time.Sleep(5 * time.Second)
		synctest.Wait()
		assert.EqualValues(t, 1, busy.budgetChecks.Load())
		assert.Zero(t, idle.budgetChecks.Load())
	})
}

func TestEachNewLibraryIsRead(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		j := r.add(&fakeJVM{})
		r.fake.sample(j)
		for i := range 2 {
			j.mapped <- struct{}{}
			synctest.Wait()
			assert.EqualValues(t, i+1, j.refreshes.Load())
			assert.EqualValues(t, 1, j.records.Load(), "frames are named before their library may be forgotten")
			time.Sleep(time.Hour)
		}
	})
}

func TestTheKernelIsAskedOnlyForWhatIsEnabled(t *testing.T) {
	for name, c := range map[string]struct {
		options Options
		needs   unwinder.Options
	}{
		"no sampling": {Options{MaxDepth: 7, Metrics: true, HeapInterval: time.Hour}, unwinder.Options{MaxDepth: 7}},
		"timers":      {Options{CPUFrequency: 19, WallFrequency: 5}, unwinder.Options{CPUFrequency: 19, WallFrequency: 5, Waits: true, Unmounted: true}},
		"alloc":       {Options{Alloc: true}, unwinder.Options{Probes: true, Watchpoints: true}},
		"lock":        {Options{Lock: true}, unwinder.Options{Waits: true, Unmounted: true}},
		"an event":    {Options{Events: map[model.EventName]model.EventOptions{model.GC: {}}}, unwinder.Options{Probes: true}},
		"USDT":        {Options{USDT: []string{"hotspot:class__loaded"}}, unwinder.Options{Probes: true}},
	} {
		c.needs.Faults = true
		assert.Equal(t, c.needs, kernelOptions(&c.options), name)
	}
}
