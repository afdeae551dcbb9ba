package engine

import (
	"sync"

	"github.com/jvmtap/jvmtap/unwinder"
)

// maxInboxFrames bounds the records that wait for one JVM's goroutine, at about 8 MiB.
const maxInboxFrames = 1 << 19

// inbox is a queue that costs nothing while it is empty, as a channel of that capacity would.
type inbox struct {
	ready chan struct{}

	mu      sync.Mutex
	records []unwinder.Record
	frames  int
}

// put reports whether there was room.
func (i *inbox) put(record unwinder.Record) bool {
	const framesPerHeader = 40
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.frames >= maxInboxFrames {
		return false
	}
	i.records, i.frames = append(i.records, record), i.frames+framesPerHeader+len(record.Frames)
	wake(i.ready)
	return true
}

// take swaps the queue for a spent one, whose memory it uses again.
func (i *inbox) take(spent []unwinder.Record) []unwinder.Record {
	const maxReused = 256
	if clear(spent); cap(spent) > maxReused {
		spent = nil
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	records := i.records
	i.records, i.frames = spent[:0], 0
	return records
}

// wake marks a channel of capacity 1.
func wake(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
