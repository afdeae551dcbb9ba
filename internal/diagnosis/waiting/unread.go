package waiting

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/frames"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
)

// workerLoops start the names of the methods in which a pool's thread takes tasks from a queue. The first is the JDK's and
// Tomcat's, whose queue may be of an unknown class. The others are of Jetty, JBoss Threads, Netty and Kotlin's coroutines.
var workerLoops = []string{
	"ThreadPoolExecutor.runWorker", "QueuedThreadPool$", "EnhancedQueueExecutor$ThreadBody.", "SingleThreadEventExecutor$", "CoroutineScheduler$Worker.",
}

// A pool may have had a queue if its threads worked for busyShare of their time, and on average busyThreads did.
const busyShare, busyThreads = 0.5, 0.5

// checkQueuesRead fails if there is a busy pool whose queue was not read.
func (w *waits) checkQueuesRead(queues map[string]*query.Series) error {
	idle := map[string]float64{}
	for _, sample := range w.Of(model.CauseIdle) {
		idle[sample.Label.Pool] += sample.Value
	}
	var names []string
	for _, pool := range slices.Concat(w.lost, w.cpu).By(check.ByPool) {
		isBusy := w.Mean(pool.Samples) >= busyThreads && pool.Total() >= busyShare*(pool.Total()+idle[pool.Key])
		if isBusy && queues[pool.Key] == nil && len(names) < check.Shown && areWorkers(pool.Samples) {
			names = append(names, check.Quoted(pool.Key))
		}
	}
	if len(names) == 0 {
		return nil
	}
	return fmt.Errorf("the threads of %s were busy, but their queue was not read; docs/metrics.md lists the kinds of pool that are", strings.Join(names, ", "))
}

// areWorkers reports whether some threads are a pool's. A few stacks tell, unless they are cut short.
func areWorkers(samples check.Samples) bool {
	const enough = 16
	for _, sample := range samples[:min(len(samples), enough)] {
		for call := range frames.Calls(sample.Stack) {
			if startsWithAny(model.Method(call.Method()).Short(), workerLoops...) {
				return true
			}
		}
	}
	return false
}
