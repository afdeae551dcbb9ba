package metrics

import (
	"cmp"
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/internal/jvm/cgroup"
	"github.com/jvmtap/jvmtap/internal/model"
)

// throttlingReader adds up what CPU quotas have done to a JVM. Where several of its cgroups have one, as a container and
// its pod do, each interval counts the one that was throttled longest.
type throttlingReader struct {
	groups func() ([]cgroup.Throttling, error)

	last     []cgroup.Throttling
	lastErr  error
	lastTime time.Time
	total    model.CPUThrottling
}

func (r *throttlingReader) read(m *model.Metrics) error {
	if len(r.last) == 0 && m.Time.Sub(r.lastTime) < limitLifetime {
		return r.lastErr
	}
	groups, err := r.groups()
	r.lastErr, r.lastTime = err, m.Time
	if err != nil {
		return err
	}
	worst := worstChange(r.last, groups)
	r.last = groups
	if len(groups) == 0 {
		return nil
	}
	if r.total.Since.IsZero() {
		r.total.Since = m.Time
	}
	r.total.Periods += worst.Periods
	r.total.ThrottledPeriods += worst.ThrottledPeriods
	r.total.Throttled += worst.Throttled
	r.total.Limit = cores(slices.MinFunc(groups, func(a, b cgroup.Throttling) int { return cmp.Compare(cores(a), cores(b)) }))
	m.Throttling = new(r.total)
	return nil
}

func cores(t cgroup.Throttling) float64 { return float64(t.Quota) / float64(max(t.Period, 1)) }

// worstChange returns the growth of the counters of the group that was throttled longest. Of equals it takes the innermost.
func worstChange(before, after []cgroup.Throttling) (worst model.CPUThrottling) {
	for _, now := range slices.Backward(after) {
		i := slices.IndexFunc(before, func(t cgroup.Throttling) bool { return t.Group == now.Group })
		if i < 0 {
			continue
		}
		change := model.CPUThrottling{
			Periods: now.ActivePeriods - before[i].ActivePeriods, ThrottledPeriods: now.Periods - before[i].Periods, Throttled: now.Waited - before[i].Waited,
		}
		// Counters fall if the group was made anew.
		if change.Periods >= 0 && change.ThrottledPeriods >= 0 && change.Throttled >= worst.Throttled {
			worst = change
		}
	}
	return worst
}
