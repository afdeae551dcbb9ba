package model

// The log records of a JVM's end, and of its failures for lack of memory.
const (
	ExitLog        = "jvm.exit"
	OutOfMemoryLog = "jvm.out_of_memory"
	OOMKillLog     = "jvm.oom_kill"
)

// The attributes of ExitLog.
const (
	ExitReasonKey = "jvm.exit.reason"
	ExitCodeKey   = "process.exit.code"
	ExitSignalKey = "jvm.exit.signal"
	// These are set for a crash.
	CrashErrorKey = "jvm.crash.error"
	CrashFrameKey = "jvm.crash.frame"
	CrashFileKey  = "jvm.crash.file"
)

// ExitReason says why a JVM ended. It is the value of ExitReasonKey.
type ExitReason string

// The reasons.
const (
	// CleanExit is exit code 0, or the JVM's answer to SIGTERM, SIGINT or SIGHUP.
	CleanExit ExitReason = "clean"
	// FailedExit is any other exit code, and KilledExit any other signal.
	FailedExit ExitReason = "exit_code"
	KilledExit ExitReason = "signal"
	// CrashExit is a fatal error, for which the JVM wrote an hs_err file.
	CrashExit ExitReason = "crash"
	// OOMKillExit is the kernel's OOM killer, and OutOfMemoryExit is -XX:+ExitOnOutOfMemoryError.
	OOMKillExit     ExitReason = "oom_kill"
	OutOfMemoryExit ExitReason = "out_of_memory"
)
