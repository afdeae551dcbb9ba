package query

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/jvmtap/jvmtap/internal/format/otlp/decode"
	"github.com/jvmtap/jvmtap/internal/format/otlp/otlptest"
	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const period = 50 * time.Millisecond

var start = time.Date(2026, 1, 31, 14, 53, 7, 123e6, time.UTC)

func after(from, to time.Duration) index.Range {
	return index.Range{From: index.At(start.Add(from)), To: index.At(start.Add(to))}
}

type fixture struct {
	*testing.T
	dir     *store.Dir
	catalog *store.Catalog
}

func newFixture(t *testing.T) fixture {
	path := t.TempDir()
	dir, err := store.Create(path)
	require.NoError(t, err)
	catalog, err := store.NewCatalog(path)
	require.NoError(t, err)
	return fixture{t, dir, catalog}
}

func (f fixture) write(r *otlptest.Request) {
	for p, err := range decode.Profiles(r.Profiles) {
		require.NoError(f, err)
		_, err = f.dir.Write(p)
		require.NoError(f, err)
	}
}

func (f fixture) open(detail Detail) *Reader {
	r, err := Open(f.catalog, "shop", detail, after(-time.Hour, 24*time.Hour))
	require.NoError(f, err)
	return r
}

// leaves adds up by the last frame.
func (f fixture) leaves(r *Reader, q Query) (map[string]float64, Stacks) {
	s, err := r.Stacks(f.Context(), q)
	require.NoError(f, err)
	var frames []int32
	var names []string
	for _, stack := range s.Stacks {
		frames = append(frames[:stack[0]], stack[1:]...)
		names = append(names, s.Frames[frames[len(frames)-1]].Name)
	}
	sums := map[string]float64{}
	for _, entry := range s.Entries {
		sums[names[entry.Stack]] += entry.Value
	}
	return sums, s
}

func sum(values []float64) (total float64) {
	for _, value := range values {
		total += value
	}
	return total
}

func TestAnyRangeHasExactlyItsSamples(t *testing.T) {
	type tick struct {
		at     index.Millis
		pid    int64
		thread int
	}
	const length = 20 * time.Minute
	f, random := newFixture(t), rand.New(rand.NewPCG(1, 2))
	var ticks []tick
	for offset := time.Duration(0); offset < length; offset += 5 * time.Second {
		r, pid := otlptest.New(), int64(1+offset/(5*time.Second)%2)
		p := r.TimedCPU(r.Process("shop", pid), start.Add(offset), period)
		for range 10 {
			at, thread := start.Add(offset+time.Duration(random.Int64N(10e9))), random.IntN(3)
			r.Ticks(p, fmt.Sprint("main;f", thread), []time.Time{at}, r.Attribute("thread.name", pcommon.NewValueStr(fmt.Sprint("pool-1-thread-", thread))))
			ticks = append(ticks, tick{index.At(at), pid, thread})
		}
		f.write(r)
	}
	require.NoError(t, f.dir.RollUp(t.Context(), time.Unix(0, 0), start.Add(2*time.Hour), func(time.Duration) {}))
	rolled := Screen
	rolled.exactFiles = 0
	r := f.open(rolled)
	pieces, err := r.stackFiles(t.Context(), Query{Type: "cpu", Range: after(time.Second, length)})
	require.NoError(t, err)
	require.Less(t, len(pieces), 50, "of 240")

	for range 30 {
		from := time.Duration(random.Int64N(int64(length))) - time.Minute
		q := Query{Type: "cpu", Range: after(from, from+time.Second+time.Duration(random.Int64N(int64(length))>>random.IntN(8))), JVM: model.JVMID{PID: random.Int64N(3)}}
		want, total := map[string]float64{}, 0.0
		for _, t := range ticks {
			if q.JVM.Matches(model.JVMID{PID: t.pid}) && t.at >= q.From && t.at < q.To {
				want[fmt.Sprint("f", t.thread)], total = want[fmt.Sprint("f", t.thread)]+float64(period), total+float64(period)
			}
		}
		got, stacks := f.leaves(r, q)
		require.Equal(t, want, got, q)
		require.False(t, stacks.Thinned || stacks.Prorated)
		merged, err := r.Merge(t.Context(), q)
		require.NoError(t, err)
		if total > 0 {
			require.EqualValues(t, total, pprof.Total(merged.Profile), q)
		}
		heat, err := r.Heat(t.Context(), q)
		require.NoError(t, err)
		// A roll-up's last cell may reach past the range.
		require.InDelta(t, total, sum(heat.Cells), float64(period), q)
	}
	got, stacks := f.leaves(r, Query{Type: "cpu", Range: after(0, length), Thread: "*-2"})
	assert.Len(t, got, 1)
	assert.Equal(t, []string{"pool-1-thread-*"}, stacks.Pools)

	glance, err := r.Glance(t.Context(), after(0, 2*length))
	require.NoError(t, err)
	require.Len(t, glance.JVMs, 2)
	assert.InEpsilon(t, float64(len(ticks))*float64(period), sum(glance.All.Charts["cpu"].Cells), 1e-9)
	assert.InEpsilon(t, float64(len(ticks)/2)*float64(period), sum(glance.JVMs[1].Charts["cpu"].Cells), 1e-9)
}

func TestARollUpThatIsGoneOrDamagedLosesNothing(t *testing.T) {
	f := newFixture(t)
	for i := range time.Duration(60) {
		r := otlptest.New()
		r.Sample(r.Profile(r.Process("shop", 7), "alloc", "bytes", start.Add(i*time.Minute)), "work", 1)
		f.write(r)
	}
	require.NoError(t, f.dir.RollUp(t.Context(), start, start.Add(2*time.Hour), func(time.Duration) {}))
	rolled := Screen
	rolled.exactFiles = 0
	r, q := f.open(rolled), Query{Type: "alloc", Range: after(0, 2*time.Hour)}
	pieces, err := r.stackFiles(t.Context(), q)
	require.NoError(t, err)
	require.Len(t, pieces, 2)
	require.NoError(t, os.Remove(filepath.Join(pieces[0].Folder, pieces[0].Path)))
	require.NoError(t, os.Truncate(filepath.Join(pieces[1].Folder, pieces[1].Path), pieces[1].Size()-20))
	got, stacks := f.leaves(r, q)
	assert.Equal(t, map[string]float64{"work": 60}, got)
	assert.Zero(t, stacks.Damage)
}

func TestAServiceSpansAllOfItsData(t *testing.T) {
	f, r := newFixture(t), otlptest.New()
	long := r.Profile(r.Process("shop", 1), "cpu", "nanoseconds", start)
	long.SetDurationNano(uint64(3 * time.Hour))
	r.Sample(long, "long", 3)
	r.Sample(r.Profile(r.Process("shop", 2), "cpu", "nanoseconds", start.Add(time.Minute)), "short", 1)
	f.write(r)
	events := []store.Event{{Service: "unprofiled", Kind: store.Start, At: start.Add(-24 * time.Hour)}}
	for hours := range time.Duration(4) {
		events = append(events, store.Event{Service: "unprofiled", Kind: store.HeapUsed, At: start.Add(hours * time.Hour)})
	}
	require.NoError(t, f.dir.Append(events))
	services, _, err := Services(f.catalog)
	require.NoError(t, err)
	require.Len(t, services, 2)
	assert.Equal(t, after(0, 3*time.Hour), services[0].Range)
	assert.Equal(t, after(0, 3*time.Hour+time.Millisecond), services[1].Range)

	last := after(2*time.Hour, 3*time.Hour)
	reader, err := Open(f.catalog, "shop", Screen, last, "cpu")
	require.NoError(t, err)
	got, _ := f.leaves(reader, Query{Type: "cpu", Range: last})
	assert.Equal(t, map[string]float64{"long": 1}, got)
}

func TestEstimatesSaySo(t *testing.T) {
	f, r := newFixture(t), otlptest.New()
	p := r.Profile(r.Process("shop", 7), "alloc", "bytes", start)
	for i := range 100 {
		r.Sample(p, fmt.Sprint("main;f", i, ";byte[]"), 10)
	}
	f.write(r)
	small := Screen
	small.stackBytes = 20 * entryBytes
	for _, c := range []struct {
		detail          Detail
		to              time.Duration
		total           float64
		scaled, thinned bool
	}{{Screen, time.Minute, 1000, false, false}, {Screen, 5 * time.Second, 500, true, false}, {small, time.Minute, 1000, false, true}} {
		got, stacks := f.leaves(f.open(c.detail), Query{Type: "alloc", Range: after(0, c.to)})
		assert.Equal(t, map[string]float64{"byte[]": c.total}, got)
		assert.Equal(t, []bool{c.scaled, c.thinned}, []bool{stacks.Prorated, stacks.Thinned})
	}
}

func TestASnapshotIsTheNewestOfEachProcess(t *testing.T) {
	f := newFixture(t)
	for i := range int64(4) {
		r := otlptest.New()
		r.Sample(r.Profile(r.Process("shop", 1+i%2), "heap", "bytes", start.Add(time.Duration(i)*time.Second)), "Leak", 1<<i)
		f.write(r)
	}
	require.NoError(t, f.dir.RollUp(t.Context(), time.Unix(0, 0), start.Add(time.Hour), func(time.Duration) { t.Error("states were added up") }))
	for within, want := range map[index.Range]float64{after(0, time.Minute): 4 + 8, after(0, 3*time.Second): 2 + 4, after(2*time.Minute, time.Hour): 4 + 8, after(3*time.Second, time.Minute): 4 + 8} {
		got, _ := f.leaves(f.open(Screen), Query{Type: "heap", Range: within})
		assert.Equal(t, want, got["Leak"], within)
	}
}

func TestEventsKeepTheLongestPausesAndAllOfTheirTime(t *testing.T) {
	f := newFixture(t)
	started := store.Event{Service: "shop", JVMID: model.JVMID{PID: 7}, Kind: store.Start, At: start}
	events := []store.Event{started, started, {Service: "shop", JVMID: model.JVMID{PID: 7}, Kind: store.Pause, At: start.Add(time.Minute), Value: 400e6, Text: "Full"}}
	for second := range time.Duration(3000) {
		events = append(events, store.Event{Service: "shop", JVMID: model.JVMID{PID: 7}, Kind: store.Pause, At: start.Add(second * time.Second), Value: 1e6})
	}
	require.NoError(t, f.dir.Append(events))
	got, err := f.open(Screen).Events(t.Context(), Query{Range: after(0, time.Hour)})
	require.NoError(t, err)
	assert.Equal(t, 3400e6, sum(got.Paused.Cells))
	assert.Less(t, len(got.Marks), 400)
	assert.Contains(t, got.Marks, Mark{store.Pause, index.At(start.Add(time.Minute)), 400e6, model.JVMID{PID: 7}, "Full"})
	assert.Len(t, slices.DeleteFunc(got.Marks, func(m Mark) bool { return m.Kind == store.Pause }), 1, "one start")
}
