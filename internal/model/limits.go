package model

// The most that can be asked for: frames in a stack, and samples a second.
const (
	MaxDepth     = 8192
	MaxFrequency = 10_000
)
