package metrics

import (
	"time"

	"github.com/jvmtap/jvmtap/hotspot/mempool"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/internal/model"
)

const (
	// The regions are read one by one only while the humongous ones take this share of the heap's limit.
	notableHumongousShare = 0.1
	// While their size stays the same, they are read this often.
	humongousRefresh = time.Minute
)

type humongousReader struct {
	// regions is nil under any collector but G1.
	regions   *mempool.Humongous
	err       error
	heapLimit remote.Size
	last      model.HumongousRegions
	lastRead  time.Time
}

func newHumongousReader(pools *mempool.Pools) humongousReader {
	regions, err := pools.Humongous()
	return humongousReader{regions: regions, err: err, heapLimit: pools.HeapLimit()}
}

func (h *humongousReader) read(m *model.Metrics) error {
	if h.regions == nil {
		return h.err
	}
	size := h.regions.Size()
	switch {
	case size == remote.Unknown:
		return remote.ErrCorrupt
	case float64(size) < notableHumongousShare*float64(h.heapLimit):
		h.last = model.HumongousRegions{Size: int64(size)}
	case int64(size) != h.last.Size || m.Time.Sub(h.lastRead) >= humongousRefresh:
		h.last, h.lastRead = model.HumongousRegions{Size: int64(size), Unusable: known(h.regions.Unusable())}, m.Time
	}
	m.Humongous = new(h.last)
	return nil
}
