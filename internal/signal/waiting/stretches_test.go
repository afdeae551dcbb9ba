package waiting

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
	"github.com/jvmtap/jvmtap/unwinder"
)

func TestConsecutiveSamplesBecomeOneWait(t *testing.T) {
	const ms = time.Millisecond
	var s stretches
	see := func(thread int64, method string, previousLook, look time.Duration) {
		w := sleepIn(method, unwinder.InPark, previousLook, look)
		w.Open, w.thread.VirtualID = true, thread
		assert.True(t, s.add(w))
	}
	type span struct {
		caller   string
		from, to time.Duration
	}
	take := func(look time.Duration) (spans []span) {
		for _, w := range s.take(epoch.Add(look * ms)) {
			assert.False(t, w.Open)
			spans = append(spans, span{w.caller(), w.End.Add(-w.Whole).Sub(epoch) / ms, w.End.Sub(epoch) / ms})
		}
		return spans
	}
	see(1, "app.Pool.borrow", 0, 200)
	see(2, "app.Brief.call", 0, 200)
	see(1, "app.Pool.borrow", 200, 250)
	see(1, "app.Pool.borrow", 250, 300)
	assert.Empty(t, take(300), "one wait goes on, and the other was seen only once")
	see(1, "app.Pool.borrow", 300, 350)
	see(1, "app.Database.query", 350, 400)
	see(1, "app.Database.query", 400, 450)
	// The thread ran at 500.
	see(1, "app.Database.query", 500, 550)
	see(1, "app.Database.query", 550, 600)
	assert.Equal(t, []span{{"Pool.borrow", 100, 375}, {"Database.query", 375, 475}, {"Database.query", 525, 625}}, take(650))
	assert.Empty(t, s.open)
}

func TestACrowdLeavesRoomToFollowAFewThreads(t *testing.T) {
	var seen followed
	add := func(count int, thread followedThread) {
		for range count {
			seen = append(seen, thread)
		}
	}
	add(100, followedThread{stack: 1, known: true})
	add(5, followedThread{stack: 2})
	add(maxFollowed, followedThread{stack: 3, inRequest: true})
	add(2, followedThread{stack: 4, inRequest: true, known: true})
	chosen := chooseFollowed(seen)
	count := func(threads followed) map[unwinder.StackHash]int {
		byStack := map[unwinder.StackHash]int{}
		for _, thread := range threads {
			byStack[thread.stack]++
		}
		return byStack
	}
	assert.Equal(t, map[unwinder.StackHash]int{4: 2, 3: maxFollowed - 2}, count(chosen.inRequests()))
	assert.Equal(t, map[unwinder.StackHash]int{1: maxFollowed - 7, 2: 5, 3: 2}, count(chosen.others()))
}

func TestAnUnmountedThreadKeepsItsTimeInALongGap(t *testing.T) {
	s := source{
		options: &signal.Options{}, unmounted: &unmounted{idle: newIdleStacks()},
		lost: map[model.WaitCause]time.Duration{}, totals: model.WaitTotals{ByCause: map[model.WaitCause]time.Duration{}},
	}
	w := sleepIn("app.Pool.borrow", unwinder.InPark, 0, 20_000)
	w.SleptWeight *= 3
	s.addUnmounted(1, w)
	assert.Equal(t, 3*longestGap, w.SleptWeight)
	assert.Equal(t, time.Minute-3*longestGap, s.lost[model.CauseWait])
	assert.Equal(t, time.Minute, s.totals.ByCause[model.CauseWait])

	poller := sleepIn(string(subPollerLoop), unwinder.InPark, 0, 200)
	poller.link.Span[0], poller.labels.Cause = 1, model.CauseSocket
	s.addUnmounted(2, poller)
	assert.Zero(t, poller.link, "a poller is in no request")
	assert.Equal(t, model.CauseIdle, poller.labels.Cause)
}
