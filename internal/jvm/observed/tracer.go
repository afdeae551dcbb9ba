package observed

import (
	"errors"
	"fmt"

	"github.com/jvmtap/jvmtap/hotspot/tracer"
)

// tracing is what is known of the application's tracer.
type tracing struct {
	search *tracer.Search
	// missing is why no ids are read.
	missing error
}

// FindTracer looks at the classes that were loaded since its last call, and says why the JVM's spans cannot be
// read. After Watch it tells the kernel what it finds.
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
	if layout, t.missing = t.search.Layout(); j.Target != nil {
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
