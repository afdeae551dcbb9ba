package engine

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/jvmtap/jvmtap/internal/model"
)

// dropCounts counts lost samples and events, by the limit that caused the loss.
type dropCounts = map[string]int64

// harmlessDrops are only counted, since they make no figure wrong. Waits past their limit are sampled without bias. An
// event's end is unpaired if its probe was attached meanwhile, or if its begin was lost, which is counted by itself.
// A failure to close or to resend is logged by itself, and loses nothing that is not counted elsewhere.
var harmlessDrops = []string{"exact_waits_full", "event_unpaired", "close_failed", "resend_failed"}

// losses returns the limits that have lost something, in order.
func losses(counts dropCounts) []string {
	var limits []string
	for limit, count := range counts {
		if count > 0 && !slices.Contains(harmlessDrops, limit) {
			limits = append(limits, limit)
		}
	}
	slices.Sort(limits)
	return limits
}

// dropLedger remembers whose data was dropped, and who has been told. The mutex of stats guards it.
type dropLedger struct {
	// shared has the totals of the drops that belong to no known JVM.
	shared dropCounts
	jvms   map[model.PID]*jvmDrops
	logged []string
}

// jvmDrops has what a JVM's next report must tell.
type jvmDrops struct {
	own dropCounts
	// sharedBefore is the ledger's shared totals at the JVM's last report.
	sharedBefore dropCounts
}

// drop counts lost data that belongs to no known JVM, and returns the limit's new total.
func (s *stats) drop(limit string, count int64) (total int64) { return s.dropOf(0, limit, count) }

// dropOf is like drop, for the data of one JVM.
func (s *stats) dropOf(pid model.PID, limit string, count int64) (total int64) {
	s.update(func(values *Stats) {
		values.Dropped[limit] += count
		total = values.Dropped[limit]
		if pid == 0 {
			s.drops.shared[limit] += count
		} else if jvm := s.drops.jvms[pid]; jvm != nil {
			jvm.own[limit] += count
		}
	})
	return total
}

// followDrops keeps a JVM's drops for its reports, until the returned function is called.
func (s *stats) followDrops(pid model.PID) (stop func()) {
	jvm := &jvmDrops{own: dropCounts{}}
	s.update(func(*Stats) { jvm.sharedBefore, s.drops.jvms[pid] = maps.Clone(s.drops.shared), jvm })
	return func() {
		s.update(func(*Stats) {
			// A new JVM may have the PID by now.
			if s.drops.jvms[pid] == jvm {
				delete(s.drops.jvms, pid)
			}
		})
	}
}

// takeDropLogs returns a log record for each limit that has lost data of a JVM, or may have, since the last call.
func (s *stats) takeDropLogs(pid model.PID, end time.Time) (logs []model.Log) {
	s.update(func(*Stats) {
		jvm := s.drops.jvms[pid]
		if jvm == nil {
			return
		}
		for _, limit := range losses(jvm.own) {
			logs = append(logs, dropLog(limit, jvm.own[limit], false, end))
		}
		clear(jvm.own)
		for _, limit := range losses(s.drops.shared) {
			if count := s.drops.shared[limit] - jvm.sharedBefore[limit]; count > 0 {
				logs = append(logs, dropLog(limit, count, true, end))
				jvm.sharedBefore[limit] += count
			}
		}
	})
	return logs
}

func dropLog(limit string, count int64, shared bool, end time.Time) model.Log {
	message := fmt.Sprintf("Samples or events were dropped: %d, as %s", count, limit)
	if shared {
		message += ". The count is of all JVMs on the host"
	}
	// A range does not include its end, and the record must lie in its interval.
	return model.Log{
		Name: model.DropLogPrefix + limit, Time: end.Add(-time.Millisecond), Severity: model.Warning, Message: message,
		Attributes: []model.Attribute{model.Int(model.DropCountKey, count), model.Bool(model.DropSharedKey, shared)},
	}
}

// noteDrops reads the kernel's drops, and logs the first drop of each limit.
func (e *Engine) noteDrops() {
	var first []string
	e.stats.update(func(values *Stats) {
		e.stats.readKernelDrops(e.kernel)
		first = slices.DeleteFunc(losses(values.Dropped), func(limit string) bool { return slices.Contains(e.stats.drops.logged, limit) })
		e.stats.drops.logged = append(e.stats.drops.logged, first...)
	})
	for _, limit := range first {
		e.options.Logger.Warn("Some data was dropped; docs/limits.md explains the limit", zap.String("limit", limit))
	}
}
