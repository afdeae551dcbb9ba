package engine

import (
	"time"

	"go.uber.org/zap"

	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/model"
)

// Limits of Options.
const (
	MaxDepth     = 8192
	MaxFrequency = 10_000
)

// Options say what to observe. Only what they ask for is attached.
type Options struct {
	Filter discovery.Filter
	// Interval is the time between two calls of the sink.
	Interval time.Duration
	MaxDepth int
	// ExactInlining allows the one write to a JVM, which sets its DebugNonSafepoints flag.
	ExactInlining bool

	// CPUFrequency and WallFrequency are in Hz. Zero turns the profile off.
	CPUFrequency, WallFrequency int
	Alloc, Lock                 bool
	// FramesPerSecond caps the total depth of the stack walks of those two, at each probed instruction. Zero means the default.
	FramesPerSecond int
	// HeapInterval is the time between two heap profiles. Zero turns them off.
	HeapInterval time.Duration

	// Events holds the enabled events. Spans, Logs and Metrics say which of their results have a consumer.
	Events               map[model.EventName]model.EventOptions
	Spans, Logs, Metrics bool
	// USDT names probes, such as "hotspot:class__loaded", whose hits become logs. USDTStack adds the Java stack.
	USDT      []string
	USDTStack bool
	// ThreadAllocation adds each thread's allocated bytes to the metrics.
	ThreadAllocation bool
	// ProbeBudget is the share of a JVM's CPU time that one probe may cost. Zero means no limit.
	ProbeBudget float64

	Logger *zap.Logger
}

// Stats are the engine's own figures. All but JVMs and ShedProbes are cumulative.
type Stats struct {
	// JVMs is how many are observed now.
	JVMs int64
	// Unreadable counts JVMs that were found but could not be observed.
	Unreadable int64
	Samples    map[model.ProfileType]int64
	// RestingWalks counts the walks of threads off the CPU. One that has not run since its last needs none.
	RestingWalks int64
	// UnwindFailures counts samples by the reason in their marker frame.
	UnwindFailures map[string]int64
	// Dropped counts lost samples and events by the limit that they met.
	Dropped map[string]int64
	// ShedProbes counts, by event, the JVMs whose probe is detached now for being over its budget.
	ShedProbes map[string]int64
}
