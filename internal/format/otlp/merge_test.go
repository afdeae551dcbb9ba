package otlp

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pprofile"

	"github.com/jvmtap/jvmtap/internal/format/otlp/decode"
	"github.com/jvmtap/jvmtap/internal/model"
)

// An exporter's sending_queue::batch merges dictionaries, which some releases of pdata get wrong where samples share entries.
func TestBatchesSurviveMerging(t *testing.T) {
	contents := func(batch pprofile.Profiles) (files []string) {
		for file, err := range decode.Profiles(batch) {
			require.NoError(t, err)
			files = append(files, fmt.Sprint(file.Pprof))
		}
		return files
	}
	var want []string
	var batches []pprofile.Profiles
	for _, report := range []model.Report{reportOf(shop, randomSamples(5, 3, 8), model.Alloc), linkedReport()} {
		batches = slices.AppendSeq(batches, encoderOf(Timed).Profiles([]model.Report{report}))
		want = append(want, contents(batches[len(batches)-1])...)
	}
	require.NoError(t, batches[1].MergeTo(batches[0]))
	assert.Equal(t, want, contents(batches[0]))
}
