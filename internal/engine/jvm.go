package engine

import (
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
	"github.com/jvmtap/jvmtap/unwinder"
)

// jvm is a real JVM, with its signals. It implements subject.
type jvm struct {
	engine  *Engine
	host    *observed.Host
	process *discovery.Process

	observed *observed.JVM
	samples  *samples
	labels   threadLabels
	sources  []signal.Source
	waits    signal.WaitCollector
	logs     []model.Log
	shed     []string
	learned  time.Time
	started  bool
	exited   time.Time
}

func (j *jvm) pid() model.PID            { return j.process.Resource.PID }
func (j *jvm) done() <-chan struct{}     { return j.process.Done() }
func (j *jvm) remapped() <-chan struct{} { return j.process.Remapped() }

func (j *jvm) open() (_ unwinder.TargetID, err error) {
	e := j.engine
	if j.observed, err = observed.Open(e.ctx, j.host, j.process); err != nil {
		return 0, err
	}
	if e.options.ExactInlining {
		j.observed.MakeInliningExact()
	}
	if err := j.observed.Watch(); err != nil {
		return 0, err
	}
	j.samples = newSamples(&e.options, j.observed.Names, func(key unwinder.Key) { e.failed("resend", e.kernel.Resend(key)) }, &e.stats)
	j.samples.pid = j.pid()
	j.samples.request = func(key unwinder.Key, walks int64) string {
		j.observed.CountSpanRead(key, walks)
		return j.observed.Endpoints.Of(key)
	}
	j.labels = newThreadLabels()
	return j.observed.Target.ID(), nil
}

func (j *jvm) start() error {
	if err := j.observed.Refresh(true); err != nil {
		return err
	}
	j.startSignals()
	j.observed.EnforceBudget(time.Now())
	j.started = true
	j.engine.stats.update(func(s *Stats) { s.JVMs++ })
	j.logs = append(j.logs, model.Log{Name: "jvm.start", Time: j.observed.Resource.StartTime, Message: "The JVM started"})
	j.observed.Logger.Info("Observing a JVM", zap.String("version", j.observed.Resource.RuntimeVersion))
	if j.process.Unread != nil {
		j.observed.Logger.Info("A file that may name the service was left out; if the name is wrong, set OTEL_SERVICE_NAME", zap.Error(j.process.Unread))
	}
	return nil
}

func (j *jvm) refreshLibraries() { j.failed("refresh", j.observed.Refresh(true)) }

func (j *jvm) hasEnded() bool { return j.process.HasEnded() }

func (j *jvm) noteExit() { j.exited = time.Now() }

func (j *jvm) failed(what string, err error) {
	if !errors.Is(err, discovery.ErrNoProcess) {
		j.engine.failed(what, err)
	}
}

func (j *jvm) handle(records []unwinder.Record) {
	for i := range records {
		record := &records[i]
		if record.Fault != 0 {
			j.observed.PageIn(record.Fault)
		} else if record.Wait != nil {
			j.addWait(record)
		} else if record.Event == nil {
			j.samples.add(record)
		} else if j.observed.HandleEvent(record) != nil {
			j.engine.stats.dropOf(j.pid(), "unknown_probe", 1)
		}
		// The kernel recognises Java threads by their C++ class. A thread of a class that first appears after the
		// layout was read looks like a VM-internal thread until we register that class.
		if record.Thread != 0 && !record.JavaThread && time.Since(j.learned) > time.Since(j.observed.Resource.StartTime)/4 {
			j.learned = time.Now()
			_ = j.observed.LearnThread() // The thread list may be changing; there will be another try.
		}
	}
	for _, source := range j.sources {
		if woken, ok := source.(signal.Woken); ok {
			woken.Woken()
		}
	}
}

func (j *jvm) addWait(record *unwinder.Record) {
	if j.waits != nil {
		j.waits.AddWait(record.Key, record.Wait, j.samples.ofWait(record.Key))
	}
}

func (j *jvm) enforceBudget() {
	j.logs = append(j.logs, j.observed.EnforceBudget(time.Now())...)
	if shed := j.observed.ShedProbes(); !slices.Equal(shed, j.shed) {
		j.noteShed(shed)
	}
}

func (j *jvm) noteShed(now []string) {
	j.engine.stats.update(func(s *Stats) {
		for _, name := range j.shed {
			s.ShedProbes[name]--
		}
		for _, name := range now {
			s.ShedProbes[name]++
		}
	})
	j.shed = now
}

func (j *jvm) beforeReport(drain func()) {
	if j.waits != nil {
		j.waits.BeforeReport(drain)
	}
}

func (j *jvm) report(r *request) model.Report {
	// Readers divide by a profile's duration, which must not include time after the JVM's exit.
	end := r.end
	if !j.exited.IsZero() && j.exited.Before(end) {
		end = j.samples.start.Add(max(j.exited.Sub(j.samples.start), time.Millisecond))
	}
	report := model.Report{Resource: j.observed.Resource, End: end, Profiles: j.samples.profiles(r.counts, end), Logs: j.logs}
	j.logs = nil
	if j.engine.options.Metrics {
		report.Metrics = &model.Metrics{Time: r.end}
	}
	fromKernel := len(report.Profiles)
	for _, source := range j.sources {
		source.Report(&report, r.flush)
	}
	for _, profile := range report.Profiles[fromKernel:] {
		if !slices.Contains(profileTypes[:], profile.Type) {
			j.engine.stats.update(func(s *Stats) { s.Samples[profile.Type] += int64(len(profile.Samples)) })
		}
	}
	j.labels.bound(report.Profiles, r.end)
	if !j.engine.options.Logs {
		report.Logs = nil
	}
	j.observed.Names.ExpireThreadNames()
	j.observed.Names.Age(r.end)
	return report
}

func (j *jvm) release() {
	if j.started {
		j.noteShed(nil)
		j.engine.stats.update(func(s *Stats) { s.JVMs-- })
	}
	for _, source := range j.sources {
		j.engine.failed("close", observed.Guard(func() error {
			source.Stop()
			return nil
		}))
	}
	if j.observed != nil {
		j.engine.failed("close", observed.Guard(j.observed.Close))
	}
	j.engine.failed("close", j.process.Close())
}
