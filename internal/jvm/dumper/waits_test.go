package dumper

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/hotspot/locking"
	"github.com/jvmtap/jvmtap/hotspot/vthread"
	"github.com/jvmtap/jvmtap/internal/jvm/threaddump"
	"github.com/jvmtap/jvmtap/internal/model"
)

func TestTheOwnerOfALockIsFoundAfterAVirtualThreadHasMoved(t *testing.T) {
	platform := &threaddump.Thread{Address: 8}
	carrier := &threaddump.Thread{Address: 16, Thread: model.Thread{VirtualID: 31}}
	virtual := newVirtuals(nil, vthread.List{Threads: []vthread.Thread{{ID: 32, Phase: vthread.Parked}, {ID: 31, Phase: vthread.Parked}}})
	virtual.noteMounted(31)
	w := waitReader{
		threads: map[javathread.Thread]*threaddump.Thread{8: platform, 16: carrier}, carriers: map[int64]*threaddump.Thread{31: carrier}, virtual: virtual,
	}
	assert.Same(t, platform, w.owner(&locking.Lock{Owner: 8}))
	assert.Same(t, platform, w.owner(&locking.Lock{Owner: 8, OwnerID: 1}), "an id that is no virtual thread's")
	assert.Same(t, carrier, w.owner(&locking.Lock{Owner: 16, OwnerID: 31}))
	assert.Same(t, carrier, w.owner(&locking.Lock{Owner: 8, OwnerID: 31}), "it has changed its carrier")
	assert.Nil(t, w.owner(&locking.Lock{OwnerID: 99}), "it has ended")
	unmounted := w.owner(&locking.Lock{Owner: 16, OwnerID: 32})
	require.NotNil(t, unmounted)
	assert.EqualValues(t, 32, unmounted.VirtualID)
	assert.Equal(t, []*threaddump.Thread{unmounted}, virtual.threads())
}

func TestTheKindOfAWaitFollowsTheThreadsStatus(t *testing.T) {
	entered, awaited, blocker := &threaddump.Lock{Class: "entered"}, &threaddump.Lock{Class: "awaited"}, &threaddump.Lock{Class: "blocker"}
	w := waitReader{known: map[lockKey]*threaddump.Lock{{monitor: 1}: entered, {monitor: 2}: awaited, {blocker: 3}: blocker}}
	read := func(status threaddump.Status, target threaddump.WaitTarget) *threaddump.Wait {
		return w.read(&threaddump.Thread{Java: true, Status: status, Target: target})
	}
	all := threaddump.WaitTarget{Entering: 1, Waiting: 2, Blocker: 3}
	assert.Equal(t, &threaddump.Wait{Kind: threaddump.Entering, Lock: entered}, read(threaddump.BlockedOnEnter, threaddump.WaitTarget{Entering: 1}))
	assert.Equal(t, &threaddump.Wait{Kind: threaddump.Reentering, Lock: awaited}, read(threaddump.BlockedOnEnter, all))
	assert.Equal(t, &threaddump.Wait{Kind: threaddump.Waiting, Lock: awaited}, read(threaddump.InObjectWait, all))
	assert.Equal(t, &threaddump.Wait{Kind: threaddump.Parking, Lock: blocker}, read(threaddump.Parked, all))
	assert.Nil(t, read(threaddump.Sleeping, all), "what an earlier wait left behind")
	assert.False(t, w.disturbed)
	assert.Nil(t, read(0, all))
	assert.True(t, w.disturbed, "a status that could not be read may hide a deadlock")
}

func TestUnmountedThreadsHaveJavasStates(t *testing.T) {
	for listed, want := range map[vthread.Thread]string{
		{Phase: vthread.Queued}: "RUNNABLE", {Phase: vthread.Blocked}: "BLOCKED", {Phase: vthread.Parked}: "WAITING", {Phase: vthread.Waiting}: "WAITING",
		{Phase: vthread.Parked, Timed: true}: "TIMED_WAITING", {Phase: vthread.Waiting, Timed: true}: "TIMED_WAITING",
	} {
		assert.Equal(t, want, unmountedThread(&listed).Status.State(), "%+v", listed)
	}
}
