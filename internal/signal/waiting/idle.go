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
	// awaitsEvent is like fetchesWork, but for a method that a task may call too, perhaps with a lock held.
	awaitsEvent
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
	"TimerThread.mainLoop": runsTask, "Continuation.enter": startsVirtual, "ReferenceQueue.remove": awaitsEvent,
	"LinuxWatchService$Poller.run": fetchesWork, "AbstractWatchService.take": awaitsEvent, "AbstractWatchService.poll": awaitsEvent,
	"Finalizer.runFinalizer": runsTask,
	// Tomcat
	"StandardServer.await": awaitsEvent, "ContainerBase$ContainerBackgroundProcessor.run": fetchesWork,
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
	"ProcessingSequenceBarrier.waitFor": awaitsEvent,
	// Kafka
	"RequestChannel.receiveRequest": fetchesWork, "SystemTimer.advanceClock": awaitsEvent, "ShutdownableThread.pause": awaitsEvent,
	"KafkaEventQueue$EventHandler.handleEvents": fetchesWork, "EventAccumulator.poll": fetchesWork,
	"BrokerServer.awaitShutdown": awaitsEvent, "ControllerServer.awaitShutdown": awaitsEvent,
	// Hadoop
	"SocketIOWithTimeout.doIO": awaitsPeer, "SocketIOWithTimeout.connect": awaitsPeer, "SocketIOWithTimeout.waitForIO": awaitsPeer,
	// Spark
	"MessageLoop.org$apache$spark$rpc$netty$MessageLoop$$receiveLoop": fetchesWork,
	"MapOutputTrackerMaster$MessageLoop.run":                          fetchesWork, "StreamingShuffleOutputTrackerMaster$MessageLoop.run": fetchesWork,
	// OpenTelemetry's exporters
	"BatchSpanProcessor$Worker.run": fetchesWork, "BatchLogRecordProcessor$Worker.run": fetchesWork,
	// OkHttp
	"TaskRunner.awaitTaskToRun": fetchesWork, "AsyncTimeout$Watchdog.run": fetchesWork,
}

// idleness says whether a thread in some stack waits for work.
type idleness uint8

const (
	notIdle idleness = iota
	knownIdle
	// guessedIdle is for the application's own code that looks like a consumer's or a server's loop.
	guessedIdle
)

func guessIdle(seemsIdle bool) idleness {
	if seemsIdle {
		return guessedIdle
	}
	return notIdle
}

// idlenessOf judges a place by its stack's methods.
func (at *place) idlenessOf(methods []model.Method, accepted bool) idleness {
	role, own := innermostRole(methods), slices.DeleteFunc(slices.Clone(methods), model.Method.InJDK)
	waitsForWork := role == fetchesWork || role == awaitsEvent
	known := waitsForWork || len(own) == 0
	switch {
	case at.kind == unwinder.InSelect && known:
		return knownIdle
	case at.kind == unwinder.InSelect:
		return guessIdle(role != awaitsPeer)
	case at.cause == model.CauseSocket:
		// A thread that serves one connection waits for its next request.
		return guessIdle(accepted && slices.ContainsFunc(methods, reads) && role != runsTask)
	case at.cause != model.CauseWait && at.cause != model.CauseSleep && at.cause != model.CauseOther:
		return notIdle
	case at.java.Failure() != marker.None && !waitsForWork:
		// The frames that would decide it may be the ones that are missing.
		return notIdle
	case known:
		return knownIdle
	case role != 0:
		return notIdle
	}
	// What is left is a thread with a loop of its own.
	if slices.ContainsFunc(own, model.Method.Borrows) || slices.ContainsFunc(methods, func(m model.Method) bool { return strings.Contains(m.Short(), "Future") }) {
		return notIdle
	}
	return guessIdle(len(own) == 1 || slices.ContainsFunc(methods, model.Method.TakesFromQueue))
}

func innermostRole(methods []model.Method) role {
	for _, m := range methods {
		if role := roles[m.Short()]; role != 0 {
			return role
		}
	}
	return 0
}

func reads(m model.Method) bool {
	return m.InJDK() && strings.Contains(strings.ReplaceAll(strings.ToLower(m.Simple()), "thread", ""), "read")
}
