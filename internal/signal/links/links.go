// Package links gives samples and events the ids of the application's current span. The kernel reads them;
// this keeps it up to date with the tracer's classes, which may be loaded at any time.
package links

import (
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/jvmtap/jvmtap/hotspot/tracer"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
	"github.com/jvmtap/jvmtap/unwinder"
)

// Signal is span_links.
var Signal = signal.Signal{
	Name: "span_links",
	Load: func(options *signal.Options, kernel *unwinder.Options) { kernel.Spans = options.SpanLinks },
	Start: func(options *signal.Options, jvm *observed.JVM) signal.Source {
		if !options.SpanLinks {
			return nil
		}
		s := &source{jvm: jvm}
		s.Woken()
		return s
	},
	Check: func(jvm *observed.JVM) []signal.Finding {
		finding := signal.Finding{Name: "span_links", From: "OpenTelemetry's context"}
		if err := jvm.FindTracer(); errors.Is(err, tracer.ErrNoTracer) {
			finding.Lacks = []string{"a tracer: " + err.Error()}
		} else {
			finding.Missing = err
		}
		return []signal.Finding{finding}
	},
}

type source struct {
	jvm *observed.JVM
	// missing is why no ids are read, and since is when that was first reported.
	missing         error
	since           time.Time
	told, toldFound bool
	stopped         bool
}

// Woken searches for a tracer whenever the kernel has sent new methods, which is how a newly loaded one shows up.
func (s *source) Woken() {
	if s.stopped {
		return
	}
	s.missing = s.jvm.FindTracer()
	if s.missing == nil && !s.toldFound {
		s.toldFound = true
		s.jvm.Logger.Info("Reading the JVM's trace ids")
	}
}

// Report logs why ids cannot be read only once that has persisted, since a tracer that is starting has loaded only some
// of its classes.
func (s *source) Report(*model.Report, bool) {
	const lasting = 2 * time.Second
	if s.missing == nil || errors.Is(s.missing, tracer.ErrNoTracer) {
		s.since = time.Time{}
	} else if s.since.IsZero() {
		s.since = time.Now()
	} else if time.Since(s.since) > lasting && !s.told && !s.stopped && !errors.Is(s.jvm.Explain(s.missing), discovery.ErrNoProcess) {
		s.told = true
		s.jvm.Logger.Warn("This JVM's trace ids cannot be read", zap.Error(s.missing))
	}
}

func (s *source) Stop() { s.stopped = true }
