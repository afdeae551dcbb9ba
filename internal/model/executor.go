package model

// The log record of a stuck pool, and its attributes. Those are named like the metrics of a pool.
const (
	StuckPoolLog       = "jvm.executor.stuck"
	ExecutorNameKey    = "jvm.executor.name"
	ExecutorQueueKey   = "jvm.executor.queue.size"
	ExecutorThreadsKey = "jvm.executor.thread.count"
)

// Executor is the sum of the thread pools whose workers share a name. A nil figure is not known for one of them.
type Executor struct {
	// Name is the ThreadPool of its workers' names.
	Name    string
	Threads int64
	// Active counts the threads that run a task. Limit is nil for a pool without one, too.
	Active, Limit *int64
	// Queued counts the tasks that wait for a thread. Completed never falls.
	Queued, Completed *int64
}
