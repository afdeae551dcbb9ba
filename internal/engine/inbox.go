package engine

import (
	"sync"
	"sync/atomic"

	"github.com/jvmtap/jvmtap/unwinder"
)

// maxInboxFrames bounds the records that wait for one JVM's goroutine, at about 8 MiB.
const maxInboxFrames = 1 << 19

// inbox queues the kernel's records for one JVM. It is a slice, because a channel would allocate its whole
// capacity even for an idle JVM.
type inbox struct {
	ready chan struct{}

	mu      sync.Mutex
	records []unwinder.Record
	frames  int
	// lostTimes counts the timestamped CPU samples dropped because the inbox was full. The kernel sends such samples
	// instead of counting them, so this is their only record.
	lostTimes atomic.Int64
	// lostWaits is the same for the time of waits, in nanoseconds.
	lostWaits atomic.Int64
}

// put queues a record, and reports whether there was room.
func (i *inbox) put(record unwinder.Record) bool {
	// A record's fixed overhead, expressed as a number of frames.
	const framesPerHeader = 40
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.frames >= maxInboxFrames {
		if !record.Time.IsZero() {
			i.lostTimes.Add(1)
		} else if record.Wait != nil {
			i.lostWaits.Add(int64(record.Wait.SleptWeight + record.Wait.QueuedWeight))
		}
		return false
	}
	i.records, i.frames = append(i.records, record), i.frames+framesPerHeader+len(record.Frames)
	wake(i.ready)
	return true
}

// take returns the queued records. It reuses the memory of handled, which an earlier call returned.
func (i *inbox) take(handled []unwinder.Record) []unwinder.Record {
	const maxReused = 256
	clear(handled)
	if cap(handled) > maxReused {
		handled = nil
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	records := i.records
	i.records, i.frames = handled[:0], 0
	return records
}

// wake signals a channel of capacity 1 without blocking.
func wake(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
