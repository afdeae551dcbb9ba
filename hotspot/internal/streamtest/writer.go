// Package streamtest encodes UNSIGNED5 streams for the tests of their decoders.
package streamtest

import (
	"math/rand/v2"

	"github.com/jvmtap/jvmtap/hotspot/internal/unsigned5"
)

// Writer encodes what an unsigned5.Stream decodes.
type Writer struct {
	Data     []byte
	Excluded uint32
}

// Unsigned writes digits in base 64. Bytes from 192 up say that more follow.
func (w *Writer) Unsigned(values ...uint32) {
	for _, value := range values {
		final := 192 - w.Excluded
		for i := 0; value >= final && i < 4; i++ {
			value -= final
			w.Data, value = append(w.Data, byte(192+value%64)), value/64
		}
		w.Data = append(w.Data, byte(value+w.Excluded))
	}
}

// Signed writes a zigzag-encoded integer.
func (w *Writer) Signed(value int32) { w.Unsigned(uint32(value<<1 ^ value>>31)) }

// Stream returns a decoder of what has been written.
func (w *Writer) Stream() *unsigned5.Stream {
	return &unsigned5.Stream{Data: w.Data, Excluded: w.Excluded}
}

// InBothEncodings tries a property many times, with the same random numbers on every run.
func InBothEncodings(property func(random *rand.Rand, w *Writer)) {
	random := rand.New(rand.NewPCG(5, 5))
	for i := range uint32(400) {
		property(random, &Writer{Excluded: i % 2})
	}
}

// AnyWidth returns a random number that is as likely to be small as large.
func AnyWidth(random *rand.Rand) uint32 { return random.Uint32() >> random.IntN(32) }
