package recording

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/format/collapsed"
	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/model"
)

func interval(second int64, stacks ...model.Stack) model.Report {
	profile := model.Profile{Type: model.CPU, Start: time.Unix(1e9+second, 0), Duration: time.Second, Period: time.Millisecond}
	for _, stack := range stacks {
		profile.Samples = append(profile.Samples, model.Sample{Stack: stack, Count: 2, Value: 2e6, Times: []time.Time{profile.Start, profile.Start}})
	}
	return model.Report{Resource: model.Resource{PID: 1, ServiceName: "shop"}, Profiles: []model.Profile{profile}}
}

func TestCollapsedAddsUpAndKeepsNamesInTheirPlace(t *testing.T) {
	root := model.Synthetic(model.C2, "main")
	stack := model.Stack{model.Synthetic(model.C2, "a;b\n"), root}
	var r Recording
	r.Add(interval(0, stack))
	r.Add(interval(1, stack, model.Stack{root}))
	var text strings.Builder
	require.NoError(t, collapsed.Write(&text, r.Report()))
	assert.Equal(t, "main 2\nmain;a:b\\u000a 4\n", text.String())

	r.frames = maxFrames
	r.Add(interval(2, stack, model.Stack{model.Synthetic(model.C2, "late"), root}))
	text.Reset()
	require.NoError(t, collapsed.Write(&text, r.Report()))
	assert.Equal(t, "[too many stacks] 2\nmain 2\nmain;a:b\\u000a 6\n", text.String())
}

func TestRequestsStayApartWhileThereIsRoom(t *testing.T) {
	stack := model.Stack{model.Synthetic(model.C2, "main")}
	var r Recording
	add := func(request byte) {
		report := interval(0, stack)
		report.Profiles[0].Samples[0].Link.Trace[0] = request
		r.Add(report)
	}
	add(1)
	add(2)
	r.frames = maxLinkedFrames
	add(1)
	assert.False(t, r.LostLinks())
	add(3)
	add(4)
	assert.True(t, r.LostLinks())
	counts := map[byte]int64{}
	for _, sample := range r.Report().Profiles[0].Samples {
		assert.Equal(t, stack, sample.Stack)
		counts[sample.Link.Trace[0]] = sample.Count
	}
	assert.Equal(t, map[byte]int64{1: 4, 2: 2, 0: 4}, counts)
}

func TestALargeRecordingIsOneProfile(t *testing.T) {
	stacks := make([]model.Stack, 20_000)
	for i := range stacks {
		stacks[i] = model.Stack{model.Synthetic(model.C2, fmt.Sprint("f", i))}
	}
	var r Recording
	r.Add(interval(0, stacks...))
	r.Add(interval(1, stacks...))
	require.Len(t, r.Report().Profiles, 1)
	p := pprof.FromModel(model.Resource{}, r.Report().Profiles[0])
	assert.Len(t, p.Pprof.Sample, len(stacks))
	require.Len(t, p.Times, len(stacks))
	assert.Len(t, p.Times[p.Pprof.Sample[0]], 4)
	assert.EqualValues(t, 2*time.Second, p.Pprof.DurationNanos)
}

func TestTheLastNativeProfileStands(t *testing.T) {
	var r Recording
	for _, bytes := range []int64{5, 3} {
		r.Add(model.Report{Profiles: []model.Profile{{Type: model.NativeMemory, Samples: []model.Sample{{Count: 1, Value: bytes}}}}})
	}
	assert.Equal(t, []model.Profile{{Type: model.NativeMemory, Samples: []model.Sample{{Count: 1, Value: 3}}}}, r.Report().Profiles)
}

func TestOneScaledIntervalMakesTheRecordingAnEstimate(t *testing.T) {
	var r Recording
	r.Add(interval(0))
	assert.Empty(t, r.Report().Profiles[0].Attributes)
	storm := interval(1)
	storm.Profiles[0].Attributes = []model.Attribute{model.Double(model.SampledShareKey, 0.1)}
	r.Add(storm)
	r.Add(interval(2))
	assert.InDelta(t, 0.7, r.Report().Profiles[0].SampledShare(), 1e-9)
}

func TestWaitsKeepTheirCausesAndTheirOwnTimes(t *testing.T) {
	stack, now := model.Stack{model.Synthetic(model.C2, "Shop.sell")}, time.Now()
	wait := func(cause model.WaitCause, value int64, times ...time.Time) model.Sample {
		return model.Sample{Stack: stack, Wait: model.WaitLabels{Cause: cause}, Value: value, Times: times}
	}
	var r Recording
	r.Add(model.Report{Profiles: []model.Profile{{Type: model.OffCPU, Samples: []model.Sample{
		wait(model.CauseSocket, 1), wait(model.CauseRunQueue, 2), wait(model.CauseSocket, 4), wait(model.CauseSocket, 8, now), wait(model.CauseSocket, 16, now),
	}}}})
	assert.Equal(t, []model.Sample{
		wait(model.CauseSocket, 5), wait(model.CauseRunQueue, 2), wait(model.CauseSocket, 8, now), wait(model.CauseSocket, 16, now),
	}, r.Report().Profiles[0].Samples)
}

func TestAFlagOfAnyIntervalHoldsForTheWhole(t *testing.T) {
	var r Recording
	for second, sampled := range []bool{false, true, false} {
		report := interval(int64(second))
		report.Profiles[0].Attributes = []model.Attribute{model.Bool("jvm.lock.sampled", sampled)}
		r.Add(report)
	}
	assert.Equal(t, []model.Attribute{model.Bool("jvm.lock.sampled", true)}, r.Report().Profiles[0].Attributes)
}

func TestEachCaveatIsSaidOnce(t *testing.T) {
	var c Caveats
	c.Note(interval(0))
	assert.Empty(t, c.Lines())
	for range 2 {
		c.Note(model.Report{Profiles: []model.Profile{
			{Type: model.OffCPU, Attributes: []model.Attribute{model.Bool(model.VirtualMissingKey, true)}},
			{Type: model.Alloc, Attributes: []model.Attribute{model.Double(model.SampledShareKey, 0.5), model.Bool(model.AllocUnverifiedKey, true)}},
		}})
	}
	assert.Regexp(t, `^waits of virtual threads are missing.*\nthe alloc profile .* scaled up.*\nthe alloc profile .* tight loop.*$`, strings.Join(c.Lines(), "\n"))
}
