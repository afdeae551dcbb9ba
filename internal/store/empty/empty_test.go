package empty

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/model"
)

var start = time.Date(2026, 1, 31, 14, 0, 0, 0, time.UTC)

func profileOf(pid model.PID, profileType model.ProfileType, second int, attributes ...model.Attribute) pprof.Profile {
	return pprof.FromModel(model.Resource{ServiceName: "a\tshop\n", PID: pid, InstanceID: "one"}, model.Profile{
		Type: profileType, Start: start.Add(time.Duration(second) * time.Second), Duration: time.Second, Attributes: attributes,
	})
}

func textOf(t testing.TB, profiles ...pprof.Profile) (text []byte) {
	var encoder Encoder
	var writer Writer
	for _, p := range profiles {
		entry, ok := encoder.Entry(p)
		require.True(t, ok)
		text = writer.Append(text, 0, entry)
	}
	return text
}

func read(text []byte) (intervals []Interval) {
	var reader Reader
	for line := range bytes.SplitSeq(text, []byte("\n")) {
		if interval, ok := reader.Line(line); ok {
			intervals = append(intervals, interval)
		}
	}
	return intervals
}

func describe(t *testing.T, intervals []Interval) (all []string) {
	for _, interval := range intervals {
		p, err := profile.ParseUncompressed(interval.Message())
		require.NoError(t, err)
		all = append(all, string(interval.Type)+interval.Key()+p.String())
	}
	return all
}

func TestProfilesComeBackAsTheyWereAndATornTextInventsNone(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var profiles []pprof.Profile
		var want []string
		for second := range 1 + random.IntN(20) {
			profileType := []model.ProfileType{model.CPU, model.OffCPU, model.Lock}[random.IntN(3)]
			p := profileOf(model.PID(1+random.IntN(2)), profileType, second, model.Int("a", random.Int64N(2)))
			profiles, want = append(profiles, p), append(want, string(p.Type)+p.Key()+p.Pprof.String())
		}
		text := textOf(t, profiles...)
		require.Equal(t, want, describe(t, read(text)))

		// After a torn write, a writer starts afresh.
		torn := describe(t, read(append(bytes.Clone(text[:random.IntN(len(text))]), text...)))
		require.Less(t, len(torn), 2*len(want))
		require.Equal(t, append(want[:len(torn)-len(want):len(torn)-len(want)], want...), torn)
	}
}

func TestOnlyAnEmptyIntervalIsAnEntry(t *testing.T) {
	sampled, timeless := profileOf(1, model.CPU, 0), profileOf(1, model.CPU, 0)
	sampled.Pprof.Sample, timeless.Pprof.TimeNanos = []*profile.Sample{{Value: []int64{1, 1}}}, 0
	long := model.Text("a", string(bytes.Repeat([]byte("x"), 4000)))
	for _, p := range []pprof.Profile{sampled, timeless, profileOf(1, model.Heap, 0), profileOf(1, "a\tb", 0), profileOf(1, model.CPU, 0, long, long, model.Text("b", long.Text), model.Text("c", long.Text), model.Text("d", long.Text))} {
		_, ok := new(Encoder).Entry(p)
		assert.False(t, ok)
	}
}

func TestSince(t *testing.T) {
	text := textOf(t, profileOf(1, model.CPU, 0), profileOf(1, model.CPU, 10), profileOf(1, model.CPU, 20))
	assert.Equal(t, text, Since(text, start))
	assert.Equal(t, describe(t, read(text)[1:]), describe(t, read(Since(text, start.Add(5*time.Second)))))
	assert.Empty(t, Since(text, start.Add(time.Minute)))
}

func FuzzReader(f *testing.F) {
	f.Add(textOf(f, profileOf(1, model.CPU, 0), profileOf(2, model.Lock, 1)))
	f.Fuzz(func(t *testing.T, text []byte) {
		intervals := read(text)
		for _, interval := range intervals {
			require.True(t, isPeriodic(interval.Type))
			require.Positive(t, interval.Duration)
		}
		require.Equal(t, intervals, read(Since(text, time.Time{})))
	})
}
