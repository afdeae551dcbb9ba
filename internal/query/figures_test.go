package query

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

func shopJVM(pid model.PID) model.Resource {
	return model.Resource{ServiceName: "shop", PID: pid, InstanceID: fmt.Sprint(pid)}
}

// tenSeconds writes one interval.
func (f fixture) tenSeconds(pid model.PID, profileType model.ProfileType, at time.Duration, samples ...model.Sample) {
	p := model.Profile{Type: profileType, Start: start.Add(at), Duration: 10 * time.Second, Period: period, Samples: samples}
	_, err := f.dir.Write(pprof.FromModel(shopJVM(pid), p))
	require.NoError(f, err)
}

func inMethod(name string, value int64) model.Sample {
	return model.Sample{Stack: model.Stack{model.Synthetic(model.C2, name)}, Thread: model.Thread{Name: name}, Count: 1, Value: value}
}

func TestASnapshotOfAJVMThatHasEndedIsNotAdded(t *testing.T) {
	f := newFixture(t)
	// JVM 1 is replaced by 2 after a minute, and 3 runs throughout, up to its exit. Nothing goes on after that.
	for at := time.Duration(0); at < 3*time.Minute; at += 10 * time.Second {
		f.tenSeconds(1+model.PID(min(at/time.Minute, 1)), model.CPU, at)
		f.tenSeconds(3, model.CPU, at)
	}
	f.tenSeconds(1, model.Heap, 10*time.Second, inMethod("first", 1))
	f.tenSeconds(3, model.Heap, 30*time.Second, inMethod("steady", 10))
	f.tenSeconds(2, model.Heap, 90*time.Second, inMethod("second", 100))
	require.NoError(t, f.dir.Append([]store.Event{{Service: "shop", JVMID: shopJVM(3).JVMID(), Kind: store.Exit, At: start.Add(175 * time.Second)}}))
	r, at := f.open(Screen), map[time.Duration]Summary{}
	history, err := r.History(t.Context(), Query{Type: model.Heap, Range: after(0, 4*time.Minute)})
	require.NoError(t, err)
	for seconds, want := range map[time.Duration]map[string]float64{
		5: {}, 20: {"first": 1}, 50: {"first": 1, "steady": 10}, 80: {"steady": 10}, 120: {"second": 100, "steady": 10}, 180: {"second": 100},
	} {
		within := after(0, seconds*time.Second)
		got, stacks := f.leaves(r, Query{Type: model.Heap, Range: within})
		assert.Equal(t, want, got, "at %d s", seconds)
		at[seconds] = stacks.Summary
		var saved State
		for _, state := range history {
			if state.Since < within.To {
				saved = state
			}
		}
		assert.Equal(t, stacks.Snapshots, saved.Snapshots, "saved, at %d s", seconds)
	}
	assert.Equal(t, []model.JVMID{shopJVM(2).JVMID()}, at[80].Unscanned)
	jvm, lacking := at[50].Unmatched(at[20])
	assert.True(t, lacking)
	assert.EqualValues(t, 3, jvm.PID)
	_, lacking = at[120].Unmatched(at[50])
	assert.False(t, lacking, "a JVM is compared with the one that it replaced")

	got, stacks := f.leaves(r, Query{Type: model.Heap, Range: after(0, time.Hour), JVM: model.JVMID{PID: 1}})
	assert.Equal(t, map[string]float64{"first": 1}, got)
	assert.True(t, stacks.Snapshots[0].Ended)
}

func TestTheHeatMapFollowsEveryFilter(t *testing.T) {
	f := newFixture(t)
	for at := time.Duration(0); at < 20*time.Minute; at += 10 * time.Second {
		sample := inMethod([]string{"http-nio-80-exec-1", "http-nio2"}[at/(10*time.Minute)], int64(period))
		sample.Times = []time.Time{start.Add(at + time.Second)}
		f.tenSeconds(1, model.CPU, at, sample)
		f.tenSeconds(1, model.Alloc, at, inMethod("main", 1000))
	}
	require.NoError(t, f.dir.RollUp(t.Context(), time.Unix(0, 0), start.Add(2*time.Hour), func(time.Duration) {}))
	rolled, all := Screen, after(0, 20*time.Minute)
	rolled.exactFiles = 0
	for detail, resolution := range map[Detail]index.Millis{Screen: 0, rolled: 120_000} {
		for _, q := range []Query{{Thread: "http-nio"}, {Thread: "http-nio-"}, {Thread: `"http-nio-80-exec-1"`}, {Search: "EXEC"}, {Search: "exec", Count: true}} {
			q.Type, q.Range = model.CPU, all
			heat, err := f.open(detail).Heat(t.Context(), q)
			require.NoError(t, err)
			want := 60 * float64(period)
			if q.Count {
				want = 60
			}
			assert.InDelta(t, want, sum(heat.Cells), 1, "%+v", q)
			assert.Equal(t, resolution, heat.Resolution)
			assert.Zero(t, sum(heat.Cells[(10*60_000+resolution)/heat.Step+1:]), "after the thread's last sample")
		}
		heat, err := f.open(detail).Heat(t.Context(), Query{Type: model.Alloc, Range: all})
		require.NoError(t, err)
		assert.EqualValues(t, 10_000, heat.Resolution)
	}
	for _, thread := range []string{"http-ni", `"http-nio"`} {
		got, _ := f.leaves(f.open(Screen), Query{Type: model.CPU, Range: all, Thread: thread})
		assert.Empty(t, got, thread)
	}
}

func TestAFreezeIsOneMarkAtAnyZoom(t *testing.T) {
	f := newFixture(t)
	stopped := func(end, length time.Duration) model.Sample {
		sample := inMethod("main", int64(length))
		sample.Wait.Cause, sample.Times = model.CauseStopped, []time.Time{start.Add(end - time.Millisecond)}
		return sample
	}
	f.tenSeconds(1, model.OffCPU, time.Minute, stopped(70*time.Second, 2*time.Second), stopped(70*time.Second, 1990*time.Millisecond))
	f.tenSeconds(1, model.OffCPU, 70*time.Second, stopped(71*time.Second, 990*time.Millisecond))
	require.NoError(t, f.dir.RollUp(t.Context(), time.Unix(0, 0), start.Add(24*time.Hour), func(time.Duration) {}))
	for _, within := range []index.Range{after(0, 24*time.Hour), after(70500*time.Millisecond, 72*time.Second)} {
		events, err := f.open(Screen).Events(t.Context(), Query{Range: within})
		require.NoError(t, err)
		require.Len(t, events.Marks, 1)
		assert.Equal(t, Freeze, events.Marks[0].Kind)
		assert.Equal(t, index.At(start.Add(68*time.Second)), events.Marks[0].At)
		assert.Equal(t, 3*time.Second, events.Marks[0].Duration)
	}
}
