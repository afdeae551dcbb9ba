package executors

import (
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
)

// idleShare is the share of one thread's time below which a JVM counts as idle. A pool whose queue does not empty keeps at
// least one thread at work all the time.
const idleShare = 0.05

// workMeter tells an idle JVM from one at work by what other signals have put in its report, and so reads nothing.
type workMeter struct {
	// worked is the threads' time on a CPU and in waits other than for work, as of the last report that had both metrics.
	worked time.Duration
	at     time.Time
}

// note takes the next report, and returns false if it shows that the JVM was idle.
func (w *workMeter) note(report *model.Report) bool {
	m := report.Metrics
	if m == nil || m.Waiting == nil || m.CPU.Time == nil {
		return workInProfiles(report.Profiles)
	}
	worked := *m.CPU.Time
	for cause, waited := range m.Waiting.ByCause {
		if cause != model.CauseIdle {
			worked += waited
		}
	}
	before := *w
	*w = workMeter{worked, report.End}
	return before.at.IsZero() || (worked-before.worked).Seconds() >= idleShare*report.End.Sub(before.at).Seconds()
}

func workInProfiles(profiles []model.Profile) bool {
	var worked, interval time.Duration
	found := 0
	for _, profile := range profiles {
		if profile.Type != model.CPU && profile.Type != model.OffCPU {
			continue
		}
		found, interval = found+1, profile.Duration
		for i := range profile.Samples {
			if sample := &profile.Samples[i]; sample.Wait.Cause != model.CauseIdle {
				worked += time.Duration(sample.Value)
			}
		}
	}
	return found < 2 || worked.Seconds() >= idleShare*interval.Seconds()
}
