package diagnosis_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/diagnosis"
	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/model"
)

const ms = time.Millisecond

var (
	onDatabase = model.WaitLabels{Cause: model.CauseSocket, PeerAddress: "10.0.0.5", PeerPort: 5432}
	onLock     = model.WaitLabels{Cause: model.CauseLock}
	parked     = model.WaitLabels{Cause: model.CauseWait}
	asleep     = model.WaitLabels{Cause: model.CauseSleep}
	runnable   = model.WaitLabels{Cause: model.CauseRunQueue}
)

func queries(threads int, length, every time.Duration) func(*scene) {
	return func(s *scene) {
		for i := range threads {
			s.thread("http", i, "", "org.postgresql.Stream.read", "com.zaxxer.hikari.pool.ProxyStatement.execute", "shop.Orders.load").
				serving("GET /orders").waits(length, every, onDatabase)
		}
	}
}

func dryPool(s *scene) {
	queries(2, 400*ms, 400*ms)(s)
	for i := 2; i < 8; i++ {
		s.thread("http", i, "", "java.util.concurrent.SynchronousQueue.poll", "com.zaxxer.hikari.pool.HikariPool.getConnection", "shop.Orders.open").
			waits(time.Second, time.Second, parked)
	}
	s.queue("http-*", 100*s.number)
}

func contended(owner model.WaitLabels) func(*scene) {
	return func(s *scene) {
		for i := range 3 {
			s.thread("pay", i, "shop.Till", "shop.Till.enter").waits(200*ms, 200*ms, onLock)
		}
		s.thread("pay", 3, "shop.Till", "shop.Till.book").owns(3*sceneInterval, owner)
		s.thread("pay", 3, "", "shop.Till.book").waits(200*ms, 200*ms, owner)
	}
}

func wholePool(labels model.WaitLabels, queued func(number int) int, methods ...string) func(*scene) {
	return func(s *scene) {
		for i := range 4 {
			s.thread("work", i, "", methods...).hangs(labels)
		}
		s.queue("work-*", queued(s.number))
	}
}

// together has eight threads that wake at once each second, and keep both CPUs busy for a moment.
func together(s *scene) {
	for second := time.Duration(0); second < sceneInterval; second += time.Second {
		for i := range 8 {
			if thread := s.thread("fan", i, "", "shop.Fan.out"); i < 2 {
				thread.runs(second, 140*ms)
			} else {
				thread.waitsAt(second, 140*ms, 1, runnable)
			}
		}
	}
}

func TestCausesComeBeforeTheirSymptoms(t *testing.T) {
	none, growing := func(int) int { return 0 }, func(number int) int { return 100 * (number + 1) }
	for name, c := range map[string]struct {
		act        func(*scene)
		want, text string
	}{
		"an idle JVM":      {func(*scene) {}, "", "Its threads were idle"},
		"a quick peer":     {queries(4, 20*ms, 40*ms), "peer", "2.0 threads wait for 10.0.0.5:5432, typically for 20ms"},
		"a slow peer":      {queries(4, time.Second, time.Second), "PEER", `at shop.Orders.load(A.java:9), for GET /orders, on 4 threads of "http-*"`},
		"a dry pool":       {dryPool, "PEER(DRY_POOL(QUEUE))", "So: a pool is dry: 6.0 threads wait in HikariPool.getConnection"},
		"an owner's read":  {contended(onDatabase), "LOCK_OWNER(LOCK) peer", "the owner of a shop.Till waits for 10.0.0.5:5432"},
		"an owner asleep":  {contended(asleep), "LOCK", `held by "pay-3" at shop.Till.book(A.java:9), sleeping`},
		"a starved owner":  {contended(runnable), "STARVATION(LOCK)", "other processes take the CPUs"},
		"an owner's quota": {contended(model.WaitLabels{Cause: model.CauseThrottled}), "THROTTLING(LOCK)", "quota stopped it for 100% of the time"},
		"its own threads":  {together, "cpu", "more threads wait for a CPU, behind its own"},
		"a silent peer":    {wholePool(onDatabase, growing, "shop.Prices.ask"), "PEER(STUCK_POOL(QUEUE))", "4 threads waited 30.0s for 10.0.0.5:5432, which stayed silent"},
		"futures":          {wholePool(parked, growing, "java.util.concurrent.FutureTask.get", "shop.Page.render"), "STUCK_POOL(QUEUE)", "all 4 threads waited 30.0s for a future"},
		"consumers":        {wholePool(parked, none, "java.util.concurrent.LinkedBlockingQueue.take", "shop.Jobs.consume"), "", "No alarm"},
		"more consumers than threads": {
			wholePool(parked, func(int) int { return 4 }, "java.util.concurrent.LinkedBlockingQueue.take", "shop.Jobs.consume"), "", "No alarm",
		},
		"acceptors": {wholePool(onLock, none, "sun.nio.ch.ServerSocketChannelImpl.accept", "shop.Server.serve"), "", "No alarm"},
		"a hang after many quick turns": {func(s *scene) {
			if thread := s.thread("pay", 1, "shop.Till", "shop.Till.enter"); s.number == 0 {
				thread.waits(10*ms, 100*ms, onLock)
			} else {
				thread.hangs(onLock)
			}
		}, "HELD_LOCK", "1 thread was stuck on a shop.Till for 20.0s"},
		"one sample for many short waits": {func(s *scene) {
			s.thread("pay", 1, "shop.Till", "shop.Till.enter").waitsAt(0, 8*time.Second, 4000, onLock)
		}, "LOCK", "typically for 2.0ms"},
		"a lone thread with a slow task": {func(s *scene) {
			s.thread("mail", 1, "", "shop.Mail.send").waitsAt(4*time.Second, 6*time.Second, 1, onDatabase)
			s.queue("mail-*", 1)
		}, "peer", "No alarm"},
		"a moment's freeze": {func(s *scene) {
			dryPool(s)
			s.thread("main", 1, "", "shop.Main.main").waitsAt(0, 200*ms, 1, model.WaitLabels{Cause: model.CauseStopped})
		}, "STOPPED PEER(DRY_POOL(QUEUE))", "stopped for 600ms"},
		"a freeze": {func(s *scene) {
			contended(asleep)(s)
			s.thread("main", 1, "", "shop.Main.main").waitsAt(0, 2*time.Second, 1, model.WaitLabels{Cause: model.CauseStopped})
		}, "STOPPED(LOCK)", "stopped for 6.0s"},
		"the ends of connections": {func(s *scene) {
			thread := s.thread("http", 1, "java.io.EOFException", "org.apache.tomcat.Socket.fill")
			thread.sample.Value = 5000
			thread.add(model.Exceptions)
		}, "", "No alarm"},
		"an exception's own constructor": {func(s *scene) {
			thread := s.thread("http", 1, "shop.Bad", "java.lang.Exception.<init>", "shop.Bad.<init>", "shop.Form.parse")
			thread.sample.Value = 5000
			thread.add(model.Exceptions)
		}, "EXCEPTIONS", "100% shop.Bad at shop.Form.parse(A.java:9)"},
	} {
		t.Run(name, func(t *testing.T) {
			result, text := review(t, play(t, 3, c.act), 0, 3)
			assert.Equal(t, c.want, outline(result.Findings), text)
			assert.Contains(t, text, c.text)
			assert.NotContains(t, text, "ealthy")
		})
	}
}

func TestAnIncidentOfMinutesIsNotAveragedAwayInHours(t *testing.T) {
	const intervals, begins, ends = 3 * 360, 420, 450
	catalog := play(t, intervals, func(s *scene) {
		if s.number >= begins && s.number < ends {
			dryPool(s)
		} else {
			queries(1, 50*ms, 2*time.Second)(s)
		}
	})
	result, text := review(t, catalog, 0, intervals)
	require.Equal(t, "PEER(DRY_POOL(QUEUE))", outline(result.Findings), text)
	assert.Contains(t, text, "from 04:10:00 to 04:15:00 UTC; the figures are of its worst 60.0s")
	assert.Contains(t, text, "wait rose from 0.00 to 6.0 threads, mostly in Orders.open, from 04:10:00 to 04:15:00 UTC")
	assert.Contains(t, text, "before, 0.03 threads did, typically for 50ms")
	assert.Equal(t, model.CauseWait, result.Time[1].Cause)
	assert.InEpsilon(t, 6*300, result.Time[1].Seconds, 0.001)

	result, text = review(t, catalog, ends, ends+6)
	assert.Empty(t, result.Findings, text)
	assert.Contains(t, text, "wait fell from 6.0 to 0.00 threads, against the 5m00s before")
}

func TestAPeerThatIsAlwaysSlowIsNoAlarm(t *testing.T) {
	catalog := play(t, 390, queries(2, time.Second, time.Second))
	result, text := review(t, catalog, 384, 390)
	assert.Equal(t, "peer", outline(result.Findings), text)
	result, text = review(t, catalog, 100, 106)
	assert.Equal(t, "PEER", outline(result.Findings), text)
}

func TestABusyStartIsNoAlarm(t *testing.T) {
	result, text := review(t, play(t, 60, func(s *scene) {
		s.report.Resource.StartTime = sceneStart
		if s.number < 4 {
			s.thread("main", 1, "", "shop.Main.main").runs(0, sceneInterval)
		}
	}), 0, 60)
	assert.Equal(t, "cpu", outline(result.Findings))
	assert.Contains(t, text, "while it started, a thread takes a whole core")
}

func TestABurstAfterTheFirstRestIsNoPartOfTheStart(t *testing.T) {
	for _, rests := range []bool{true, false} {
		result, text := review(t, play(t, 60, func(s *scene) {
			s.report.Resource.StartTime = sceneStart
			if main := s.thread("main", 1, "", "shop.Main.main"); s.number == 0 || s.number >= 4 && s.number < 10 {
				main.runs(0, sceneInterval)
			} else if s.number < 4 && rests {
				main.runs(0, 300*ms)
			} else if s.number < 4 {
				main.waits(100*ms, 200*ms, model.WaitLabels{Cause: model.CauseFile})
			}
		}), 0, 60)
		assert.Equal(t, rests, strings.Contains(outline(result.Findings), "CPU"), text)
		assert.Equal(t, !rests, strings.Contains(text, "while it started"), text)
	}
}

func TestAQueueThatHasDrainedIsFound(t *testing.T) {
	result, text := review(t, play(t, 5, func(s *scene) {
		queries(2, 100*ms, 100*ms)(s)
		s.queue("http-*", []int{0, 0, 47, 92, 0}[s.number])
	}), 0, 5)
	assert.Equal(t, "PEER(QUEUE)", outline(result.Findings))
	assert.Contains(t, text, "grew from 0 to 92 tasks in 20.0s")
}

func TestMoreTrafficIsAChangeButNoAlarm(t *testing.T) {
	catalog := play(t, 9, func(s *scene) { queries(1+s.number/6*7, 100*ms, 200*ms)(s) })
	result, text := review(t, catalog, 6, 9)
	assert.Equal(t, "peer", outline(result.Findings))
	assert.Contains(t, text, "socket rose from 0.50 to 4.0 threads, mostly for 10.0.0.5:5432")
}

func TestAHangIsFoundLongAfterItWasLogged(t *testing.T) {
	catalog := play(t, 30, func(s *scene) {
		s.report.Readings[0].Points[1].Value = 2
		if s.number == 0 {
			s.report.Logs = []model.Log{{Name: model.HangEvent, Time: s.start, Attributes: []model.Attribute{
				model.Text(model.HangKindKey, model.HangCycle), model.Text(model.HangSummaryKey, "cycle: a deadlock of 2 threads\ncycle: a waits for b"),
			}}}
		}
		s.thread("pay", 1, "shop.Till", "shop.Till.enter").hangs(onLock)
	})
	result, text := review(t, catalog, 27, 30)
	assert.Equal(t, "DEADLOCK(HELD_LOCK)", outline(result.Findings))
	assert.Contains(t, text, "a deadlock of 2 threads\n   a waits for b\n   it was found at 03:00:00 UTC")
}

func TestBursts(t *testing.T) {
	rebuild := func(s *scene) actor { return s.thread("work", 1, "", "shop.Index.rebuild", "shop.Main.loop") }
	for name, c := range map[string]struct {
		act  func(*scene)
		text string
	}{
		"across an interval's end": {func(s *scene) {
			switch s.number {
			case 0:
				rebuild(s).runs(sceneInterval-100*ms, 100*ms)
			case 1:
				rebuild(s).runs(0, 300*ms)
			}
		}, "a burst of 400ms in shop.Index.rebuild, at 03:00:09.890"},
		"three times": {func(s *scene) { rebuild(s).runs(1500*ms, 300*ms) }, "the same method also took 300ms at 03:00:11 UTC, 300ms at 03:00:21 UTC"},
		"a loop that sleeps between the ticks": {func(s *scene) {
			if s.number == 1 {
				rebuild(s).runs(time.Second, 400*ms)
				for at := time.Second + 3*ms; at < 1400*ms; at += scenePeriod {
					rebuild(s).waitsAt(at, 15*ms, 1, asleep)
				}
			}
		}, ""},
		"samples at random": {func(s *scene) {
			random := rand.New(rand.NewPCG(3, uint64(s.number)))
			for at := time.Duration(0); at < sceneInterval; at += scenePeriod {
				s.thread("work", 1, "", fmt.Sprint("shop.App.m", int(random.ExpFloat64()*20))).runs(at, scenePeriod)
			}
		}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			result, text := review(t, play(t, 3, c.act), 0, 3)
			if c.text == "" {
				assert.Contains(t, result.Passed, check.Burst, text)
			} else {
				assert.Equal(t, "burst", outline(result.Findings))
				assert.Contains(t, text, c.text)
			}
		})
	}
}

func TestWhatWasNotSeenHasNotPassed(t *testing.T) {
	catalog := play(t, 3, func(s *scene) { s.report.Profiles, s.report.Readings = s.report.Profiles[:1], nil })
	result, text := review(t, catalog, 0, 3)
	assert.Equal(t, diagnosis.Incomplete, result.Verdict)
	for _, name := range []check.Name{check.Lock, check.Deadlock, check.Throttling, check.Allocation, check.StuckPool} {
		assert.NotContains(t, result.Passed, name)
	}
	assert.Contains(t, text, "the off_cpu profile was not recorded")

	result, _ = review(t, catalog, 100, 103)
	assert.Empty(t, result.Passed)
	assert.Len(t, result.Unchecked, len(diagnosis.Checks))
}

func TestTextFromTheJVMCannotForgeALineOrACommand(t *testing.T) {
	_, text := review(t, play(t, 1, func(s *scene) { s.thread("work", 1, "", "App.\x1b[2J\n2. ALARM").runs(0, sceneInterval) }), 0, 1)
	assert.Contains(t, text, `App.\u001b[2J\u000a2. ALARM`)
	assert.NotContains(t, text, "\x1b")
	assert.NotContains(t, text, "\n2. ALARM")
	assert.Equal(t, `'a'\''; $(b)'`, check.ShellWord("a'; $(b)"))
}
