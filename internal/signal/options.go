package signal

import (
	"cmp"
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder/capture"
)

// Options say what to observe. Only what they ask for is attached.
type Options struct {
	Filter discovery.Filter
	// Interval is the time between two reports of a JVM.
	Interval time.Duration
	MaxDepth int
	// ExactInlining allows the one write to a JVM, which sets its DebugNonSafepoints flag.
	ExactInlining bool
	// DebugDirs hold debug files for every JVM's stripped libraries.
	DebugDirs []string

	// CPUFrequency and WallFrequency are in Hz. Zero turns the profile off.
	CPUFrequency, WallFrequency    int
	Alloc, Lock, OffCPU, LockOwner bool
	// WholeWaits has, by cause, the length from which each wait is in Report.Waits. Idle waits never are. A lock's owner
	// needs LockOwner, and CPUFrequency to be seen while it runs.
	WholeWaits map[model.WaitCause]time.Duration
	// WaitTime is the metric of the time off the CPU, by cause.
	WaitTime bool
	// EndpointTotals is the metrics of each endpoint, which add up the cpu, off_cpu and alloc profiles.
	EndpointTotals bool
	// Exceptions is that profile, and ExceptionCount its metric.
	Exceptions, ExceptionCount bool
	// Native is the profile of native memory that is not yet freed.
	Native bool
	// FramesPerSecond limits how many frames those profiles may walk per second, at each probed instruction. Zero means
	// the default.
	FramesPerSecond int
	// Timestamps gives each sample of the cpu and off_cpu profiles its time.
	Timestamps bool
	// HeapInterval and HoldersInterval are the time between two such profiles. Zero turns them off.
	HeapInterval, HoldersInterval time.Duration
	// HoldersOnGrowth takes a holders profile when the heap after GC keeps rising towards its limit.
	HoldersOnGrowth bool
	// MaxTraceGiB is the largest heap that a traversal from the GC roots may cover. Zero means the default.
	MaxTraceGiB int

	// Events holds the enabled events. Spans, Logs and Metrics say which of their results have a consumer.
	Events               map[model.EventName]model.EventOptions
	Spans, Logs, Metrics bool
	// USDT names probes, such as "hotspot:class__loaded", whose hits become logs. USDTStack adds the Java stack.
	USDT      []string
	USDTStack bool
	// SpanLinks reads the ids of the application's current span, for samples, events and logs.
	SpanLinks bool
	// Endpoints labels the samples and waits of a request with the name of its local root span.
	Endpoints bool
	// RequestSpans, with SpanLinks, adds a span to a sampled request for each long wait or pause in it, even for
	// the waits that are not among Events.
	RequestSpans bool
	// ThreadAllocation adds each thread's allocated bytes to the metrics.
	ThreadAllocation bool
	// Executors adds the sizes and queues of thread pools to the metrics.
	Executors bool
	// Resident breaks the resident set size down by use: in the metrics, and in the log record of a JVM that the
	// kernel's OOM killer ends.
	Resident bool
	// ProbeBudget is the share of a JVM's CPU time that its probes may cost together. Zero means no limit.
	ProbeBudget float64
	// BudgetName is the name of the budget's setting in messages. It defaults to probe_budget.
	BudgetName string

	// ReportContext is for slow work in a Source's Report, such as a thread dump. The engine sets it, and ends it soon
	// after it begins to stop, so that the last reports are still delivered.
	ReportContext context.Context

	Logger *zap.Logger
	// Capture is for tests of the walker.
	Capture *capture.Options
}

// defaultFramesPerSecond allows a web server's deep stacks about 20 walks a second, and shallow ones up to 100.
const defaultFramesPerSecond = 800

// WalkLimit is FramesPerSecond, or its default.
func (o *Options) WalkLimit() int { return cmp.Or(o.FramesPerSecond, defaultFramesPerSecond) }
