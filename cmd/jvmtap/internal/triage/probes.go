package triage

import (
	"errors"
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
)

// probes tracks when each probe was attached, since a detached probe's silence proves nothing.
type probes struct {
	// counting holds the probes that have reported a total, or were detached for the budget before they could.
	counting map[Signal]bool
	// sampled has those whose figures were scaled up from parts of the time.
	sampled map[Signal]bool
	gaps    map[Signal]gap
}

// gap is the time for which the budget has had a probe detached: the finished periods, and the start of the current
// one.
type gap struct {
	past  time.Duration
	since time.Time
}

func (p *probes) noteCounting(name Signal) {
	if p.counting == nil {
		p.counting, p.sampled, p.gaps = map[Signal]bool{}, map[Signal]bool{}, map[Signal]gap{}
	}
	p.counting[name] = true
}

func (p *probes) addMetrics(metrics *model.Metrics) {
	if metrics.Exceptions != nil {
		p.noteCounting(exceptionSignal)
	}
	if metrics.Events != nil {
		for _, count := range metrics.Events.Counts {
			p.noteCounting(Signal(count.Event))
		}
	}
}

func (p *probes) addLog(log model.Log) {
	name := Signal(attribute(log.Attributes, "jvmtap.probe.name").Text)
	switch log.Name {
	case "jvmtap.probe.shed":
		p.noteCounting(name)
		if attribute(log.Attributes, "jvmtap.probe.sampled").Number != 0 {
			p.sampled[name] = true
		} else {
			p.gaps[name] = gap{p.gaps[name].past, log.Time}
		}
	case "jvmtap.probe.restored":
		p.noteCounting(name)
		p.gaps[name] = gap{past: p.detached(name, log.Time)}
	}
}

func (p *probes) detached(name Signal, now time.Time) time.Duration {
	g := p.gaps[name]
	if g.since.IsZero() {
		return g.past
	}
	return g.past + max(now.Sub(g.since), 0)
}

var errNotAttached = errors.New("its probe could not be attached; see the warning above, and `jvmtap doctor`")

func (p *probes) neverAttached(name Signal) error {
	switch name {
	case exceptionSignal, pauseSignal, failureSignal:
		if !p.counting[name] {
			return errNotAttached
		}
	case allocSignal:
		// This gives no total, but the kernel treats all uprobes alike.
		if len(p.counting) == 0 {
			return errNotAttached
		}
	}
	return nil
}

// probed returns the time for which a probe was attached, which is never 0.
func (w *Watch) probed(name Signal) time.Duration {
	return max(w.length()-w.probes.detached(name, w.end), time.Millisecond)
}
