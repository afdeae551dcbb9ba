package heap

import (
	"math"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/hotspot/heapscan"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

const thrashNodes = 1_000_000

func thrash(collector string) jvmtest.Program {
	return jvmtest.Program{Main: "Thrash", Args: []string{strconv.Itoa(thrashNodes)}, Flags: []string{collector, "-Xmx160m"}}
}

func TestScanDuringGCFindsWhatFillsTheHeap(t *testing.T) {
	for i, jdk := range jvmtest.All(t) {
		collector := collectors[i%len(collectors)]
		t.Run(jdk.String()+"/"+collector, func(t *testing.T) {
			result, err := start(t, jdk, thrash(collector)).scanner.ScanDuringGC(t.Context())
			require.NoError(t, err)
			t.Log(result.Classes[:2], result.SkippedBytes, "bytes skipped")
			for place, class := range []string{"long[]", "Thrash$Node"} {
				assert.Equal(t, class, result.Classes[place].Class)
				assert.InEpsilon(t, thrashNodes, result.Classes[place].Objects, 0.05, class)
			}
		})
	}
}

// stepLimit is a pacer that cuts a scan short after so many steps.
type stepLimit struct{ left int }

func (*stepLimit) Idle() error { return nil }

func (s *stepLimit) Step(bool) error {
	s.left--
	if s.left < 0 {
		return heapscan.ErrCutShort
	}
	return nil
}

func TestATraversalThatIsCutShortKeepsWhatItReached(t *testing.T) {
	scanner := startHeaps(t, jvmtest.Default(t), serial).scanner
	var reached atomic.Int64
	options := heapscan.TraversalOptions{Chains: true, BitmapBytes: bitmapBytesPerGiB, Reached: &reached}
	whole, err := scanner.heap.Traverse(&stepLimit{math.MaxInt}, options)
	require.NoError(t, err)
	part, err := scanner.heap.Traverse(&stepLimit{10}, options)
	require.NoError(t, err)
	assert.Equal(t, [2]bool{false, true}, [2]bool{whole.CutShort, part.CutShort})
	assert.NotEmpty(t, part.Chains)
	assert.Positive(t, reached.Load())
	assert.Less(t, part.Bytes, whole.Bytes)
	assert.GreaterOrEqual(t, part.Bytes+part.DoubtfulBytes, whole.Bytes, "the error covers what is missing")
}
