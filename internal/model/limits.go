package model

// The most that can be asked for: frames in a stack, and samples a second.
const (
	MaxDepth     = 8192
	MaxFrequency = 10_000
)

// The size of heap, in GiB, that a traversal from the GC roots may cover: the default and the maximum.
const (
	DefaultTraceGiB = 8
	MaxTraceGiB     = 256
)
