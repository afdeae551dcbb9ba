package holders

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/hotspot/heapscan"
	"github.com/jvmtap/jvmtap/internal/signal/heap"
)

func TestWhatIsLeftOutOrUnsureIsSaid(t *testing.T) {
	traversal := heap.Result{Estimate: &heap.Estimate{Bytes: 600, DoubtfulBytes: 60}}
	for i, root := range []string{"A.X", "B.X", "C.X"} {
		traversal.Chains = append(traversal.Chains, heapscan.Chain{Frames: []string{root, "byte[]"}, Objects: 1, Bytes: 100 * int64(i+1)})
	}
	report := Of(traversal)
	report.Limit(1)
	var text strings.Builder
	require.NoError(t, report.WriteText(&text))
	assert.Regexp(t, `300  C.X\n.*\n +2 +300  \[2 more; --limit 0 shows all\]\n +3 +600  Total\n$`, text.String())
	assert.NotContains(t, report.Caveat(), "roots may be wrong")

	traversal.Estimate.DoubtfulBytes++
	assert.Contains(t, Of(traversal).Caveat(), "roots may be wrong")
}
