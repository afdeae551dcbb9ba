package jfr

import (
	"math"
	"time"
)

// These stand for a number that is not known, and readers print N/A.
const (
	missingLong = math.MinInt64
	missingInt  = math.MinInt32
)

// The first byte of a string says how it is stored.
const (
	nullString = 0
	utf8String = 3
)

// encoded is a run of values, which grows as with append.
type encoded []byte

// long is LEB128, except that a ninth byte holds eight bits. So encoding/binary cannot write it.
func (e encoded) long(value int64) encoded {
	bits := uint64(value)
	for range 8 {
		if bits < 0x80 {
			break
		}
		e, bits = append(e, byte(bits)|0x80), bits>>7
	}
	return append(e, byte(bits))
}

func (e encoded) int(value int) encoded { return e.long(int64(uint32(value))) }

func (e encoded) bool(value bool) encoded {
	if value {
		return append(e, 1)
	}
	return append(e, 0)
}

func (e encoded) text(value string) encoded {
	return append(append(e, utf8String).int(len(value)), value...)
}

func (e encoded) noText() encoded { return append(e, nullString) }

func (e encoded) key(value key) encoded { return e.long(int64(value)) }

// time is in ticks, which are the nanoseconds of Unix time. The JDK applies one chunk's clock to the next.
func (e encoded) time(value time.Time) encoded { return e.long(value.UnixNano()) }

func (e encoded) duration(value time.Duration) encoded { return e.long(int64(value)) }

// record puts a size and a type before some fields. The size counts its own bytes.
func (e encoded) record(id typeID, fields encoded) encoded {
	rest := lengthOf(int(id)) + len(fields)
	size := rest + lengthOf(rest+lengthOf(rest))
	return append(e.int(size).int(int(id)), fields...)
}

func lengthOf(value int) int { return len(make(encoded, 0, 5).int(value)) }
