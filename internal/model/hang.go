package model

// The log record of a hang, and its attributes.
const (
	HangEvent = "jvm.deadlock"
	// HangKindKey has the kinds below, with commas between them.
	HangKindKey = "jvm.deadlock.kind"
	// HangSummaryKey has lines of "KIND: TEXT". A kind's first says what hangs, and each of the others where one thread is.
	HangSummaryKey = "jvm.deadlock.summary"
)

// The kinds of hang.
const (
	HangCycle     = "cycle"
	HangPinned    = "pinned"
	HangSafepoint = "safepoint"
)

// HeldMonitorEvent is the log record of a monitor that a thread held while it waited, in two thread dumps. Only `jvmtap report` makes it.
const HeldMonitorEvent = "jvmtap.monitor.held"
