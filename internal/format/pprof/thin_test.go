package pprof

import (
	"cmp"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type item struct{ group, place, value int64 }

var items = Thinner[item]{
	Group: func(i item) int64 { return i.group }, Compare: func(a, b item) int { return cmp.Compare(a.place, b.place) },
	Cost: func(item) int { return 1 }, Weight: func(i item) float64 { return float64(i.value) },
	Absorb: func(kept, dropped item) item { return item{kept.group, kept.place, kept.value + dropped.value} },
}

func TestThinningKeepsTotalsAndFavoursNoWeight(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var light, keptLight int64
	for range 200 {
		list, totals := []item{{0, -1, 1e6}}, map[int64]int64{0: 1e6}
		for place := range 1000 + random.Int64N(1000) {
			// Odd places are nine times as heavy, and still far below the threshold.
			next := item{random.Int64N(3), place, 1 + 8*(place%2)}
			list, totals[next.group], light = append(list, next), totals[next.group]+next.value, light+1-place%2
		}
		kept := items.Thin(list, 100)
		require.Contains(t, kept, item{0, -1, 1e6})
		require.InDelta(t, 85, len(kept), 20)
		for _, i := range kept {
			totals[i.group] -= i.value
			if i.place%2 == 0 {
				keptLight += i.value
			}
		}
		require.Equal(t, map[int64]int64{0: 0, 1: 0, 2: 0}, totals)
	}
	assert.InEpsilon(t, light, keptLight, 0.07)
}
