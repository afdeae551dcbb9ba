// Package deopt is the event "deoptimization_storm". It watches the JVM's own count of deoptimisations, and in a storm
// names the method from the JVM's own log. It needs no probe.
package deopt

import (
	"fmt"
	"time"

	"github.com/jvmtap/jvmtap/hotspot/codecache"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
)

// Signal is the event "deoptimization_storm".
var Signal = signal.Signal{Name: string(event), Events: []model.EventName{event}, Start: start, Check: check}

const (
	event = model.DeoptimizationStorm
	// logInterval is the least time between two records.
	logInterval = time.Minute
	// The JVM's log holds only a few traps, so it is read several times.
	logReads, logReadGap = 8, time.Millisecond
)

func check(jvm *observed.JVM) []signal.Finding {
	finding := signal.Finding{Name: string(event)}
	_, finding.Missing = jvm.VM.Code.TrapCounters()
	if finding.Missing != nil {
		return []signal.Finding{finding}
	}
	finding.From = "memory"
	if _, err := jvm.VM.Code.RecentTraps(); err != nil {
		finding.Lacks = []string{"the method: " + err.Error()}
	}
	return []signal.Finding{finding}
}

type source struct {
	code     *codecache.CodeCache
	counters *codecache.TrapCounters
	window   window
	nextLog  time.Time
	stopped  bool
}

func start(options *signal.Options, jvm *observed.JVM) signal.Source {
	if _, enabled := options.Events[event]; !enabled || !options.Logs {
		return nil
	}
	counters, err := jvm.VM.Code.TrapCounters()
	if err != nil {
		signal.EventUnavailable(jvm, event, err)
		return nil
	}
	s := &source{code: jvm.VM.Code, counters: counters}
	s.Report(&model.Report{}, false)
	return s
}

func (s *source) Stop() { s.stopped = true }

func (s *source) Report(report *model.Report, _ bool) {
	if s.stopped {
		return
	}
	total, err := s.counters.Total()
	if err != nil {
		return
	}
	now := time.Now()
	rate, storm := s.window.note(total, now)
	if storm && !now.Before(s.nextLog) {
		s.nextLog = now.Add(logInterval)
		report.Logs = append(report.Logs, describe(now, rate, s.recentTraps()))
	}
}

func (s *source) recentTraps() (traps []codecache.Trap) {
	for range logReads {
		recent, _ := s.code.RecentTraps() // Without them the record has only the rate.
		traps = append(traps, recent...)
		time.Sleep(logReadGap)
	}
	return traps
}

// window measures the rate of deoptimisations since it was last below that of a storm.
type window struct {
	start time.Time
	first codecache.TrapCount
}

// note takes a reading of the JVM's count, and reports whether it ends a storm's worth of them.
func (w *window) note(total codecache.TrapCount, now time.Time) (perSecond float64, storm bool) {
	if w.start.IsZero() {
		*w = window{now, total}
		return 0, false
	}
	count, elapsed := total.Since(w.first), now.Sub(w.start)
	if elapsed < time.Second {
		return 0, false
	}
	perSecond = float64(count) / elapsed.Seconds()
	storm = model.IsDeoptimizationStorm(float64(count), elapsed)
	if storm || perSecond < model.StormDeoptimizationRate {
		*w = window{now, total}
	}
	return perSecond, storm
}

func describe(now time.Time, perSecond float64, traps []codecache.Trap) model.Log {
	log := model.Log{
		Name: model.DeoptimizationStormLog, Time: now, Severity: model.Warning,
		Message:    fmt.Sprintf("Compiled code is deoptimised %.0f times a second", perSecond),
		Attributes: []model.Attribute{model.Int("jvm.deoptimization.rate", int64(perSecond))},
	}
	var commonest codecache.Trap
	counts := map[codecache.Trap]int{}
	for _, trap := range traps {
		counts[trap]++
		if counts[trap] > counts[commonest] {
			commonest = trap
		}
	}
	// Each read may return the same messages, so only a trap with more than one in a read is sure to repeat.
	if counts[commonest] <= logReads {
		return log
	}
	log.Message += fmt.Sprintf(", most often in %s: %s", commonest.Method, commonest.Reason)
	log.Attributes = append(log.Attributes,
		model.Text("code.function.name", commonest.Method), model.Int("jvm.bytecode.index", int64(commonest.BCI)),
		model.Text("jvm.deoptimization.reason", commonest.Reason), model.Text("jvm.deoptimization.action", commonest.Action))
	return log
}
