// Package links gives samples and events the ids of the application's current span, and the name of its request. The
// kernel reads them; this keeps it up to date with the tracer's classes, which may be loaded at any time.
package links

import (
	"errors"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/tracer"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
	"github.com/jvmtap/jvmtap/unwinder"
)

// Name is the signal's name, and that of its finding.
const Name = "span_links"

// Signal is span_links, and the reading of endpoints.
var Signal = signal.Signal{
	Name: Name,
	Load: func(options *signal.Options, kernel *unwinder.Options) {
		kernel.Spans, kernel.Endpoints = options.SpanLinks, options.Endpoints
	},
	Start: func(options *signal.Options, jvm *observed.JVM) signal.Source {
		if !options.SpanLinks && !options.Endpoints {
			return nil
		}
		s := &source{jvm: jvm, wanted: tracer.Wanted{Spans: options.SpanLinks, Endpoints: options.Endpoints}, told: map[string]bool{}}
		s.Woken()
		return s
	},
	Check: func(jvm *observed.JVM) []signal.Finding {
		finding := signal.Finding{Name: Name}
		if err := jvm.FindTracer(tracer.Wanted{Spans: true}); errors.Is(err, tracer.ErrNoTracer) {
			finding.Lacks = []string{"a tracer: " + err.Error()}
		} else if err != nil {
			finding.Missing = err
		} else {
			finding.Lacks = []string{"proof: it has " + tracersOf(jvm) + ", but only samples can show that its spans are read"}
		}
		return []signal.Finding{finding}
	},
}

// RoutesSignal gives a request's early samples their route. It must come after every signal that has such samples.
var RoutesSignal = signal.Signal{
	Name: "routes",
	Start: func(options *signal.Options, jvm *observed.JVM) signal.Source {
		if !options.Endpoints {
			return nil
		}
		return routes{jvm}
	},
	Check: func(*observed.JVM) []signal.Finding { return nil },
}

type routes struct{ jvm *observed.JVM }

func (r routes) Report(report *model.Report, _ bool) { r.jvm.Endpoints.Complete(report) }
func (routes) Stop()                                 {}

func tracersOf(jvm *observed.JVM) string { return strings.Join(jvm.Tracers(), " and ") }

const (
	// A tracer that is starting has loaded only some of its classes, so a problem is logged once it has lasted this long.
	lasting = 2 * time.Second
	// manySamples is how many samples in no span are worth a line, if none has been in one.
	manySamples = 10_000
	maxLines    = 16
)

type source struct {
	jvm    *observed.JVM
	wanted tracer.Wanted
	// missing is why no ids are read, and since is when that was first reported.
	missing error
	since   time.Time
	unread  map[oops.Klass]firstSeen
	told    map[string]bool
	stopped bool
}

// firstSeen is the first report with samples that a class has stopped, and their number.
type firstSeen struct {
	at      time.Time
	samples int64
}

// Woken searches for a tracer whenever the kernel has sent new methods, which is how a newly loaded one shows up.
func (s *source) Woken() {
	if !s.stopped {
		s.missing = s.jvm.FindTracer(s.wanted)
	}
}

// Report logs what has come of looking for spans. It says each thing once.
func (s *source) Report(*model.Report, bool) {
	if s.stopped {
		return
	}
	if s.missing == nil || errors.Is(s.missing, tracer.ErrNoTracer) {
		s.since = time.Time{}
	} else if s.since.IsZero() {
		s.since = time.Now()
	} else if time.Since(s.since) > lasting && s.isNews("missing") && !errors.Is(s.jvm.Explain(s.missing), discovery.ErrNoProcess) {
		s.jvm.Logger.Warn("This JVM's trace ids cannot be read", zap.Error(s.missing))
	}
	reads := s.jvm.SpanReads()
	if reads.Read > 0 && s.isNews("read") {
		s.jvm.Logger.Info("Reading the JVM's trace ids", zap.Strings("tracers", s.jvm.Tracers()), zap.Int64("samples", reads.Read))
	}
	if reads.Read == 0 && len(reads.Unread) == 0 && reads.Outside >= manySamples && s.isNews("outside") {
		s.jvm.Logger.Info("The JVM has a tracer's classes, but no sample has been in a span",
			zap.Strings("tracers", s.jvm.Tracers()), zap.Int64("samples", reads.Outside))
	}
	s.logUnread(reads)
}

func (s *source) logUnread(reads observed.SpanReads) {
	unread := map[oops.Klass]firstSeen{}
	for klass, samples := range reads.Unread {
		first, seen := s.unread[klass]
		if !seen {
			first = firstSeen{time.Now(), samples}
		}
		unread[klass] = first
		if samples <= first.samples || time.Since(first.at) < lasting {
			continue
		}
		if class := s.jvm.UnreadClass(klass); class != "" && s.isNews("class "+class) {
			s.jvm.Logger.Warn("Some of this JVM's trace ids cannot be read, since their way leads through an unknown class",
				zap.String("class", class), zap.String("read", shareRead(reads)))
		}
	}
	s.unread = unread
}

func (s *source) isNews(what string) bool {
	if s.told[what] || len(s.told) == maxLines {
		return false
	}
	s.told[what] = true
	return true
}

func (s *source) Stop() { s.stopped = true }
