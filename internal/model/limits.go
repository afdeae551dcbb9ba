package model

// The most that can be asked for: frames in a stack, and samples a second.
const (
	MaxDepth     = 8192
	MaxFrequency = 10_000
)

// A trace of the heap has memory for this many GiB of it, by default and at most.
const (
	DefaultTraceGiB = 8
	MaxTraceGiB     = 256
)
