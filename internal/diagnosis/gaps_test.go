package diagnosis_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/model"
)

func (s *scene) drops(limit string, count int64, shared bool) {
	s.report.Logs = append(s.report.Logs, model.Log{
		Name: model.DropLogPrefix + limit, Time: s.report.End.Add(-ms), Severity: model.Warning,
		Attributes: []model.Attribute{model.Int(model.DropCountKey, count), model.Bool(model.DropSharedKey, shared)},
	})
}

func (s *scene) mark(profileType model.ProfileType, key string) {
	for i := range s.report.Profiles {
		if p := &s.report.Profiles[i]; p.Type == profileType {
			p.Attributes = append(p.Attributes, model.Bool(key, true))
		}
	}
}

func TestStoredDropsAreGapsOfTheirRange(t *testing.T) {
	catalog := play(t, 100, func(s *scene) {
		if s.number >= 3 {
			s.drops("executors_full", 2, false)
		}
		if s.number == 30 {
			s.drops("ring_full", 500, true)
		}
	})
	_, text := review(t, catalog, 0, 3)
	assert.NotContains(t, text, "dropped")
	_, text = review(t, catalog, 3, 6)
	assert.Contains(t, text, "dropped: executors_full lost 6 or more samples or events from 03:00:39 to 03:01:00 UTC, so")
	_, text = review(t, catalog, 0, 100)
	assert.Contains(t, text, "dropped: ring_full lost 500 or more samples or events just before 03:05:10 UTC, perhaps of other JVMs")
}

func TestChecksOfWaitsDoNotPassWithoutThoseOfVirtualThreads(t *testing.T) {
	result, text := review(t, play(t, 3, func(s *scene) {
		queries(4, time.Second, time.Second)(s)
		if s.number == 1 {
			s.mark(model.OffCPU, model.VirtualMissingKey)
		}
	}), 0, 3)
	assert.Contains(t, text, "held_lock, lock_owner, lock, dry_pool, peer, disk, wait: waits of virtual threads are missing")
	assert.Contains(t, text, "Estimate: the figures may be too low")
	assert.NotContains(t, result.Passed, check.Lock)
	assert.Contains(t, result.Passed, check.StuckPool)
}

func TestUnverifiedSharesOfAllocationAreAnEstimate(t *testing.T) {
	for _, unverified := range []bool{false, true} {
		result, text := review(t, play(t, 3, func(s *scene) {
			s.report.Profiles = append(s.report.Profiles, model.Profile{Type: model.Alloc, Start: s.start, Duration: sceneInterval})
			thread := s.thread("work", 1, "byte[]", "shop.Codec.copy")
			thread.sample.Count, thread.sample.Value = 1000, 20<<30
			thread.add(model.Alloc)
			if unverified {
				s.mark(model.Alloc, model.AllocUnverifiedKey)
			}
		}), 0, 3)
		require.Equal(t, "ALLOCATION", outline(result.Findings), text)
		assert.Equal(t, unverified, len(result.Findings[0].Estimates) > 0, text)
	}
}

func TestALongRangeSaysHowMuchWasJudged(t *testing.T) {
	// Three minutes of queries stand out, and the last of them least.
	threadsInMinute := map[int]int{5: 4, 15: 3, 25: 2}
	catalog := play(t, 240, func(s *scene) { queries(threadsInMinute[s.number/6], 100*ms, 100*ms)(s) })
	result, text := review(t, catalog, 0, 240)
	require.NotNil(t, result.Partial)
	assert.InDelta(t, 180, result.Partial.Seconds, 0.001)
	assert.Regexp(t, `Checked, with nothing found: .*deadlock.*\n\nChecked in only 3m00s of 40m00s, at the peaks and the end, with nothing found: stopped`, text)
	assert.Contains(t, text, "peaks: these also stood out, and were not examined: socket from 03:25:00 to 03:26:00 UTC; choose")

	_, text = review(t, catalog, 0, 120)
	assert.NotContains(t, text, "not examined")
	result, text = review(t, catalog, 147, 159)
	assert.Nil(t, result.Partial)
	assert.NotContains(t, text, "in only")
}

func TestABusyPoolWhoseQueueIsNotReadHasNotPassed(t *testing.T) {
	const jetty, executor = "org.eclipse.jetty.util.thread.QueuedThreadPool$Runner.run", "java.util.concurrent.ThreadPoolExecutor.runWorker"
	for name, c := range map[string]struct {
		root           string
		idle           int
		hasQueue, want bool
	}{
		"Jetty's":             {root: jetty, idle: 1},
		"Jetty's, with room":  {root: jetty, idle: 8, want: true},
		"JBoss's":             {root: "org.jboss.threads.EnhancedQueueExecutor$ThreadBody.run"},
		"an unknown queue":    {root: executor},
		"a queue that's read": {root: executor, hasQueue: true, want: true},
		"threads of no pool":  {root: "java.lang.Thread.run", want: true},
	} {
		result, text := review(t, play(t, 3, func(s *scene) {
			for i := range 4 {
				s.thread("work", i, "", "shop.Orders.load", c.root).waits(100*ms, 100*ms, onDatabase)
			}
			for i := range c.idle {
				s.thread("work", 4+i, "", c.root).hangs(model.WaitLabels{Cause: model.CauseIdle})
			}
			if c.hasQueue {
				s.queue("work-*", 0)
			}
		}), 0, 3)
		if c.want {
			assert.Contains(t, result.Passed, check.Queue, name)
		} else {
			assert.Contains(t, text, `queue: the threads of "work-*" were busy, but their queue was not read`, name)
		}
	}
}

func TestAnOutOfMemoryErrorOutsideTheHeapIsFoundOrNotChecked(t *testing.T) {
	const name check.Name = "native_out_of_memory"
	throwing := func(count int64, class string, methods ...string) func(*scene) {
		return func(s *scene) {
			thread := s.thread("work", 1, class, append(methods, "shop.Jobs.run")...)
			thread.sample.Value = count
			thread.add(model.Exceptions)
		}
	}
	result, text := review(t, play(t, 3, throwing(1, "java.lang.OutOfMemoryError", "java.lang.Thread.start0")), 0, 3)
	assert.Equal(t, "NATIVE_OUT_OF_MEMORY", outline(result.Findings))
	assert.Contains(t, text, "it threw 3 OutOfMemoryErrors for a new thread")

	result, _ = review(t, play(t, 3, throwing(1, "java.lang.OutOfMemoryError", "shop.Spare.<clinit>")), 0, 3)
	assert.Contains(t, result.Passed, name)
	_, text = review(t, play(t, 3, throwing(10_000, "shop.Bad")), 0, 3)
	assert.Contains(t, text, "native_out_of_memory: exceptions were too frequent")
	_, text = review(t, play(t, 3, func(s *scene) { s.report.Profiles = s.report.Profiles[:2] }), 0, 3)
	assert.Contains(t, text, "native_out_of_memory: an OutOfMemoryError for direct buffers or threads shows only among the exceptions")
}

func TestAQuickRestartOfTheCollectorIsNotObserved(t *testing.T) {
	catalog := play(t, 10, func(s *scene) {
		if s.number == 5 {
			s.report.Profiles, s.report.Readings = nil, nil
		}
	})
	result, text := review(t, catalog, 0, 10)
	assert.InDelta(t, 90, result.Seconds, 0.01)
	assert.Contains(t, text, "unobserved: PID 7 was not observed for 10.0s, at the longest from 03:00:50 to 03:01:00 UTC")

	result, _ = review(t, catalog, 5, 6)
	assert.Zero(t, result.Seconds)
	assert.Empty(t, result.Passed)
	_, text = review(t, catalog, 6, 10)
	assert.NotContains(t, text, "unobserved")
}

func TestADeadlockThatWasLoggedAgainDatesFromItsFirstRecord(t *testing.T) {
	_, text := review(t, play(t, 6, func(s *scene) {
		s.report.Readings[0].Points[1].Value = 2
		if s.number%4 == 0 {
			s.report.Logs = []model.Log{{Name: model.HangEvent, Time: s.start, Message: "a, b", Attributes: []model.Attribute{model.Text(model.HangKindKey, model.HangCycle)}}}
		}
	}), 0, 6)
	assert.Contains(t, text, "it was found at 03:00:00 UTC")
}

func TestADeadlockBeginsWhenItsFirstThreadBlocks(t *testing.T) {
	deadlock := func(blocks ...int) *check.Finding {
		result, _ := review(t, play(t, 30, func(s *scene) {
			for number, from := range blocks {
				if s.number >= from {
					s.thread("pay", number, "shop.Till", "shop.Till.enter").hangs(onLock)
				}
			}
			if s.number == 22 {
				s.report.Logs = []model.Log{{Name: model.HangEvent, Time: s.start, Attributes: []model.Attribute{
					model.Text(model.HangKindKey, model.HangCycle), model.Text(model.HangSummaryKey, "cycle: a deadlock\ncycle: \"pay-0\" at a\ncycle: \"pay-1\" at b"),
				}}}
			}
		}), 0, 30)
		require.Equal(t, check.Deadlock, result.Findings[0].Check)
		return result.Findings[0]
	}
	assert.WithinDuration(t, sceneStart.Add(18*sceneInterval), deadlock(18, 20).Range.From.Time(), time.Second)
	assert.Empty(t, deadlock(18, 20).Estimates)
	assert.NotEmpty(t, deadlock(3, 4).Estimates)
	assert.NotEmpty(t, deadlock().Estimates)
}

func TestTroubleEndsWithItsOwnSamples(t *testing.T) {
	result, text := review(t, play(t, 30, func(s *scene) {
		if s.number >= 10 && s.number < 14 {
			queries(8, 400*ms, 400*ms)(s)
		}
		if s.number >= 15 && s.number < 20 {
			for i := range 5 {
				s.thread("mail", i, "", "shop.Mail.send").waits(400*ms, 400*ms, model.WaitLabels{Cause: model.CauseSocket, PeerAddress: "10.0.0.9", PeerPort: 25})
			}
		}
	}), 0, 30)
	require.Contains(t, result.Findings[0].Title, "10.0.0.5", text)
	assert.Zero(t, result.Findings[0].Episode, text)
}

func TestAnOwnerIsNotBlamedWhereNobodyWaited(t *testing.T) {
	result, text := review(t, play(t, 1, func(s *scene) {
		s.thread("http", 1, "shop.Till", "shop.Till.charge").owns(30*time.Second, onDatabase)
	}), 0, 1)
	assert.Empty(t, result.Findings, text)
}

func TestAnExitIsNotCheckedAmongProfilesAlone(t *testing.T) {
	result, text := review(t, play(t, 3, func(s *scene) { s.report.Readings = nil }), 0, 3)
	assert.NotContains(t, result.Passed, check.Name("crash"))
	assert.Contains(t, text, "open the service's folder")
}

func TestACauseIsShownAmongManySleepers(t *testing.T) {
	_, text := review(t, play(t, 1, func(s *scene) {
		queries(1, 400*ms, 400*ms)(s)
		for i := range 600 {
			s.thread("nap", i, "", "shop.Nap.take").hangs(model.WaitLabels{Cause: model.CauseSleep})
		}
	}), 0, 1)
	assert.Regexp(t, `socket +0.2% +1.0 threads`, text)
}
