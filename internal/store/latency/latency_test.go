package latency

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestQuantilesAreWithinFivePercent(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		var halves [2]Histogram
		lengths := make([]time.Duration, 1001)
		for i := range lengths {
			lengths[i] = time.Duration(1 + random.Int64N(1e11>>random.IntN(20)))
			halves[i%2].Note(lengths[i], 1)
		}
		halves[0].Add(halves[1], 1)
		slices.Sort(lengths)
		assert.InEpsilon(t, float64(lengths[500]), float64(halves[0].Quantile(0.5)), 0.045)
		assert.InEpsilon(t, float64(lengths[990]), float64(halves[0].Quantile(0.99)), 0.045)
		assert.Equal(t, lengths[1000], halves[0].Max)
	}
}
