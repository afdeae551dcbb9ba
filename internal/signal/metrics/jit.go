package metrics

import (
	"maps"

	"github.com/jvmtap/jvmtap/hotspot/codecache"
	"github.com/jvmtap/jvmtap/internal/model"
)

// trapReader totals the JVM's counters of deoptimisations, which a storm makes wrap around within hours.
type trapReader struct {
	counters *codecache.TrapCounters
	err      error
	last     map[string]codecache.TrapCount
	totals   map[string]int64
}

func newTrapReader(code *codecache.CodeCache) trapReader {
	counters, err := code.TrapCounters()
	// The commonest reason starts at 0, so that a JVM without any deoptimisation has a series too.
	return trapReader{counters: counters, err: err, totals: map[string]int64{"unstable_if": 0}}
}

func (t *trapReader) read(m *model.Metrics) error {
	if t.err != nil {
		return t.err
	}
	counts, err := t.counters.ByReason()
	if err != nil {
		return err
	}
	for reason, count := range counts {
		t.totals[reason] += count.Since(t.last[reason])
	}
	t.last, m.Deoptimizations = counts, maps.Clone(t.totals)
	return nil
}

func (r *Reader) readCompilerState(m *model.Metrics) error {
	stopped, err := r.vm.Code.CompilerStopped()
	if err == nil {
		m.CompilerStopped = &stopped
	}
	return err
}
