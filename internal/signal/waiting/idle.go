package waiting

import (
	"slices"
	"strings"

	"github.com/jvmtap/jvmtap/internal/marker"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

// role is what a method in a stack tells about the waits in its callees.
type role uint8

const (
	// fetchesWork is for a method in which a pool's thread waits for its next task, or a timer for its next turn.
	fetchesWork role = iota + 1
	// runsTask is for a method that calls a task. Time that a task waits is lost.
	runsTask
	// awaitsPeer is for a blocking client that uses a selector to time its reads and writes.
	awaitsPeer
	// startsVirtual is for the root of a virtual thread. That is made for one task, which may be to serve a connection.
	startsVirtual
)

// roles has the methods of pools and timers, without their packages. The innermost one in a stack decides. The JDK's own
// need no row for fetchesWork.
var roles = map[string]role{
	// The JDK, and Tomcat's copy of its executor
	"ThreadPoolExecutor.getTask": fetchesWork, "ThreadPoolExecutor.runWorker": runsTask, "ForkJoinTask.doExec": runsTask,
	"TimerThread.mainLoop": runsTask, "Continuation.enter": startsVirtual, "ReferenceQueue.remove": fetchesWork,
	"LinuxWatchService$Poller.run": fetchesWork, "AbstractWatchService.take": fetchesWork, "AbstractWatchService.poll": fetchesWork,
	// Tomcat
	"StandardServer.await": fetchesWork, "ContainerBase$ContainerBackgroundProcessor.run": fetchesWork,
	// Jetty
	"QueuedThreadPool$Runner.idleJobPoll": fetchesWork, "QueuedThreadPool.idleJobPoll": fetchesWork,
	"ReservedThreadExecutor$ReservedThread.waitForTask": fetchesWork, "ReservedThreadExecutor$ReservedThread.reservedWait": fetchesWork,
	"QueuedThreadPool.runJob": runsTask,
	// Netty
	"SingleThreadEventExecutor.takeTask": fetchesWork, "GlobalEventExecutor.takeTask": fetchesWork,
	"HashedWheelTimer$Worker.waitForNextTick": fetchesWork, "AbstractEventExecutor.safeExecute": runsTask,
	// JBoss Threads, in Quarkus and WildFly
	"EnhancedQueueExecutor$PoolThreadNode.park": fetchesWork, "EnhancedQueueExecutor$SchedulerTask.run": fetchesWork,
	"EnhancedQueueExecutor$Task.run": runsTask, "EnhancedQueueExecutor$Task.doRunWith": runsTask,
	"EnhancedQueueExecutor$ThreadBody.doRunTask": runsTask,
	// Kotlin's coroutines
	"CoroutineScheduler$Worker.park": fetchesWork, "DefaultExecutor.run": fetchesWork, "CoroutineScheduler.runSafely": runsTask,
	// Akka and Pekko
	"LightArrayRevolverScheduler.waitNanos": fetchesWork,
	// The LMAX Disruptor, under Log4j's asynchronous loggers
	"ProcessingSequenceBarrier.waitFor": fetchesWork,
	// Kafka
	"RequestChannel.receiveRequest": fetchesWork, "SystemTimer.advanceClock": fetchesWork, "ShutdownableThread.pause": fetchesWork,
	"KafkaEventQueue$EventHandler.handleEvents": fetchesWork,
	// Hadoop
	"SocketIOWithTimeout.doIO": awaitsPeer, "SocketIOWithTimeout.connect": awaitsPeer, "SocketIOWithTimeout.waitForIO": awaitsPeer,
	// Spark
	"MessageLoop.org$apache$spark$rpc$netty$MessageLoop$$receiveLoop": fetchesWork,
	// OpenTelemetry's exporters
	"BatchSpanProcessor$Worker.run": fetchesWork, "BatchLogRecordProcessor$Worker.run": fetchesWork,
	// OkHttp
	"TaskRunner.awaitTaskToRun": fetchesWork, "AsyncTimeout$Watchdog.run": fetchesWork,
}

// waitsForWork reports whether a thread in this stack is idle, waiting for work. methods are the stack's methods.
func (at *place) waitsForWork(methods []method, accepted bool) bool {
	switch {
	case at.kind == unwinder.InSelect:
		return innermostRole(methods) != awaitsPeer
	case at.cause == model.CauseSocket:
		// A thread that serves one connection waits for its next request.
		return accepted && slices.ContainsFunc(methods, reads) && innermostRole(methods) != runsTask
	case at.cause != model.CauseWait && at.cause != model.CauseSleep && at.cause != model.CauseOther:
		return false
	case at.java.Failure() != marker.None && innermostRole(methods) != fetchesWork:
		// The frames that would decide it may be the ones that are missing.
		return false
	}
	own := slices.DeleteFunc(slices.Clone(methods), method.inJDK)
	if role := innermostRole(methods); role != 0 || len(own) == 0 {
		return role == fetchesWork || len(own) == 0
	}
	// What is left is a thread with a loop of its own.
	if slices.ContainsFunc(own, borrows) || slices.ContainsFunc(methods, func(m method) bool { return strings.Contains(m.short(), "Future") }) {
		return false
	}
	return len(own) == 1 || slices.ContainsFunc(methods, takesFromQueue)
}

func innermostRole(methods []method) role {
	for _, m := range methods {
		if role := roles[m.short()]; role != 0 {
			return role
		}
	}
	return 0
}

func reads(m method) bool {
	return m.inJDK() && strings.Contains(strings.ReplaceAll(strings.ToLower(m.simple()), "thread", ""), "read")
}

func takesFromQueue(m method) bool {
	class, name, _ := strings.Cut(m.short(), ".")
	return (strings.HasSuffix(class, "Queue") || strings.HasSuffix(class, "Deque")) && (strings.HasPrefix(name, "take") || strings.HasPrefix(name, "poll"))
}

// borrows reports whether a method is named like one that takes a resource from a pool, which often is a queue too.
func borrows(m method) bool {
	return slices.ContainsFunc([]string{"borrow", "getconnection", "acquire", "lease", "checkout"}, func(word string) bool {
		return strings.HasPrefix(strings.ToLower(m.simple()), word)
	})
}
