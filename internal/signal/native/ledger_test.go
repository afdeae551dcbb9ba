package native

import (
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/internal/jvm/naming"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/marker"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

// fakeKernel has only blocks whose serial is 0.
type fakeKernel map[unwinder.BlockID]bool

func (k fakeKernel) Blocks(unwinder.Ledger) (map[unwinder.BlockID]bool, error) {
	return maps.Clone(k), nil
}
func (k fakeKernel) Forget(_ unwinder.Ledger, address remote.Address) {
	delete(k, unwinder.BlockID{Address: address})
}

func ledgerOf(blocks int) (*ledger, fakeKernel) {
	l, kernel := newLedger(&observed.JVM{}, 0), fakeKernel{}
	l.kernel = kernel
	for address := range remote.Address(blocks) {
		id := unwinder.BlockID{Address: address}
		kernel[id], l.blocks[id] = true, &block{size: 10, weight: 100}
	}
	return l, kernel
}

func TestOnlyOldBlocksThatTheKernelStillHasCount(t *testing.T) {
	l, kernel := ledgerOf(4)
	kernel.Forget(0, 0)
	l.blocks[unwinder.BlockID{Address: 1}].born = time.Now().Add(time.Hour)
	l.blocks[unwinder.BlockID{Address: 2, Serial: 7}] = &block{size: 1, weight: 1}
	stranger := unwinder.BlockID{Address: 9}
	kernel[stranger] = true
	assert.Equal(t, []model.Sample{{Count: 20, Value: 200}}, l.samples())
	assert.Contains(t, kernel, stranger, "its event may be on its way")
	l.samples()
	assert.NotContains(t, kernel, stranger)

	l.loseSight()
	assert.Empty(t, kernel)
	lost := l.samples()
	require.Len(t, lost, 1)
	assert.Equal(t, marker.Untracked, lost[0].Stack.Failure())
	assert.EqualValues(t, 200, lost[0].Value)
}

func TestEachShedAddsToWhatWasLost(t *testing.T) {
	l, kernel := ledgerOf(0)
	const sheds, origins = 4, maxBlocks / 2
	for shed := range sheds {
		for i := range origins {
			id := unwinder.BlockID{Address: remote.Address(i)}
			// The first two sheds have the same origins.
			kernel[id], l.blocks[id] = true, &block{origin: origin{stack: naming.StackHash(1 + i + max(shed-1, 0)*origins)}, size: 10, weight: 10}
		}
		l.loseSight()
	}
	var bytes int64
	samples := l.samples()
	for _, sample := range samples {
		bytes += sample.Value
	}
	assert.EqualValues(t, sheds*origins*10, bytes)
	assert.Len(t, samples, maxBlocks+1)
}

func TestThinningKeepsTheTotal(t *testing.T) {
	l, kernel := ledgerOf(2 * maxBlocks)
	samples := l.samples()
	require.Len(t, samples, 1)
	assert.InEpsilon(t, 2*maxBlocks*100, samples[0].Value, 0.12, "six standard deviations")
	assert.Less(t, len(l.blocks), maxBlocks)
	assert.Len(t, kernel, len(l.blocks))
}
