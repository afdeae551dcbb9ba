// Package links gives samples and events the ids of the application's current span. The kernel reads them;
// this keeps it up to date with the tracer's classes, which may be loaded at any time.
package links

import (
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/jvm/tracer"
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
		s.look(false)
		return s
	},
	Check: func(jvm *observed.JVM) []signal.Finding {
		finding := signal.Finding{Name: "span_links", From: "OpenTelemetry's context"}
		if err := jvm.FindTracer(false); errors.Is(err, tracer.ErrNoTracer) {
			finding.Lacks = []string{"a tracer: " + err.Error()}
		} else {
			finding.Missing = err
		}
		return []signal.Finding{finding}
	},
}

type source struct {
	jvm           *observed.JVM
	next, checked time.Time
	// missing is the result of the last look, and told the last that was logged.
	missing, told error
	toldFound     bool
	stopped       bool
}

// look takes a fiftieth of the time at most, however fast the JVM loads classes.
func (s *source) look(recheck bool) {
	const shortestRest = 200 * time.Millisecond
	if s.stopped || time.Now().Before(s.next) {
		return
	}
	started := observed.CPUTime(0)
	s.missing = s.jvm.FindTracer(recheck)
	s.next = time.Now().Add(max(shortestRest, min(50*(observed.CPUTime(0)-started), 10*time.Second)))
	if s.missing == nil && !s.toldFound {
		s.toldFound = true
		s.jvm.Logger.Info("Reading the JVM's trace ids")
	}
}

// Woken is when a tracer appears: the kernel has met methods that it had not seen.
func (s *source) Woken() { s.look(false) }

// Report waits for a second look before it complains, since a tracer that is starting has only some classes.
func (s *source) Report(*model.Report, bool) {
	before, recheck := s.missing, time.Since(s.checked) > time.Minute
	if s.look(recheck); recheck {
		s.checked = time.Now()
	}
	lasting := before != nil && s.missing != nil && !errors.Is(before, tracer.ErrNoTracer) && !errors.Is(s.missing, tracer.ErrNoTracer)
	if lasting && s.told == nil && !s.stopped && !errors.Is(s.jvm.Explain(s.missing), discovery.ErrNoProcess) {
		s.told = s.missing
		s.jvm.Logger.Warn("This JVM's trace ids cannot be read", zap.Error(s.missing))
	}
}

func (s *source) Stop() { s.stopped = true }
