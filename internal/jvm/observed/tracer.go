package observed

import (
	"errors"

	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/tracer"
	"github.com/jvmtap/jvmtap/unwinder"
)

// tracing is what is known of the application's tracer.
type tracing struct {
	search *tracer.Search
	// missing is the reason why trace ids are not being read.
	missing error
	names   []string
	reads   SpanReads
}

// FindTracer searches the classes loaded since its last call for a tracer. It returns an error if there is none in which
// to look for what is wanted. After Watch, it passes what it finds to the BPF programs.
func (j *JVM) FindTracer(wanted tracer.Wanted) error {
	t := &j.tracing
	if t.search == nil {
		if err := j.ReadLayout(); err != nil {
			return err
		}
		if j.Layout.Movement.Active == 0 {
			return errors.New("where this JVM's collector moves objects to cannot be read without libjvm's symbols")
		}
		t.search, t.missing = tracer.NewSearch(j.VM.Objects), tracer.ErrNoTracer
	}
	if !t.search.Update() {
		return t.missing
	}
	var layout *tracer.Layout
	layout, t.missing = t.search.Layout(wanted)
	t.names, t.reads.Unread = nil, nil
	if layout != nil {
		t.names = layout.Tracers
	}
	if j.Target != nil {
		if err := j.Target.SetTracer(layout); err != nil {
			t.missing = err
		} else if err := j.Target.Update(); err != nil {
			t.missing = j.Explain(err)
		}
	}
	return t.missing
}

// Tracers names the tracers in which the kernel looks for spans. Only SpanReads says whether it finds any.
func (j *JVM) Tracers() []string {
	if j.tracing.missing != nil {
		return nil
	}
	return j.tracing.names
}

// SpanReads counts samples by what came of looking for their span.
type SpanReads struct {
	// Read had their ids, and Outside were in no span or met a GC.
	Read, Outside int64
	// Unread has the others, by the class that stopped the search, since the tracer's classes last changed.
	Unread map[oops.Klass]int64
}

// CountSpanRead adds samples to SpanReads.
func (j *JVM) CountSpanRead(key unwinder.Key, samples int64) {
	const maxClasses = 16
	reads := &j.tracing.reads
	switch {
	case key.Span != unwinder.Span{}:
		reads.Read += samples
	case key.Unread == 0:
		if len(j.Tracers()) > 0 {
			reads.Outside += samples
		}
	case reads.Unread == nil:
		reads.Unread = map[oops.Klass]int64{key.Unread: samples}
	case len(reads.Unread) < maxClasses || reads.Unread[key.Unread] > 0:
		reads.Unread[key.Unread] += samples
	}
}

// SpanReads returns the counts so far. The caller must not change their map.
func (j *JVM) SpanReads() SpanReads { return j.tracing.reads }

// UnreadClass names a class of SpanReads. It returns "" for one that FindTracer knows but has yet to come across.
func (j *JVM) UnreadClass(klass oops.Klass) string {
	r := j.VM.NewReader()
	name := j.VM.Objects.ClassName(r, klass)
	if r.Err != nil || j.tracing.search.Awaits(klass, name) {
		return ""
	}
	return name
}
