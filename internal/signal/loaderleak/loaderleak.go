// Package loaderleak is the event "class_loader_leak". While the metaspace is near its limit or grows, it counts the
// class loaders, and logs a kind of which there are too many.
package loaderleak

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/hotspot/classloader"
	"github.com/jvmtap/jvmtap/hotspot/mempool"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
)

// Signal is the event "class_loader_leak". It must come after the metrics, whose pools it uses.
var Signal = signal.Signal{Name: string(event), Events: []model.EventName{event}, Start: start, Check: check}

const event = model.ClassLoaderLeak

// A kind of loader leaks if it has leakShare of all classes, and either this many loaders or this many copies of a class.
const leakShare, leakLoaders, leakCopies = 0.25, 100, 3

var errNoMetaspace = errors.New("the metaspace's size cannot be read")

func check(jvm *observed.JVM) []signal.Finding {
	pools, err := jvm.VM.Pools.All()
	if metaspaceOf(pools).committed == 0 {
		return []signal.Finding{{Name: string(event), Missing: cmp.Or(err, errNoMetaspace)}}
	}
	return []signal.Finding{{Name: string(event), From: "memory"}}
}

type source struct {
	jvm      *observed.JVM
	ctx      context.Context
	schedule schedule
	work     signal.OccasionalWork
	// nextRead is when the pools may be read next, if there are no metrics to take them from.
	nextRead time.Time
	stopped  bool
}

func start(options *signal.Options, jvm *observed.JVM) signal.Source {
	if _, enabled := options.Events[event]; !enabled || !options.Logs {
		return nil
	}
	if err := check(jvm)[0].Missing; err != nil {
		signal.EventUnavailable(jvm, event, err)
		return nil
	}
	return &source{jvm: jvm, ctx: options.ReportContext, schedule: schedule{warm: jvm.Resource.StartTime.Add(warmUp)}}
}

func (s *source) Stop() { s.stopped = true }

func (s *source) Report(report *model.Report, _ bool) {
	if s.stopped {
		return
	}
	now := time.Now()
	space := s.metaspace(report.Metrics, now)
	if space.committed == 0 || !s.schedule.due(space, now) {
		return
	}
	s.work.Try(func() {
		count, err := classloader.Read(s.ctx, s.jvm.VM.VM, s.jvm.VM.Objects)
		if err != nil {
			return
		}
		kind, leaks := leakingKind(count)
		s.schedule.counted(space, leaks, now)
		if leaks {
			report.Logs = append(report.Logs, describe(now, count, kind))
		}
	})
}

func (s *source) metaspace(metrics *model.Metrics, now time.Time) (space metaspace) {
	if metrics != nil {
		for _, pool := range metrics.Pools {
			space.add(pool.Name, *cmp.Or(pool.Committed, new(int64)), *cmp.Or(pool.Limit, new(int64)))
		}
	} else if !now.Before(s.nextRead) {
		s.nextRead = now.Add(time.Second)
		pools, _ := s.jvm.VM.Pools.All() // A size that is missing shows as none.
		space = metaspaceOf(pools)
	}
	return space
}

func metaspaceOf(pools []mempool.Pool) (space metaspace) {
	for _, pool := range pools {
		if pool.Committed != remote.Unknown {
			space.add(pool.Name, int64(pool.Committed), int64(pool.Limit))
		}
	}
	return space
}

func leakingKind(count classloader.Count) (classloader.Kind, bool) {
	i := slices.IndexFunc(count.Kinds, func(kind classloader.Kind) bool {
		return float64(kind.Classes) >= leakShare*float64(count.Classes) && (kind.Loaders >= leakLoaders || kind.Copies >= leakCopies)
	})
	if i < 0 {
		return classloader.Kind{}, false
	}
	return count.Kinds[i], true
}

func describe(now time.Time, count classloader.Count, kind classloader.Kind) model.Log {
	log := model.Log{
		Name: model.ClassLoaderLeakLog, Time: now, Severity: model.Warning,
		Message: fmt.Sprintf("Class loaders may be leaking: %d of class %s hold %d of the %d classes", kind.Loaders, kind.Name, kind.Classes, count.Classes),
		Attributes: []model.Attribute{
			model.Text("jvm.class_loader.class", kind.Name), model.Int("jvm.class_loader.count", kind.Loaders),
			model.Int("jvm.class_loader.classes", kind.Classes), model.Int("jvm.class.count", count.Classes),
		},
	}
	if kind.Copies >= leakCopies {
		log.Message += fmt.Sprintf(", and %d have defined %s", kind.Copies, kind.Repeated)
		log.Attributes = append(log.Attributes, model.Text("jvm.class.name", kind.Repeated), model.Int("jvm.class.copies", kind.Copies))
	}
	if count.Partial {
		log.Message += "; not all were counted"
		log.Attributes = append(log.Attributes, model.Bool(model.EstimatedKey, true))
	}
	return log
}
