package model

// DropLogPrefix starts the name of the log record that counts what one limit has dropped in an interval. The limit's name follows.
const DropLogPrefix = "jvmtap.dropped."

// The attributes of that record.
const (
	DropCountKey = "jvmtap.dropped.count"
	// DropSharedKey is true if the count is of all the host's JVMs, since it is not known whose data was dropped.
	DropSharedKey = "jvmtap.dropped.shared"
)
