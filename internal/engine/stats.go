package engine

import (
	"maps"
	"sync"

	"github.com/jvmtap/jvmtap/internal/model"
)

type stats struct {
	mu     sync.Mutex
	values Stats
	drops  dropLedger
	// final is set once the kernel's last drop counts are copied to values. The BPF maps may then be closed.
	final bool
}

func (s *stats) update(change func(*Stats)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.values.Samples == nil {
		s.values = Stats{
			Samples: map[model.ProfileType]int64{}, UnwindFailures: map[string]int64{}, Dropped: map[string]int64{}, ShedProbes: map[string]int64{},
		}
		s.drops = dropLedger{shared: dropCounts{}, jvms: map[model.PID]*jvmDrops{}}
	}
	change(&s.values)
}

func (s *stats) readKernelDrops(k kernel) {
	if s.final {
		return
	}
	if effort, err := k.Effort(); err == nil {
		s.values.Effort = effort
	}
	if drops, err := k.Drops(); err == nil {
		maps.Copy(s.values.Dropped, drops)
		maps.Copy(s.drops.shared, drops)
	}
}

func (s *stats) keepKernelDrops(k kernel) {
	s.update(func(*Stats) {
		s.readKernelDrops(k)
		s.final = true
	})
}

// Stats returns a copy of the engine's self-monitoring counters.
func (e *Engine) Stats() (copied Stats) {
	e.stats.update(func(s *Stats) {
		e.stats.readKernelDrops(e.kernel)
		copied = Stats{
			JVMs: s.JVMs, Unreadable: s.Unreadable, Effort: s.Effort, Samples: maps.Clone(s.Samples),
			UnwindFailures: maps.Clone(s.UnwindFailures), Dropped: maps.Clone(s.Dropped), ShedProbes: maps.Clone(s.ShedProbes),
		}
	})
	return copied
}
