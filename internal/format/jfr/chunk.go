package jfr

import (
	"encoding/binary"
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
)

// header starts a chunk, in big-endian order. Offsets count from its first byte.
type header struct {
	Magic                         [4]byte
	Major, Minor                  uint16
	Size, ConstantsAt, MetadataAt int64
	StartNanos, DurationNanos     int64
	StartTicks, TicksPerSecond    int64
	Unfinished, _, _, Features    byte
}

const compressedIntegers = 1

// chunk is a part of a file that can be read alone: events, the constants that they refer to, and their types.
type chunk struct {
	events    encoded
	constants constants
	stacks    stacks
	threads   threads
	// counts are of the whole recording.
	counts [typeCount]int
}

func (c *chunk) reset() {
	c.events = nil
	c.constants.reset()
	c.stacks = newStacks(&c.constants)
	c.threads.nextChunk()
}

func (c *chunk) size() int { return len(c.events) + c.constants.size }

func (c *chunk) thread(thread model.Thread) key { return c.threads.key(thread, &c.constants) }

func (c *chunk) add(event typeID, fields encoded) {
	c.events = c.events.record(event, fields)
	c.counts[event]++
}

// startingAt begins an event's fields.
func startingAt(at time.Time) encoded { return make(encoded, 0, 64).time(at) }

func (c *chunk) encode(start, end time.Time) ([]byte, error) {
	h := header{
		Magic: [4]byte{'F', 'L', 'R'}, Major: 2, Features: compressedIntegers,
		StartNanos: start.UnixNano(), DurationNanos: int64(end.Sub(start)), StartTicks: start.UnixNano(), TicksPerSecond: int64(time.Second),
	}
	whole := append(make(encoded, binary.Size(h)), c.events...)
	h.ConstantsAt = int64(len(whole))
	whole = whole.constants(&c.constants, end)
	h.MetadataAt = int64(len(whole))
	whole = whole.metadata(end)
	h.Size = int64(len(whole))
	_, err := binary.Encode(whole, binary.BigEndian, h)
	return whole, err
}
