package journal

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store"
)

// BenchmarkDay reads a day of a busy JVM, in which 35 of 90 series change in each interval.
func BenchmarkDay(b *testing.B) {
	const intervals, series, changing = 8640, 90, 35
	path, random := b.TempDir(), rand.New(rand.NewPCG(1, 2))
	dir, err := store.Create(path)
	require.NoError(b, err)
	points := make([]model.Point, series)
	for i := range points {
		points[i] = model.Point{Name: fmt.Sprint("jvm.metric", i/3), Attributes: []model.Attribute{model.Int("jvm.memory.pool.name", int64(i))}, Counter: true, Since: start}
	}
	began := time.Now()
	for i := range time.Duration(intervals) {
		for changed := range changing {
			points[changed].Value += float64(random.IntN(1e6))
		}
		require.NoError(b, dir.Add(model.Report{Resource: measured, Readings: []model.Reading{{Time: start.Add((i + 1) * 10 * time.Second), Points: points}}}))
	}
	b.Logf("%v to store a reading, and %d KiB a day", time.Since(began)/intervals, dir.Written()>>10)
	for b.Loop() {
		reader := fixture{b, path, dir}.open()
		for metric := range series / 3 {
			all, err := reader.Series(b.Context(), seconds(0, 10*intervals), fmt.Sprint("jvm.metric", metric))
			require.NoError(b, err)
			require.Len(b, all, 1)
		}
	}
}
