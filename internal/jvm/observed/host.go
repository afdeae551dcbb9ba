package observed

import (
	"os"

	"go.uber.org/zap"

	"github.com/jvmtap/jvmtap/internal/jvm/libraries"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

// HostOptions say how JVMs are observed. The zero value is enough to read their memory.
type HostOptions struct {
	// Unwinder and MaxDepth are needed from JVM.Watch on.
	Unwinder *unwinder.Unwinder
	MaxDepth int
	// ProbeBudget is the share of a JVM's CPU time that its probes may cost together, or 0 for no limit.
	ProbeBudget float64
	// BudgetName is the name of the budget's setting in messages. It defaults to probe_budget.
	BudgetName string
	// DebugDirs hold debug files for every JVM's stripped libraries.
	DebugDirs []string
	Logger    *zap.Logger
	// Dropped is called to count a JVM's lost data, by the limit that caused the loss. Any goroutine may call it.
	Dropped func(pid model.PID, limit string, count int64)
}

// Host is what all JVMs share. NewHost makes one.
type Host struct {
	options   HostOptions
	libraries *libraries.Cache
}

// NewHost returns a Host. It needs no closing, and the caller remains responsible for closing the unwinder.
func NewHost(options HostOptions) *Host {
	if options.Logger == nil {
		options.Logger = zap.NewNop()
	}
	if options.Dropped == nil {
		options.Dropped = func(model.PID, string, int64) {}
	}
	for _, dir := range options.DebugDirs {
		if _, err := os.Stat(dir); err != nil {
			options.Logger.Warn("A folder of debug files cannot be read; create or mount it", zap.Error(err))
		}
	}
	return &Host{options: options, libraries: libraries.New(options.Unwinder, options.DebugDirs)}
}

// UseUnwinder sets the unwinder of a Host that was created before it had loaded. Call it before any Watch.
func (h *Host) UseUnwinder(u *unwinder.Unwinder) {
	h.options.Unwinder = u
	h.libraries.UseUnwinder(u)
}
