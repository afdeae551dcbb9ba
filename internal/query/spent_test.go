package query

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

// Each interval of the first 20 minutes has 1 s of a socket, and each of the last 10 has 2 s of a lock. Nothing is stored between.
func TestSpentKeepsEachCauseAtItsTime(t *testing.T) {
	const interval = 10 * time.Second
	begin, folder := time.Date(2026, 1, 31, 12, 0, 0, 0, time.UTC), t.TempDir()
	dir, err := store.Create(folder)
	require.NoError(t, err)
	wait := func(cause model.WaitCause, length time.Duration, ends ...time.Time) model.Sample {
		stack := model.Stack{model.Synthetic(model.C2, "work")}
		return model.Sample{Stack: stack, Count: 1, Value: int64(length), Times: ends, Wait: model.WaitLabels{Cause: cause}}
	}
	for at := time.Duration(0); at < time.Hour; at += interval {
		start := begin.Add(at)
		p := model.Profile{Type: model.OffCPU, Start: start, Duration: interval}
		p.Samples = []model.Sample{wait(model.CauseIdle, interval), wait("their own", time.Second)}
		switch {
		case at < 20*time.Minute:
			p.Samples = append(p.Samples, wait(model.CauseSocket, time.Second, start.Add(interval/2)))
		case at >= 50*time.Minute:
			p.Samples = append(p.Samples, wait(model.CauseLock, 2*time.Second, start.Add(interval/2)))
		default:
			continue
		}
		_, err := dir.Write(pprof.FromModel(model.Resource{ServiceName: "shop", PID: 7}, p))
		require.NoError(t, err)
	}
	hour := index.Range{From: index.At(begin), To: index.At(begin.Add(time.Hour))}
	check := func() {
		catalog, err := store.NewCatalog(folder)
		require.NoError(t, err)
		reader, err := Open(catalog, "shop", Screen, hour, SpentTypes...)
		require.NoError(t, err)
		spent, err := reader.Spent(t.Context(), Query{Range: hour})
		require.NoError(t, err)
		assert.Empty(t, spent.CPU.Observed)
		assert.EqualValues(t, 30*60_000, spent.Waiting.Observed.Length())
		require.Len(t, spent.Causes, 3, "idle is left out")
		require.Len(t, spent.CPU.Cells, 360)
		for cell := range 360 {
			var socket, lock, other float64
			if cell < 120 {
				socket, other = 1e9, 1e9
			} else if cell >= 300 {
				lock, other = 2e9, 1e9
			}
			for cause, want := range map[model.WaitCause]float64{model.CauseSocket: socket, model.CauseLock: lock, model.CauseOther: other} {
				require.InDelta(t, want, spent.Causes[cause].Cells[cell], 2, "%s in cell %d", cause, cell)
			}
		}
	}
	check()
	require.NoError(t, dir.RollUp(t.Context(), time.Unix(0, 0), begin.Add(24*time.Hour), func(time.Duration) {}))
	check()
}
