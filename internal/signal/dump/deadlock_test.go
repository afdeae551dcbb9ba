package dump

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/model"
)

// waitingFor makes thread i wait for a lock of thread owners[i], if there is such a thread.
func waitingFor(owners ...int) []*Thread {
	threads := make([]*Thread, len(owners))
	for i := range threads {
		threads[i] = &Thread{Thread: model.Thread{ID: model.ThreadID(i)}}
	}
	for i, owner := range owners {
		if owner < len(threads) {
			threads[i].Wait = &Wait{Kind: Entering, Lock: &Lock{Owner: threads[owner], ownable: true}}
		}
	}
	return threads
}

func TestCyclesHoldExactlyTheThreadsThatWaitForThemselves(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		owners := make([]int, 8)
		for i := range owners {
			owners[i] = random.IntN(len(owners) + 2)
		}
		var want []model.ThreadID
		for start, at := range owners {
			for steps := 0; at < len(owners) && at != start && steps < len(owners); steps++ {
				at = owners[at]
			}
			if at == start && owners[start] != start {
				want = append(want, model.ThreadID(start))
			}
		}
		require.ElementsMatch(t, want, ids(slices.Concat(findCycles(waitingFor(owners...))...)), "%v", owners)
	}
}

func TestObjectWaitIsNoDeadlockUntilItEnds(t *testing.T) {
	threads := waitingFor(1, 0)
	threads[0].Wait.Kind = Waiting
	assert.Empty(t, findCycles(threads))
	threads[0].Wait.Kind = Reentering
	assert.Len(t, findCycles(threads), 1)
}

func TestAWaitWithATimeoutIsNoDeadlock(t *testing.T) {
	for hopeful := range 3 {
		threads := waitingFor(1, 2, 0)
		threads[hopeful].Status = parked | timed
		assert.Empty(t, findCycles(threads))
	}
}

func TestAHangIsItsThreadsInAnyOrder(t *testing.T) {
	a, b := &Thread{Address: 8}, &Thread{Address: 16}
	key := keyOf([]*Thread{a, b})
	assert.Equal(t, key, keyOf([]*Thread{b, a}))
	b.VirtualID = 1
	assert.NotEqual(t, key, keyOf([]*Thread{a, b}))
}
