package deflate

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/store/index"
)

func TestNoPartOfAFileWithSeveralBlocksEndsWhole(t *testing.T) {
	p := &profile.Profile{SampleType: []*profile.ValueType{{Type: "cpu", Unit: "nanoseconds"}}}
	for id := range uint64(2000) {
		function := &profile.Function{ID: id + 1, Name: fmt.Sprint("shop.Till.method", id)}
		location := &profile.Location{ID: id + 1, Line: []profile.Line{{Function: function}}}
		p.Function, p.Location = append(p.Function, function), append(p.Location, location)
		p.Sample = append(p.Sample, &profile.Sample{Location: []*profile.Location{location}, Value: []int64{1}})
	}
	var file bytes.Buffer
	require.NoError(t, new(Encoder).Encode(&file, index.Index{}, p))
	require.Greater(t, bytes.Count(file.Bytes(), []byte("\x00\x00\xff\xff")), 2)
	for size := range file.Len() + 1 {
		require.Equal(t, size == file.Len(), EndsWhole(bytes.NewReader(file.Bytes()[:size]), int64(size)), size)
	}
}
