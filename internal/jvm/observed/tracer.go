package observed

import (
	"errors"
	"fmt"

	"github.com/jvmtap/jvmtap/hotspot/tracer"
)

// tracing is what is known of the application's OpenTelemetry tracer.
type tracing struct {
	search *tracer.Search
	// missing is the reason why trace ids are not being read.
	missing error
}

// FindTracer searches the classes loaded since its last call for an OpenTelemetry tracer. It returns an error if the
// JVM's current spans cannot be read. After Watch, it passes what it finds to the BPF programs.
func (j *JVM) FindTracer() error {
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
	layout, t.missing = t.search.Layout()
	if j.Target != nil {
		if err := j.Target.SetTracer(layout); err != nil {
			t.missing = fmt.Errorf("%w (%w)", tracer.ErrUnknownTracer, err)
		} else if err := j.Target.Update(); err != nil {
			t.missing = j.Explain(err)
		}
	}
	return t.missing
}

// Traced reports whether FindTracer has found a tracer that we know.
func (j *JVM) Traced() bool { return j.tracing.search != nil && j.tracing.missing == nil }
