// Package threadleak is the event "thread_leak". While the number of threads rises, it groups them by name, and logs a
// group that keeps growing and is no single pool. Only then does it probe the starts of threads, to say who starts them.
package threadleak

import (
	"fmt"
	"time"

	"github.com/jvmtap/jvmtap/internal/jvm/hooks"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
	"github.com/jvmtap/jvmtap/unwinder"
)

// Signal is the event "thread_leak".
var Signal = signal.Signal{
	Name: string(event), Events: []model.EventName{event}, Start: start, Check: check,
	Load: func(options *signal.Options, kernel *unwinder.Options) {
		kernel.Probes = kernel.Probes || wanted(options) && options.Logs
	},
}

const (
	event = model.ThreadLeak
	// lookInterval is the least time between two reads of the number of threads.
	lookInterval = time.Second
)

func wanted(options *signal.Options) bool {
	_, enabled := options.Events[event]
	return enabled && (options.Logs || options.Metrics)
}

func check(jvm *observed.JVM) []signal.Finding {
	finding := signal.Finding{Name: string(event), From: "memory"}
	if _, err := hooks.In(jvm.LibJVM.ELF).Entry(hooks.StartThread); err != nil {
		finding.Lacks = []string{"who starts the threads: " + err.Error()}
	}
	return []signal.Finding{finding}
}

type source struct {
	jvm      *observed.JVM
	logs     bool
	trend    trend
	starts   starts
	work     signal.OccasionalWork
	nextLook time.Time
	// extraLooks are for a leak that was logged before the probe was attached. A large one would take long to be due again.
	extraLooks int
	// log is the newest record that is not yet reported.
	log     *model.Log
	stopped bool
}

func start(options *signal.Options, jvm *observed.JVM) signal.Source {
	if !wanted(options) {
		return nil
	}
	return &source{jvm: jvm, logs: options.Logs, starts: starts{jvm: jvm}}
}

func (s *source) Stop() { s.stopped = true }

// Woken looks at the threads between reports too, since a fast leak can end a JVM within an interval.
func (s *source) Woken() {
	now := time.Now()
	if s.stopped || now.Before(s.nextLook) {
		return
	}
	s.nextLook = now.Add(lookInterval)
	count, err := liveThreads(s.jvm.VM)
	if err == nil && s.extraLooks > 0 && s.starts.sawSeveral() {
		// The first look at thousands of threads may have used up the allowance.
		s.extraLooks--
		s.examine(count, now)
	} else if err == nil && s.trend.due(count, now) {
		s.work.Try(func() { s.examine(count, now) })
	}
	s.starts.watch(s.logs && s.trend.active(now))
}

func (s *source) examine(count int, now time.Time) {
	suspect, err := findSuspect(s.jvm.VM)
	if err != nil {
		return
	}
	if s.trend.note(suspect, count, now) {
		s.log = new(describe(now, suspect, &s.trend))
		s.starts.addStarter(s.log, suspect)
	}
	const tries = 3
	s.extraLooks = 0
	if s.trend.leaks && !s.starts.watching {
		s.extraLooks = tries
	}
}

func (s *source) Report(report *model.Report, _ bool) {
	s.Woken()
	if report.Metrics != nil && !s.stopped {
		report.Metrics.LeakedThreads = new(int64(s.trend.leaked(time.Now())))
	}
	if s.log != nil {
		report.Logs, s.log = append(report.Logs, *s.log), nil
	}
}

func describe(now time.Time, g group, t *trend) model.Log {
	log := model.Log{
		Name: model.ThreadLeakLog, Time: now, Severity: model.Warning,
		Message:    fmt.Sprintf("Threads may be leaking: %d are named %q", len(g.ids), g.name),
		Attributes: []model.Attribute{model.Text("jvm.thread.leak.name", g.name), model.Int("jvm.thread.leak.count", int64(len(g.ids)))},
	}
	if g.leaksExecutors() {
		log.Message += fmt.Sprintf(", in %d executors", len(g.pools))
		log.Attributes = append(log.Attributes, model.Int("jvm.thread.leak.executors", int64(len(g.pools))))
	}
	if growth, period := t.size-t.firstSize, now.Sub(t.since); growth > 0 {
		log.Message += fmt.Sprintf(", %d more than %s ago", growth, period.Round(time.Second))
		log.Attributes = append(log.Attributes, model.Int("jvm.thread.leak.growth", int64(growth)), model.Int("jvm.thread.leak.period_ms", period.Milliseconds()))
	}
	return log
}
