package waiting

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/internal/marker"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

func TestIdleIsToldFromStuck(t *testing.T) {
	const juc = "java.util.concurrent."
	take := javaStack("jdk.internal.misc.Unsafe.park", juc+"locks.LockSupport.park", juc+"LinkedBlockingQueue.take")
	get := javaStack("jdk.internal.misc.Unsafe.park", juc+"locks.LockSupport.park", juc+"FutureTask.get")
	read := javaStack("sun.nio.ch.SocketDispatcher.read0", "java.net.Socket$SocketInputStream.read")
	worker, loop := javaStack(juc+"ThreadPoolExecutor.runWorker", "java.lang.Thread.run"), javaStack("app.Loop.run", "java.lang.Thread.run")
	gate := model.Stack{model.Synthetic(model.Class, "lib.Gate$Sync")}
	task := slices.Concat(javaStack("app.Task.run"), worker)
	unmounted := func(methods ...string) model.Stack {
		return javaStack(slices.Concat([]string{"jdk.internal.vm.Continuation.yield0", "java.lang.System$1.parkVirtualThread"}, methods,
			[]string{"app.Task.run", "jdk.internal.vm.Continuation.enter"})...)
	}
	const poll = "sun.nio.ch.Poller.poll"
	for name, c := range map[string]struct {
		kind     unwinder.WaitKind
		accepted bool
		stack    model.Stack
		cause    model.WaitCause
	}{
		"a worker without a task":   {unwinder.InPark, false, slices.Concat(take, javaStack(juc+"ThreadPoolExecutor.getTask"), worker), model.CauseIdle},
		"the same take in a task":   {unwinder.InPark, false, slices.Concat(take, task), model.CauseWait},
		"a consumer's own loop":     {unwinder.InPark, false, slices.Concat(take, javaStack("app.Loop.next"), loop), model.CauseIdle},
		"a pool that is a queue":    {unwinder.InPark, false, slices.Concat(take, javaStack("app.Pool.borrowObject"), loop), model.CauseWait},
		"a future":                  {unwinder.InPark, false, slices.Concat(get, loop), model.CauseWait},
		"a lock":                    {unwinder.OnLock, false, slices.Concat(take, loop), model.CauseLock},
		"a selector":                {unwinder.InSelect, false, slices.Concat(javaStack("sun.nio.ch.EPoll.wait"), task), model.CauseIdle},
		"a client's own selector":   {unwinder.InSelect, false, slices.Concat(javaStack("org.apache.hadoop.net.SocketIOWithTimeout.doIO"), task), model.CauseSocket},
		"a library's latch":         {unwinder.OnLock, false, slices.Concat(gate, javaStack(juc+"locks.AbstractQueuedSynchronizer.acquireSharedInterruptibly"), task), model.CauseWait},
		"a library's lock":          {unwinder.OnLock, false, slices.Concat(gate, javaStack(juc+"locks.AbstractQueuedSynchronizer.acquire"), task), model.CauseLock},
		"a peer's answer":           {unwinder.OnSocket, false, slices.Concat(read, loop), model.CauseSocket},
		"a client's next request":   {unwinder.OnSocket, true, slices.Concat(read, loop), model.CauseIdle},
		"a request's body":          {unwinder.OnSocket, true, slices.Concat(read, task), model.CauseSocket},
		"one of the JVM's threads":  {unwinder.OnNativeLock, false, nil, model.CauseIdle},
		"a virtual thread's take":   {unwinder.InPark, false, unmounted(juc + "LinkedBlockingQueue.take"), model.CauseWait},
		"its sleep":                 {unwinder.InPark, false, unmounted("java.lang.VirtualThread.sleepNanos"), model.CauseSleep},
		"its client's next request": {unwinder.OnSocket, true, unmounted(poll, "sun.nio.ch.NioSocketImpl.read"), model.CauseIdle},
		"its slow client":           {unwinder.OnSocket, true, unmounted(poll, "sun.nio.ch.NioSocketImpl.write"), model.CauseSocket},
		"its selector":              {unwinder.InPark, false, unmounted(poll, "sun.nio.ch.Poller.pollSelector"), model.CauseIdle},
		"its pipe":                  {unwinder.OnOther, false, unmounted(poll, "sun.nio.ch.SourceChannelImpl.read"), model.CauseOther},
		"its wait for a carrier":    {unwinder.ForCarrier, false, nil, model.CauseCarrier},
		"a stack that lacks a root": {unwinder.InPark, false, append(slices.Clone(take), model.Mark(marker.Truncated)), model.CauseWait},
	} {
		w := &wait{Wait: unwinder.Wait{Slept: 1}, place: newPlace(c.kind, c.accepted, c.stack)}
		assert.Equal(t, c.cause, labelsOf(w).Cause, name)
		isKnown := name == "a worker without a task" || name == "one of the JVM's threads"
		assert.Equal(t, c.cause == model.CauseIdle && !isKnown, labelsOf(w).Estimated, "%s, as a guess", name)
		w.link.Span[0] = 1
		assert.NotEqual(t, model.CauseIdle, labelsOf(w).Cause, "%s, in a span", name)
		w.link, w.Held[0] = model.Link{}, 1
		assert.NotEqual(t, model.CauseIdle, labelsOf(w).Cause, "%s, holding a contended lock", name)
	}
}
