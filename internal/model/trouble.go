package model

import "time"

// The names of the log records of the JVM's own troubles.
const (
	DeoptimizationStormLog = "jvm.deoptimization.storm"
	ThreadLeakLog          = "jvm.thread.leak"
	ClassLoaderLeakLog     = "jvm.class_loader.leak"
	SlowSafepointLog       = "jvm.safepoint.slow"
	SystemGCLog            = "jvm.system_gc"
)

// StormDeoptimizationRate is the number of deoptimisations a second from which they are a storm, if they last.
const StormDeoptimizationRate = 1000

// IsDeoptimizationStorm reports whether this many deoptimisations in this time are a storm. A large program that warms up
// has a few thousand in all.
func IsDeoptimizationStorm(count float64, within time.Duration) bool {
	const least = 10_000
	return count >= max(least, StormDeoptimizationRate*within.Seconds())
}

// SlowSafepoint is the time to safepoint from which the thread that caused it is looked for.
const SlowSafepoint = 100 * time.Millisecond
