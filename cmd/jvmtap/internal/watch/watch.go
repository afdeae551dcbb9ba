// Package watch records a running JVM in memory for `jvmtap report`, and asks for a diagnosis of that.
package watch

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/jvmtap/jvmtap/cmd/jvmtap/internal/live"
	"github.com/jvmtap/jvmtap/internal/diagnosis"
	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/jvm/dumper"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/jvm/threaddump"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/internal/signal/deadlock"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const (
	// dumpDepth is enough for findings, which name only the innermost frames.
	dumpDepth = 256
	// beforeEnd puts what is learnt after the last interval into that interval.
	beforeEnd = 200 * time.Millisecond
)

// Watch is a recording of one JVM.
type Watch struct {
	jvm         *observed.JVM
	dumpOptions dumper.Options
	missing     map[check.Signal]error
	began       time.Time
	// monitors are those that threads held at the start while they waited.
	monitors []heldMonitor

	store live.Store
	// unstored counts the reports for which there was no room.
	unstored atomic.Int64
}

// Begin starts a recording with a thread dump, so that even the shortest knows of a deadlock.
func Begin(ctx context.Context, jvm *observed.JVM, options dumper.Options) *Watch {
	options.MaxDepth = dumpDepth
	w := &Watch{jvm: jvm, dumpOptions: options, missing: missing(jvm), began: time.Now()}
	// If this fails, the engine still looks for hangs in each interval.
	if dump, err := dumper.Take(ctx, jvm.Process, options); err == nil {
		w.monitors = heldMonitors(dump)
		// Any other hang counts only once it has lasted.
		if record, hung := deadlock.Describe(&threaddump.Dump{Time: dump.Time, Threads: dump.Threads, Deadlocks: dump.Deadlocks}); hung {
			w.Add(model.Report{Resource: jvm.Resource, Logs: []model.Log{record}})
		}
	}
	return w
}

// Add takes one of the engine's reports.
func (w *Watch) Add(report model.Report) {
	if err := w.store.Add(report); err != nil {
		w.unstored.Add(1)
	}
}

// Diagnose follows the last report.
func (w *Watch) Diagnose(ctx context.Context) (*diagnosis.Result, error) {
	request := diagnosis.Request{Range: index.Range{From: index.At(w.began), To: index.At(time.Now()) + 1}, Missing: w.missing}
	services, _, err := query.Services(w.store.Catalog())
	if err != nil {
		return nil, err
	}
	if len(services) > 0 {
		request.Service = services[0].Name
		w.addHeldMonitors(ctx, services[0].To.Time().Add(-beforeEnd))
	}
	result, err := diagnosis.Diagnose(ctx, w.store.Catalog(), request)
	if err != nil {
		return nil, err
	}
	resource := w.jvm.Resource
	result.PID, result.Service, result.JDK = int64(resource.PID), resource.ServiceName, cmp.Or(result.JDK, resource.RuntimeVersion)
	select {
	case <-w.jvm.Process.Done():
		result.Exited = true
	default:
	}
	if count := w.unstored.Load(); count > 0 {
		result.NoteGap("dropped", check.Counted(count, "interval")+" at the end did not fit in memory; give a shorter --duration, or run the collector")
	}
	return result, nil
}
