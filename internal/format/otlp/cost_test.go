package otlp

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/format/otlp/decode"
	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/model"
)

// This is the way of a sample from the receiver to a file. The limit is a little above today's count.
func TestExportingASampleAllocatesLittle(t *testing.T) {
	const samples, depth, frames = 500, 50, 1000
	reports := []model.Report{reportOf(model.Resource{ServiceName: "shop", PID: 7}, randomSamples(samples, depth, frames), model.Alloc)}
	var writer pprof.Writer
	written := 0
	allocations := testing.AllocsPerRun(3, func() {
		written = 0
		for batch := range encoderOf(Timed).Profiles(reports) {
			for p, err := range decode.Profiles(batch) {
				require.NoError(t, err)
				writer.Tables(p.Pprof)
				written += len(p.Pprof.Sample)
			}
		}
	})
	require.Equal(t, samples, written)
	assert.Less(t, allocations/samples, 36.0)
}
