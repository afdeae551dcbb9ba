package query

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/jvmtap/jvmtap/internal/format/otlp/otlptest"
	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

// interval writes ten seconds of an alloc profile, which has no sample if its value is 0.
func (f fixture) interval(instance string, at time.Duration, value int64, share float64) {
	r := otlptest.New()
	p := r.Profile(r.Process("shop", 7), "alloc", "bytes", start.Add(at))
	r.ResourceProfiles().At(0).Resource().Attributes().PutStr("service.instance.id", instance)
	if share < 1 {
		p.AttributeIndices().Append(r.Attribute("jvmtap.sampled.share", pcommon.NewValueDouble(share)))
	}
	if value > 0 {
		r.Sample(p, "work", value)
	}
	f.write(r)
}

func TestObservedTimeAndEstimatesSurviveRollUps(t *testing.T) {
	f := newFixture(t)
	// Five minutes of work, five idle ones, ten that nobody observed, and a storm of five.
	for at := time.Duration(0); at < 5*time.Minute; at += 10 * time.Second {
		f.interval("a", at, 1000, 1)
		f.interval("a", 5*time.Minute+at, 0, 1)
		f.interval("a", 20*time.Minute+at, 1000, 0.1+at.Minutes()/100)
	}
	require.NoError(t, f.dir.RollUp(t.Context(), time.Unix(0, 0), start.Add(2*time.Hour), func(time.Duration) {}))
	rolled := Screen
	rolled.exactFiles = 0
	q := Query{Type: model.Alloc, Range: after(-time.Hour, 2*time.Hour)}
	storm := after(20*time.Minute, 25*time.Minute)
	want := Coverage{Observed: index.Ranges{after(0, 10*time.Minute), storm}, Estimated: index.Ranges{storm}}
	for detail, files := range map[Detail]int{Screen: 90, rolled: 2} {
		r := f.open(detail)
		merged, err := r.Merge(t.Context(), q)
		require.NoError(t, err)
		assert.Equal(t, files, merged.Files)
		assert.Equal(t, want, merged.Coverage)
		assert.Empty(t, merged.Notes)
		assert.EqualValues(t, 15*time.Minute, merged.Profile.DurationNanos)
		assert.Equal(t, 0.1, pprof.SampledShare(merged.Profile))
		heat, err := r.Heat(t.Context(), q)
		require.NoError(t, err)
		assert.Equal(t, want, heat.Coverage)
		glance, err := r.Glance(t.Context(), q.Range)
		require.NoError(t, err)
		assert.Equal(t, want, glance.All.Charts["alloc"].Coverage)
		assert.NotContains(t, glance.All.Charts, "cpu")

		_, idle := f.leaves(r, Query{Type: model.Alloc, Range: after(6*time.Minute, 15*time.Minute)})
		assert.Equal(t, Coverage{Observed: index.Ranges{after(6*time.Minute, 10*time.Minute)}}, idle.Coverage)
		assert.Equal(t, 4.0/15, idle.BaselineFactor(merged.Summary))
	}
}

func TestJVMsThatShareAPIDStayApart(t *testing.T) {
	f := newFixture(t)
	for at := time.Duration(0); at < 5*time.Minute; at += 10 * time.Second {
		f.interval("on one host", at, 1, 1)
		f.interval("on another", at, 100, 1)
	}
	require.NoError(t, f.dir.RollUp(t.Context(), time.Unix(0, 0), start.Add(2*time.Hour), func(time.Duration) {}))
	services, _, err := Services(f.catalog)
	require.NoError(t, err)
	require.Len(t, services[0].JVMs, 2)
	rolled := Screen
	rolled.exactFiles = 0
	one := model.Resource{PID: 7, InstanceID: "on one host"}.JVMID()
	for jvm, want := range map[model.JVMID]float64{one: 30, {PID: 7}: 3030} {
		q := Query{Type: model.Alloc, Range: after(-time.Hour, time.Hour), JVM: jvm}
		for _, detail := range []Detail{Screen, rolled} {
			got, _ := f.leaves(f.open(detail), q)
			assert.Equal(t, want, got["work"])
		}
		heat, err := f.open(Screen).Heat(t.Context(), q)
		require.NoError(t, err)
		assert.Equal(t, want, sum(heat.Cells))
	}
	glance, err := f.open(Screen).Glance(t.Context(), after(0, time.Hour))
	require.NoError(t, err)
	assert.Len(t, glance.JVMs, 2)
}

func TestPausedTimeIsTheCountersWhereSpansAreMissing(t *testing.T) {
	f, jvm := newFixture(t), model.JVMID{PID: 7, Instance: "0123abcd"}
	var events []store.Event
	var total time.Duration
	for i := range time.Duration(12) {
		// Each interval of the first minute has one pause. Those of the second have 3 s, of which a tenth is stored.
		at, text := start.Add(i*10*time.Second), fmt.Sprint(start.UnixMilli())
		pause := store.Event{Service: "shop", JVMID: jvm, Kind: store.Pause, At: at.Add(9 * time.Second), Value: 300e6}
		total += 300 * time.Millisecond
		if i >= 6 {
			total, text = total+2700*time.Millisecond, text+" estimated"
		}
		reading := store.Event{Service: "shop", JVMID: jvm, Kind: store.PausedTotal, At: at.Add(10 * time.Second), Value: int64(total), Text: text}
		events = append(events, reading, pause) // Either pipeline may be first.
	}
	require.NoError(t, f.dir.Append(events))
	storm := after(time.Minute, 2*time.Minute)
	for within, want := range map[index.Range]time.Duration{
		after(0, time.Minute): 1800 * time.Millisecond, after(11*time.Second, 18*time.Second): 0, storm: 18 * time.Second, after(0, time.Hour): total,
	} {
		got, err := f.open(Screen).Events(t.Context(), Query{Range: within})
		require.NoError(t, err)
		assert.InDelta(t, float64(want), sum(got.Paused.Cells), 1, within)
		assert.Equal(t, within.Overlap(after(0, 2*time.Minute)), got.Paused.Observed.Length())
		assert.Equal(t, within.Overlap(storm), got.Paused.Estimated.Length())
		glance, err := f.open(Screen).Glance(t.Context(), within)
		require.NoError(t, err)
		assert.InDelta(t, float64(want), sum(glance.All.Charts[pausedChart].Cells), 1, within)
	}
}

func TestAPauseThatIsCountedEarlyOrStoredLateCountsOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		const intervals = 40
		f, total := newFixture(t), int64(0)
		var counted [intervals + 5]int64
		var stored [intervals + 5][]store.Event
		for i := 2; i < intervals; i += 1 + random.IntN(5) {
			length, arrives := 1+random.Int64N(1e8), i+random.IntN(4)
			counted[i-1+random.IntN(3)] += length
			total += length
			stored[arrives] = append(stored[arrives], store.Event{Service: "shop", Kind: store.Pause, At: start.Add(time.Duration(i)*time.Second + time.Millisecond), Value: length})
		}
		reading := store.Event{Service: "shop", Kind: store.PausedTotal, Text: fmt.Sprint(start.UnixMilli())}
		for i, pauses := range stored {
			reading.At, reading.Value = start.Add(time.Duration(i+1)*time.Second), reading.Value+counted[i]
			require.NoError(t, f.dir.Append(append(pauses, reading)))
		}
		got, err := f.open(Screen).Events(t.Context(), Query{Range: after(0, time.Minute)})
		require.NoError(t, err)
		assert.InDelta(t, total, sum(got.Paused.Cells), 1)
	}
}
