package triage

import (
	"fmt"
	"slices"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/terminal"
)

// Thresholds, per second. Those for alarms scale with the cores that the JVM uses, as a healthy server's rates do.
const (
	exceptionsAlarm, exceptionsNote = 100, 1
	allocationAlarm, allocationNote = 1 << 30, 1 << 20
)

type exceptions struct {
	sites
	// count is exact, whereas the profile is sampled.
	count int64
}

func (e *exceptions) addMetrics(metrics *model.Metrics) {
	if metrics.Exceptions != nil {
		e.count = max(e.count, metrics.Exceptions.Count)
	}
}

func (e *exceptions) add(profile model.Profile) {
	for _, sample := range profile.Samples {
		// The constructors of the application's own exceptions are not to blame.
		frames, constructor := framesOf(sample.Stack), classOf(sample.Stack)+".<init>"
		constructs := func(f frame) bool { return f.Function.Name == constructor }
		for i := slices.IndexFunc(frames, constructs); i >= 0; i = slices.IndexFunc(frames, constructs) {
			frames = frames[i+1:]
		}
		e.sites.add(sample, frames, "")
	}
}

func judgeExceptions(w *Watch) (*Finding, error) {
	rate := float64(w.exceptions.count) / w.probed(exceptionSignal).Seconds()
	if rate < exceptionsNote {
		return nil, nil
	}
	finding := atLevel(rate/(exceptionsAlarm*max(w.cores(), 1)),
		fmt.Sprintf("%.0f exceptions are created each second, %d in all", rate, w.exceptions.count), w.recordCommand(model.Exceptions))
	w.exceptions.describe(finding)
	return finding, nil
}

func judgeAllocation(w *Watch) (*Finding, error) {
	rate := float64(w.allocated.total) / w.probed(allocSignal).Seconds()
	if rate < allocationNote {
		return nil, nil
	}
	finding := atLevel(rate/(allocationAlarm*max(w.cores(), 1)),
		fmt.Sprintf("it allocates about %s a second", terminal.Bytes(int64(rate))), w.recordCommand(model.Alloc))
	w.allocated.describe(finding)
	return finding, nil
}
