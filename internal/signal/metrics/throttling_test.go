package metrics

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/jvm/cgroup"
	"github.com/jvmtap/jvmtap/internal/model"
)

func TestThrottlingFollowsTheGroupThatIsThrottledLongest(t *testing.T) {
	var groups []cgroup.Throttling
	var failure error
	reader, now := throttlingReader{groups: func() ([]cgroup.Throttling, error) { return groups, failure }}, time.Now()
	readAfter := func(elapsed time.Duration, found ...cgroup.Throttling) *model.CPUThrottling {
		groups, now = found, now.Add(elapsed)
		m := model.Metrics{Time: now}
		require.Equal(t, failure, reader.read(&m))
		return m.Throttling
	}
	group := func(name string, periods, throttled int64) cgroup.Throttling {
		quota := 50 * time.Millisecond
		if name == "/pod" {
			quota *= 4
		}
		return cgroup.Throttling{
			Group: name, Quota: quota, Period: 100 * time.Millisecond, ActivePeriods: periods, Periods: throttled, Waited: time.Duration(throttled) * time.Millisecond,
		}
	}
	assert.Nil(t, readAfter(0), "no quota")

	first := readAfter(limitLifetime, group("/pod/app", 500, 50), group("/pod", 900, 90))
	since := now
	total := func(periods, throttled int64) *model.CPUThrottling {
		return &model.CPUThrottling{Since: since, Limit: 0.5, Periods: periods, ThrottledPeriods: throttled, Throttled: time.Duration(throttled) * time.Millisecond}
	}
	assert.Equal(t, total(0, 0), first)
	assert.Equal(t, total(10, 0), readAfter(time.Second, group("/pod/app", 510, 50), group("/pod", 920, 90)), "neither")
	assert.Equal(t, total(20, 7), readAfter(time.Second, group("/pod/app", 520, 57), group("/pod", 940, 91)), "the container")
	assert.Equal(t, total(40, 22), readAfter(time.Second, group("/pod/app", 530, 57), group("/pod", 960, 106)), "the pod")

	failure = errors.New("unreadable")
	assert.Nil(t, readAfter(time.Second))
	failure = nil
	assert.Equal(t, total(60, 25), readAfter(time.Second, group("/pod/app", 550, 60)), "a failed read loses nothing")
	assert.Equal(t, total(60, 25), readAfter(time.Second, group("/pod/app", 5, 1)), "the group was made anew")
	assert.Equal(t, total(60, 25), readAfter(time.Second, group("/other", 9000, 9000)), "the JVM was moved")
	assert.Nil(t, readAfter(time.Second), "the quota was lifted")
}
