package engine

import (
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
	"github.com/jvmtap/jvmtap/unwinder"
)

// Limits of Options.
const (
	MaxDepth     = model.MaxDepth
	MaxFrequency = model.MaxFrequency
)

// Options say what to observe.
type Options = signal.Options

// Stats are the engine's self-monitoring counters. All but JVMs and ShedProbes are cumulative.
type Stats struct {
	// JVMs is how many are observed now.
	JVMs int64
	// Unreadable counts JVMs that were found but could not be observed.
	Unreadable int64
	Samples    map[model.ProfileType]int64
	unwinder.Effort
	// UnwindFailures counts samples by the reason in their marker frame.
	UnwindFailures map[string]int64
	// Dropped counts lost samples and events, by the limit that caused the loss.
	Dropped map[string]int64
	// ShedProbes counts, by event, the JVMs whose probe is detached now for being over its budget.
	ShedProbes map[string]int64
}
