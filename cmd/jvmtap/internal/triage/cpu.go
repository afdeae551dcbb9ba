package triage

import (
	"cmp"
	"fmt"
	"time"

	rows "github.com/jvmtap/jvmtap/internal/frames"
	"github.com/jvmtap/jvmtap/internal/model"
)

const (
	// busyAlarm is the share of a core for one Java thread, and of its processors for the JVM.
	busyAlarm = 0.9
	// minAlarmSamples prevents a very short watch from mistaking a moment's work for a fully busy core.
	minAlarmSamples = 50
	// busyNote is the CPU use, in cores, from which a finding is listed without an alarm.
	busyNote = 0.05
	// maxUnsampled is the most CPU time that can pass without a sample by chance.
	maxUnsampled = 500 * time.Millisecond
)

type cpuUse struct {
	sites
	samples int64
	// threads has only those that ran Java code, since a busy compiler thread is not a runaway thread.
	threads map[model.ThreadID]*threadUse
	// processors is 0 if it is not known.
	processors            int64
	firstClock, lastClock *time.Duration
}

type threadUse struct {
	name string
	used time.Duration
}

func timeUsed(t *threadUse) int64 { return int64(t.used) }

func (c *cpuUse) add(profile model.Profile) {
	for _, sample := range profile.Samples {
		frames := framesOf(sample.Stack)
		row, _ := rows.RowOf(sample)
		c.sites.add(sample, frames, row)
		c.samples += sample.Count
		if len(frames) > 0 {
			thread := entry(&c.threads, sample.Thread.ID, maxKeys, timeUsed)
			thread.name, thread.used = cmp.Or(sample.Thread.Carrier, sample.Thread.Name), thread.used+time.Duration(sample.Value)
		}
	}
}

func (c *cpuUse) addMetrics(metrics *model.Metrics) {
	c.firstClock, c.lastClock = cmp.Or(c.firstClock, metrics.CPU.Time), cmp.Or(metrics.CPU.Time, c.lastClock)
	if metrics.CPU.Count != nil {
		c.processors = *metrics.CPU.Count
	}
}

// unsampled distinguishes a JVM that could not be sampled from one that was idle.
func (c *cpuUse) unsampled() error {
	if c.samples == 0 && c.firstClock != nil && *c.lastClock-*c.firstClock > maxUnsampled {
		return fmt.Errorf("the JVM used %s of CPU time, but gave no sample; see `jvmtap doctor`", span(*c.lastClock-*c.firstClock))
	}
	return nil
}

// cores is how many the JVM used on average.
func (w *Watch) cores() float64 { return w.shareOf(time.Duration(w.cpu.total)) }

func (w *Watch) busiestThread() (name string, share float64) {
	if ids := heaviest(w.cpu.threads, timeUsed); len(ids) > 0 {
		thread := w.cpu.threads[ids[0]]
		return thread.name, min(w.shareOf(thread.used), 1)
	}
	return "", 0
}

func (w *Watch) cpuLevel() float64 {
	_, share := w.busiestThread()
	if w.cpu.processors > 0 {
		share = max(share, w.cores()/float64(w.cpu.processors))
	}
	return min(share/busyAlarm, ratio(w.cpu.samples, minAlarmSamples))
}

func judgeCPU(w *Watch) (*Finding, error) {
	if w.cores() < busyNote {
		return nil, w.cpu.unsampled()
	}
	title := fmt.Sprintf("it uses %.2f cores", w.cores())
	if w.cpu.processors > 0 {
		title += fmt.Sprint(" of ", w.cpu.processors)
	}
	name, share := w.busiestThread()
	if share >= busyAlarm {
		title = "a thread takes a whole core; " + title
	}
	hottest := w.cpu.top()[0]
	finding := atLevel(w.cpuLevel(), title+", most of all in "+marked(hottest.method, hottest.isGuess()), w.command("top"))
	w.cpu.describe(finding)
	if ratio(hottest.hiding, hottest.value) > maxUnmarked {
		finding.Estimates = append(finding.Estimates, "the time may be that of a method inlined there, if it was compiled without -XX:+DebugNonSafepoints")
	}
	basis := "from " + counted(w.cpu.samples, "sample")
	if share > 0 {
		basis += fmt.Sprintf("; the busiest Java thread, %s, ran for %s of the time", quoted(name), percent(share))
	}
	finding.Evidence = append(finding.Evidence, basis)
	return finding, nil
}
