package events

import (
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/hotspot/mempool"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
)

// countCollections adds a number of identical collections to the histogram.
func (p *plan) countCollections(c collection, count int64) {
	const maxSeries = 256
	if count <= 0 {
		return
	}
	took := c.end.Sub(c.start)
	all := time.Duration(count) * took
	p.tally.Count, p.tally.Duration = p.tally.Count+count, p.tally.Duration+all
	i := slices.IndexFunc(p.collections, func(s model.GCDurations) bool { return s.Name == c.name && s.Action == c.action && s.Cause == c.cause })
	if i == -1 && len(p.collections) == maxSeries {
		p.out.Drop(signal.DroppedFull, 1)
		return
	}
	if i == -1 {
		i, p.collections = len(p.collections), append(p.collections, model.GCDurations{Name: c.name, Action: c.action, Cause: c.cause, Min: took})
	}
	series := &p.collections[i]
	bucket, _ := slices.BinarySearch(model.GCBounds[:], took.Seconds())
	series.Buckets[bucket] += count
	series.Sum, series.Min, series.Max = series.Sum+all, min(series.Min, took), max(series.Max, took)
}

// numbered tracks the collections of one GC manager, which the JVM numbers from 1.
type numbered struct {
	// counted is the number of the last one that is in the histogram.
	counted int64
	// typical is the last one that was seen, with the mean duration of the recent ones.
	typical collection
}

// count adds a collection to the histogram, and the ones before it that the probe has missed.
func (m *managers) count(manager remote.Address, number int64, c collection) {
	if m.Last == 0 {
		m.countCollections(c, m.weight())
		return
	}
	const recent = 16
	known, seen := m.numbers[manager]
	mean := c.end.Sub(c.start)
	if seen && !known.typical.start.IsZero() {
		mean += (known.typical.end.Sub(known.typical.start) - mean) * (recent - 1) / recent
	}
	known.typical = c
	known.typical.end = c.start.Add(mean)
	if seen && m.probe.HasBeenSampled() {
		m.countCollections(known.typical, number-1-known.counted)
	}
	if number > known.counted {
		m.countCollections(c, 1)
		known.counted = number
	}
	m.numbers[manager] = known
}

// readNumbers reads each GC manager's count of collections. While the probe is sampled, it also adds the collections
// that the probe missed to the histogram. Their duration is taken from the last ones seen, or else from the JVM's
// record of the newest.
func (m *managers) readNumbers() {
	for _, manager := range m.Managers {
		known, seen := m.numbers[manager.Address]
		if seen && (m.probe == nil || m.probe.Phase() == observed.Continuous) {
			continue
		}
		r := m.jvm.VM.NewReader()
		record := r.Pointer(manager.Address.Add(m.Last))
		number := r.I64(record.Add(mempool.GCRecordNumber))
		took := time.Duration(r.I64(record.Add(mempool.GCRecordEnd))-r.I64(record.Add(mempool.GCRecordStart))) * time.Millisecond
		if r.Err != nil || number < known.counted {
			continue
		}
		like := known.typical
		if like.start.IsZero() {
			like = collection{name: manager.Name, action: usualAction(manager.Name), end: like.start.Add(max(took, 0))}
		}
		if seen {
			m.countCollections(like, number-known.counted)
		}
		known.counted = number
		m.numbers[manager.Address] = known
	}
}
