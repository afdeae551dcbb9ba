package otlp

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/format/otlp/decode"
	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/model"
	timeline "github.com/jvmtap/jvmtap/internal/store/index"
)

func TestWaitsKeepTheirEndsAndValues(t *testing.T) {
	stack := model.Stack{model.Synthetic(model.C2, "read")}
	wait := func(cause model.WaitCause, length time.Duration, ends ...time.Time) model.Sample {
		return model.Sample{Stack: stack, Thread: worker, Wait: model.WaitLabels{Cause: cause}, Count: int64(len(ends)), Value: int64(length), Times: ends}
	}
	report := reportOf(shop, []model.Sample{
		wait(model.CauseSocket, time.Second, epoch.Add(3*time.Second-1)), wait(model.CauseSocket, 2*time.Second, epoch.Add(8*time.Second-1)),
		wait(model.CauseIdle, 7*time.Second),
	}, model.OffCPU)
	start := timeline.At(epoch)
	type amounts = map[timeline.Range]float64
	amountsOf := func(p pprof.Profile) amounts {
		assert.EqualValues(t, 10*time.Second, pprof.Total(p.Pprof), "the file has the idle time too")
		found := amounts{}
		timeline.Of(p, epoch).Amounts(func(_ model.JVMID, when timeline.Range, amount float64) { found[when] += amount })
		return found
	}
	timed := amounts{{From: start + 2000, To: start + 3000}: 1e9, {From: start + 6000, To: start + 8000}: 2e9}
	for layout, want := range map[Layout]amounts{Timed: timed, Summed: {{From: start, To: start + 10_000}: 3e9}} {
		inLayout(t, layout, report)
		var files []amounts
		for batch := range encoderOf(layout).Profiles([]model.Report{report}) {
			for file, err := range decode.Profiles(batch) {
				require.NoError(t, err)
				files = append(files, amountsOf(file))
				if layout == Timed {
					assert.Equal(t, canonical(t, file.Pprof), canonical(t, pprof.FromModel(shop, report.Profiles[0]).Pprof))
				}
			}
		}
		assert.Equal(t, []amounts{want}, files, layout)
	}
	assert.Equal(t, timed, amountsOf(pprof.FromModel(shop, report.Profiles[0])))
}
