package model

import "time"

// Metrics is a JVM's state at the end of an interval. A nil part was unavailable, and must not be shown as zero.
type Metrics struct {
	Time time.Time
	// Events is what the probes have counted.
	Events     *EventTotals
	Exceptions *ExceptionCount
	Waiting    *WaitTotals
	Endpoints  *EndpointTotals
	// Heap holds the largest classes of the newest heap profile.
	Heap []ClassUsage
	// Resident breaks the process's resident set size down by use.
	Resident *ResidentMemory
	// Deadlocked counts the threads that are deadlocked.
	Deadlocked *int64
	// Executors holds the thread pools that have been seen at work. It is empty while the JVM is idle.
	Executors []Executor
	// LeakedThreads is the size of the group of threads that leaks, or 0.
	LeakedThreads *int64

	Settings *Settings
	// Swap is nil while the host uses no swap space.
	Swap *Swap

	Pools   []MemoryPool
	Buffers []BufferPool
	Files   *FileDescriptors
	Threads []ThreadCount
	// Virtual is nil until the JVM has run a virtual thread.
	Virtual *VirtualThreads
	Classes *ClassCounts
	JIT     *Compilations
	CPU     CPUUsage
	// Deoptimizations counts by reason, from the JVM's start.
	Deoptimizations map[string]int64
	// CompilerStopped says that the JIT takes no new methods, since the code cache is full.
	CompilerStopped *bool
	// Humongous is nil under any collector but G1.
	Humongous *HumongousRegions
	// Throttling is nil without a CPU quota.
	Throttling *CPUThrottling
	// Allocated is the heap memory that threads have allocated, in bytes. It never falls.
	Allocated *int64
	// ThreadAllocations holds the live threads that have allocated the most, in that order.
	ThreadAllocations []ThreadAllocation
}

// MemoryPool is a pool's sizes in bytes, as its MXBean has them.
type MemoryPool struct {
	Name                                string
	Heap                                bool
	Used, Committed, Limit, UsedAfterGC *int64
}

// HumongousRegions is the bytes of G1's regions for large objects.
type HumongousRegions struct {
	Size int64
	// Unusable is the part of Size that lies behind the objects' ends. It is read only while Size is large.
	Unusable *int64
}

// BufferPool is a pool of NIO buffers, as its MXBean has it. Used and Capacity are in bytes.
type BufferPool struct {
	Name                  string
	Count, Used, Capacity int64
}

// Swap is the process's memory in swap space, and the page faults since its start that had to read from a disk.
type Swap struct{ Bytes, MajorFaults int64 }

// FileDescriptors is the number of descriptors that the process has open, and its limit.
type FileDescriptors struct{ Count, Limit int64 }

// ThreadCount is the number of live platform threads of one sort.
type ThreadCount struct {
	Daemon bool
	// State is a java.lang.Thread.State in lower case.
	State string
	Count int64
}

// VirtualThreads counts those that are alive, those on a carrier, and those that wait for one.
type VirtualThreads struct {
	Count, Mounted, Queued *int64
	// Pinned estimates how long carriers have been blocked with a virtual thread mounted. It is cumulative from Since.
	Pinned time.Duration
	Since  time.Time
}

// ClassCounts are cumulative from the JVM's start.
type ClassCounts struct{ Loaded, Unloaded int64 }

// Compilations are cumulative from the JVM's start.
type Compilations struct {
	Count int64
	Time  time.Duration
}

// CPUUsage is the process's use of processors.
type CPUUsage struct {
	Time *time.Duration
	// Count is how many processors it may use.
	Count *int64
	// Utilization is the share of those that it used since the previous Metrics.
	Utilization *float64
}

// CPUThrottling is what the CPU quota of the JVM's cgroup has done. It is cumulative from Since.
type CPUThrottling struct {
	Since time.Time
	// Limit is the lowest quota of its cgroups, in cores.
	Limit float64
	// Periods counts those in which the cgroup had a thread to run, and ThrottledPeriods those in which it used up its quota.
	Periods, ThrottledPeriods int64
	// Throttled is added up over the CPUs.
	Throttled time.Duration
}

// ThreadAllocation is what one thread has allocated since it started.
type ThreadAllocation struct {
	Thread Thread
	Bytes  int64
}

// EventTotals are cumulative from Since, when the probes were attached.
type EventTotals struct {
	Since time.Time
	GC    []GCDurations
	// Counts has one entry for each attached event, those below its threshold included.
	Counts []EventCount
	// SafepointSync is the time spent bringing threads to safepoints. It is nil without that hook.
	SafepointSync *time.Duration
}

// ExceptionCount is cumulative from Since, when its probe was attached.
type ExceptionCount struct {
	Since time.Time
	Count int64
	// Estimated says that a part of the count was scaled up from samples.
	Estimated bool
}

// GCBounds are the bucket bounds of jvm.gc.duration, in seconds.
var GCBounds = [...]float64{0.01, 0.1, 1, 10}

// GCDurations is one series of the jvm.gc.duration histogram.
type GCDurations struct {
	Name, Action, Cause string
	Buckets             [len(GCBounds) + 1]int64
	Sum, Min, Max       time.Duration
}

// EventCount totals one event. Duration is 0 for an event that has none.
type EventCount struct {
	Event    EventName
	Count    int64
	Duration time.Duration
	// Estimated says that a part of these figures was scaled up from samples.
	Estimated bool
}

// ClassUsage is one class's share of the heap.
type ClassUsage struct {
	Class          string
	Objects, Bytes int64
}
