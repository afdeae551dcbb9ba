// Package marker lists the frames that stand in a stack where real ones are missing or not certain.
package marker

// Marker is one such frame. Its zero value is none.
type Marker uint8

// The markers. docs/stack-walking.md says what each means.
const (
	None Marker = iota
	Truncated
	FrozenFrames
	UnseenAllocation
	StaleMethod
	StaleClass
	StaleLibrary
	NamingLimit
	TooManyStacks
	// Approximate replaces no frame and is not a failure. It says that the inlined frames on its leaf side are a guess.
	Approximate
	UnreadableMethod
	LostStack
	// Untracked is the root of native blocks that may have been freed unseen.
	Untracked
	// UnknownOwner stands for the stack of a lock's owner that no sample found, or that the lock does not record.
	UnknownOwner

	UnreadableStack
	UnreadableMemory
	NoCodeBlob
	InterpreterFrame
	UnknownInstructions
	BadReturnAddress
	UnknownLibrary
	NativeFrame
	Deoptimizing
	Continuation
	NeverStill
)

var table = [...]struct {
	reason       string
	unwindFailed bool
}{
	Truncated:        {reason: "truncated"},
	FrozenFrames:     {reason: "frozen frames"},
	UnseenAllocation: {reason: "unseen allocation"},
	StaleMethod:      {reason: "stale method"},
	StaleClass:       {reason: "stale class"},
	StaleLibrary:     {reason: "stale library"},
	NamingLimit:      {reason: "naming limit"},
	Approximate:      {reason: "approximate"},
	TooManyStacks:    {reason: "too many stacks"},
	UnreadableMethod: {reason: "unreadable method"},
	LostStack:        {reason: "lost stack"},
	Untracked:        {reason: "no longer tracked"},
	UnknownOwner:     {reason: "unknown owner"},

	UnreadableStack:     {"unreadable stack", true},
	UnreadableMemory:    {"unreadable memory", true},
	NoCodeBlob:          {"no code blob", true},
	InterpreterFrame:    {"interpreter frame", true},
	UnknownInstructions: {"unknown instructions", true},
	BadReturnAddress:    {"bad return address", true},
	UnknownLibrary:      {"unknown library", true},
	NativeFrame:         {"native frame", true},
	Deoptimizing:        {"deoptimizing", true},
	Continuation:        {"continuation", true},
	NeverStill:          {"the thread was never still or sampled", true},
}

// Reason is the marker's value in the collector's own telemetry, such as "no code blob".
func (m Marker) Reason() string { return table[m].reason }

// UnwindFailed reports whether the walk ended because it could not find the next frame.
func (m Marker) UnwindFailed() bool { return table[m].unwindFailed }

// String is the frame's name without its brackets, such as "unwind failed: no code blob".
func (m Marker) String() string {
	if m.UnwindFailed() {
		return "unwind failed: " + m.Reason()
	}
	return m.Reason()
}

// Name is the frame's name.
func (m Marker) Name() string { return "[" + m.String() + "]" }

// Named returns the marker whose frame has a name, or None.
func Named(name string) Marker {
	for m := None + 1; int(m) < len(table); m++ {
		if m.Name() == name {
			return m
		}
	}
	return None
}
