package executors

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/jvmtap/jvmtap/hotspot/executor"
	"github.com/jvmtap/jvmtap/internal/format/jstack"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/jvm/dumper"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/jvm/threaddump"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
)

const (
	minThreshold = time.Second
	// dumpInterval is the least time between two dumps of one JVM. A dump loads BPF programs, and a pool of long tasks looks
	// stuck again and again.
	dumpInterval = 10 * time.Minute
	// maxRecords limits the records of one report. The other pools have their turn in the next.
	maxRecords = 4
)

// stalls finds the pools that are stuck: each worker stays in one task, while other tasks wait in the queue.
type stalls struct {
	threshold time.Duration
	takeDump  func() (*threaddump.Dump, error)
	logger    *zap.Logger

	current  map[progress]*stall
	nextDump time.Time
}

// progress changes when a pool finishes a task, or gets or loses a worker.
type progress struct {
	oldestWorker, completed int64
	workers                 int
}

type stall struct {
	since          time.Time
	logged, dumped bool
}

func newStalls(options *signal.Options, event model.EventOptions, jvm *observed.JVM) *stalls {
	return &stalls{
		threshold: max(event.Threshold, minThreshold), logger: jvm.Logger,
		takeDump: func() (*threaddump.Dump, error) {
			return dumper.TakeForLog(options.ReportContext, jvm, dumper.Options{MaxDepth: options.MaxDepth, DebugDirs: options.DebugDirs})
		},
	}
}

// note takes a reading, and returns a record for each pool that has become stuck. If no dump can be taken yet, the record
// has none, and a second one follows with the dump.
func (s *stalls) note(pools []namedPool, now time.Time) (records []model.Log) {
	current := map[progress]*stall{}
	var dump *threaddump.Dump
	for _, pool := range pools {
		if pool.Queued <= 0 || pool.Active != int64(len(pool.Workers)) || pool.Completed == executor.Unknown {
			continue
		}
		key := progress{pool.Workers[0].JavaID, pool.Completed, len(pool.Workers)}
		stuck := s.current[key]
		if stuck == nil {
			stuck = &stall{since: now}
		}
		current[key] = stuck
		if stuck.dumped || now.Sub(stuck.since) < s.threshold || len(records) == maxRecords {
			continue
		}
		if dump == nil {
			dump = s.dump(now)
		}
		if dump != nil || !stuck.logged {
			records = append(records, describe(pool, now, now.Sub(stuck.since), dump))
			stuck.logged, stuck.dumped = true, dump != nil
		}
	}
	s.current = current
	return records
}

// dump returns nil if it is too early for one, or it fails.
func (s *stalls) dump(now time.Time) *threaddump.Dump {
	if now.Before(s.nextDump) {
		return nil
	}
	dump, err := s.takeDump()
	if errors.Is(err, dumper.ErrBusy) {
		return nil
	}
	s.nextDump = now.Add(dumpInterval)
	if err != nil && !errors.Is(err, discovery.ErrNoProcess) {
		s.logger.Warn("A thread pool is stuck, and its threads could not be dumped; try jvmtap stack", zap.Error(err))
	}
	if err != nil {
		return nil
	}
	return dump
}

func describe(pool namedPool, now time.Time, lasted time.Duration, dump *threaddump.Dump) model.Log {
	record := model.Log{
		Name: model.StuckPoolLog, Time: now, Severity: model.Warning,
		Message: fmt.Sprintf("The pool %q has finished no task for at least %s. Threads, all busy: %d. Tasks in its queue: %d",
			pool.name, lasted.Round(time.Second), len(pool.Workers), pool.Queued),
		Attributes: []model.Attribute{
			model.Text(model.ExecutorNameKey, pool.name), model.Int(model.ExecutorThreadsKey, int64(len(pool.Workers))),
			model.Int(model.ExecutorQueueKey, pool.Queued),
		},
	}
	if dump != nil {
		record.Attributes = append(record.Attributes, model.Text("code.stacktrace", jstack.GroupsForLog(dump, func(t *threaddump.Thread) bool {
			return slices.ContainsFunc(pool.Workers, func(w executor.Worker) bool { return w.Thread == t.Address })
		})))
	}
	return record
}
