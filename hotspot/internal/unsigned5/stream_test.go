package unsigned5_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/hotspot/internal/streamtest"
	"github.com/jvmtap/jvmtap/hotspot/internal/unsigned5"
)

func TestKnownUnsigned5Values(t *testing.T) {
	// These are the edges of each length, in the encoding that excludes no byte.
	for value, data := range map[uint32][]byte{
		1: {1}, 191: {191}, 192: {192, 0}, 255: {255, 0}, 256: {192, 1}, 12479: {255, 191}, 12480: {192, 192, 0}, 0xffffffff: {255, 252, 252, 252, 252},
	} {
		assert.Equal(t, value, (&unsigned5.Stream{Data: data}).Unsigned())
	}
}

func TestNumbersSurviveAStream(t *testing.T) {
	streamtest.InBothEncodings(func(random *rand.Rand, w *streamtest.Writer) {
		unsigned, signed := streamtest.AnyWidth(random), int32(streamtest.AnyWidth(random))*int32(1-2*random.IntN(2))
		w.Unsigned(unsigned)
		w.Signed(signed)
		s := w.Stream()
		require.Equal(t, unsigned, s.Unsigned())
		require.Equal(t, signed, s.Signed())
		require.False(t, s.Truncated)
		require.Zero(t, s.Unsigned())
		require.True(t, s.Truncated)
	})
}
