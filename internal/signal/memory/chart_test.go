package memory

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/model"
)

// A JVM may claim any ranges, even ones that overlap or run backwards.
func TestTheFirstClaimOfAnAddressHolds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	const size = 100
	for range 500 {
		want := map[remote.Address]model.MemoryPart{}
		var areas []discovery.Area
		for start := model.Address(0); start < size; start += model.Address(random.IntN(3)) {
			end := start + 1 + model.Address(random.IntN(20))
			for areas = append(areas, discovery.Area{Start: start, End: end}); start < end; start++ {
				want[remote.Address(start)] = model.OtherPart
			}
		}
		c := newChart(areas)
		for _, part := range model.MemoryParts[:3] {
			ranges := make([]remote.Range, random.IntN(5))
			for i := range ranges {
				ranges[i] = remote.Range{Start: remote.Address(random.IntN(size)), End: remote.Address(random.IntN(size))}
				for at := ranges[i].Start; at < ranges[i].End; at++ {
					if want[at] == model.OtherPart {
						want[at] = part
					}
				}
			}
			c = c.claim(part, ranges)
		}
		got := map[remote.Address]model.MemoryPart{}
		for i, p := range c {
			require.True(t, p.Start < p.End && (i == 0 || c[i-1].End <= p.Start), "%v", c)
			for at := p.Start; at < p.End; at++ {
				got[at] = p.part
			}
		}
		require.Equal(t, want, got)
	}
}

func TestAStackIsToldFromWhatLiesAboveIt(t *testing.T) {
	c := newChart([]discovery.Area{{Start: 10, End: 30}}).claim(model.StacksPart, []remote.Range{{Start: 10, End: 20}})
	assert.True(t, c.isStack(remote.Range{Start: 10, End: 20}))
	for _, other := range []remote.Range{{Start: 20, End: 30}, {Start: 10, End: 30}, {Start: 5, End: 20}, {Start: 15, End: 15}} {
		assert.False(t, c.isStack(other), "%v", other)
	}
}

func TestPartsThatExceedTheTotalGiveWay(t *testing.T) {
	b := breakdown{model.ResidentMemory{Total: 20, Parts: map[model.MemoryPart]int64{model.HeapPart: 40, model.MallocPart: 30}}}
	b.settle()
	b.splitOffDirect(25)
	assert.Equal(t, map[model.MemoryPart]int64{model.HeapPart: 0, model.MallocPart: 0, model.DirectPart: 20, model.OtherPart: 0}, b.Parts)
}
