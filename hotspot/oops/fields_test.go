package oops

import (
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/hotspot/internal/streamtest"
	"github.com/jvmtap/jvmtap/hotspot/remote"
)

func TestFieldsSurviveBothForms(t *testing.T) {
	streamtest.InBothEncodings(func(random *rand.Rand, w *streamtest.Writer) {
		fields := make([]FieldRecord, 1+random.IntN(30))
		var array remote.Block
		w.Unsigned(uint32(len(fields)), 1)
		for i := range fields {
			declared := uint16(random.Uint32()) &^ 0x400
			f := FieldRecord{uint16(random.Uint32()), uint16(random.Uint32()), remote.Offset(random.IntN(1 << 20)), declared&8 != 0}
			fields[i] = f
			flags := random.Uint32N(32)
			w.Unsigned(uint32(f.Name), uint32(f.Signature), uint32(f.Offset), uint32(declared), flags)
			for bit := 0; bit <= 4; bit += 2 {
				if flags>>bit&1 != 0 {
					w.Unsigned(streamtest.AnyWidth(random))
				}
			}
			// Each field of the array is followed by one that the JVM injected.
			for _, access := range []uint16{declared, 0x400} {
				array, _ = binary.Append(array, binary.LittleEndian, []uint16{access, f.Name, f.Signature, 0})
				array = binary.LittleEndian.AppendUint32(array, uint32(f.Offset)<<2|1)
			}
		}
		w.Unsigned(1, 2, 3, 4, 0)
		require.Equal(t, fields, decodeFieldStream(w.Stream(), 0b10101))
		require.Equal(t, fields, decodeFieldArray(array))
	})
}

func FuzzFields(f *testing.F) {
	f.Add([]byte{9, 0xff, 200, 1, 3, 17, 0}, false)
	f.Add([]byte{0xff, 0xff, 0xff, 0xff, 0xff, 1, 2, 3, 4, 5, 22, 7, 8, 9}, true)
	f.Fuzz(func(t *testing.T, data []byte, excludesZero bool) {
		w := streamtest.Writer{Data: data}
		if excludesZero {
			w.Excluded = 1
		}
		// The result must be no larger than the input, whatever count the input claims.
		require.LessOrEqual(t, len(decodeFieldStream(w.Stream(), 0b10101)), len(data)/5)
		require.LessOrEqual(t, len(decodeFieldArray(data)), len(data)/12)
	})
}
