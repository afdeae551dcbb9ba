package index

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/jvmtap/jvmtap/internal/format/otlp/decode"
	"github.com/jvmtap/jvmtap/internal/format/otlp/otlptest"
	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/model"
)

const period = 50 * time.Millisecond

var start = time.Date(2026, 1, 31, 14, 0, 0, 0, time.UTC)

// ofThread has one thread that is sampled every period, in the stack that a function gives. It is off the CPU where that is empty.
func ofThread(t testing.TB, begin time.Time, stackAt func(tick int) string) (pprof.Profile, Index) {
	r := otlptest.New()
	p := r.TimedCPU(r.Process("shop", 7), begin, period)
	r.Sample(p, "native", 3)
	for tick := range 200 {
		if stack := stackAt(tick); stack != "" {
			r.Ticks(p, stack, []time.Time{begin.Add(time.Duration(tick) * period)}, r.Attribute("thread.name", pcommon.NewValueStr("work")))
		}
	}
	var converted pprof.Profile
	for p, err := range decode.Profiles(r.Profiles) {
		require.NoError(t, err)
		converted = p
	}
	return converted, Of(converted, begin)
}

func total(x Index) (sum float64) {
	x.Amounts(func(_ model.JVMID, _ Range, amount float64) { sum += amount })
	return sum
}

func TestPprofSkipsTheIndex(t *testing.T) {
	p, x := ofThread(t, start, func(int) string { return "main;work" })
	var indexed bytes.Buffer
	require.NoError(t, x.Write(&indexed))
	require.NoError(t, p.Pprof.WriteUncompressed(&indexed))
	parsed, err := profile.ParseData(indexed.Bytes())
	require.NoError(t, err)
	assert.Equal(t, p.Pprof.String(), parsed.String())
	again, err := Read(&indexed)
	require.NoError(t, err)
	assert.Equal(t, x, again)
	assert.True(t, x.Untimed, "one sample has no time")
	assert.Equal(t, float64(203*period), total(x))
}

func TestBursts(t *testing.T) {
	during := func(from, to int, inside, outside string) func(int) string {
		return func(tick int) string {
			if tick >= from && tick < to {
				return inside
			}
			return outside
		}
	}
	for name, c := range map[string]struct {
		stackAt func(int) string
		want    string
	}{
		"in a busy thread":         {during(100, 108, "main;rebuild;burn", "main;steady;burn"), "rebuild"},
		"in an idle one":           {during(100, 108, "java.lang.Thread.run;Job.run;rebuild;java.util.Arrays.sort", ""), "rebuild"},
		"now and then on a CPU":    {func(tick int) string { return []string{"main;steady", ""}[min(tick%3+tick/40, 1)] }, ""},
		"in step with the timer":   {func(tick int) string { return []string{"main;steady", ""}[min(tick%2+max(tick/40-1, 1-tick/40), 1)] }, ""},
		"a beat against the timer": {func(tick int) string { return []string{"main;steady", ""}[min(tick%20/4, 1)] }, ""},
		"too short":                {during(100, 103, "main;rebuild", "main;steady"), ""},
		"what goes on from before": {during(0, 70, "main;steady", ""), ""},
		"the usual work":           {during(0, 200, "main;steady", ""), ""},
		"not in Java":              {during(100, 108, "native", ""), ""},
		"often, and in between":    {func(tick int) string { return []string{"main;a", "main;b"}[tick/5%2] }, ""},
	} {
		_, x := ofThread(t, start, c.stackAt)
		if c.want == "" {
			assert.Empty(t, x.Bursts, name)
		} else {
			assert.Equal(t, []Burst{{Range{At(start) + 4975, At(start) + 5375}, model.JVMID{PID: 7}, "work", c.want, 8}}, x.Bursts, name)
		}
	}
}

func TestJoinKeepsEachAmountInItsCell(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		var parts []Index
		want, got := NewGrid(Range{At(start), At(start) + 200_000}, 1000), NewGrid(Range{At(start), At(start) + 200_000}, 1000)
		for range 1 + random.IntN(10) {
			_, x := ofThread(t, start.Add(time.Duration(random.IntN(180))*time.Second), func(int) string { return []string{"", "a"}[random.IntN(2)] })
			x.Amounts(func(_ model.JVMID, when Range, amount float64) { want.Add(when, amount) })
			parts = append(parts, x)
		}
		joined := Join([]Index{Join(parts[:1], 200), Join(parts, 200)}, 1000)
		parts[0].Amounts(func(_ model.JVMID, when Range, amount float64) { want.Add(when, amount) })
		require.True(t, joined.valid())
		joined.Amounts(func(_ model.JVMID, when Range, amount float64) { got.Add(when, amount) })
		assert.InDeltaSlice(t, want.Cells, got.Cells, 2)
	}
}

func FuzzRead(f *testing.F) {
	_, x := ofThread(f, start, func(tick int) string { return []string{"a", ""}[min(tick/8, 1)] })
	for _, x := range []Index{x, Join([]Index{x}, 5000), {Range: x.Range, Series: []Series{{}}}} {
		var data bytes.Buffer
		require.NoError(f, x.Write(&data))
		f.Add(data.Bytes())
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if x, err := Read(bytes.NewReader(data)); err == nil {
			x.Amounts(func(_ model.JVMID, when Range, _ float64) { require.Positive(t, when.Length()) })
			Join([]Index{x}, 200)
		}
	})
}

func TestRangesHoldExactlyWhatWasAdded(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var ranges Ranges
		want := map[Millis]bool{}
		for range random.IntN(20) {
			from := Millis(random.IntN(100))
			r := Range{from, from + Millis(random.IntN(12))}
			ranges = ranges.Add(r)
			for at := r.From; at < r.To; at++ {
				want[at] = true
			}
		}
		require.EqualValues(t, len(want), ranges.Length())
		for _, r := range ranges {
			require.True(t, want[r.From] && want[r.To-1] && !want[r.From-1] && !want[r.To], "%v", ranges)
		}
	}
}
