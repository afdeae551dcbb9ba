package hotspot

import (
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// writer is the inverse of stream.
type writer struct {
	data     []byte
	excluded uint32
}

// unsigned writes digits in base 64. Bytes from 192 up say that more follow.
func (w *writer) unsigned(values ...uint32) {
	for _, value := range values {
		final := 192 - w.excluded
		for i := 0; value >= final && i < 4; i++ {
			value -= final
			w.data, value = append(w.data, byte(192+value%64)), value/64
		}
		w.data = append(w.data, byte(value+w.excluded))
	}
}

func (w *writer) signed(value int32) { w.unsigned(uint32(value<<1 ^ value>>31)) }

func (w *writer) stream() *stream { return &stream{data: w.data, excluded: w.excluded} }

// inBothEncodings tries a property many times, with the same random numbers on every run.
func inBothEncodings(property func(random *rand.Rand, w *writer)) {
	random := rand.New(rand.NewPCG(5, 5))
	for i := range uint32(400) {
		property(random, &writer{excluded: i % 2})
	}
}

// anyWidth is as likely to be small as large.
func anyWidth(random *rand.Rand) uint32 { return random.Uint32() >> random.IntN(32) }

func TestKnownUnsigned5Values(t *testing.T) {
	// These are the edges of each length, in the encoding that excludes no byte.
	for value, data := range map[uint32][]byte{
		1: {1}, 191: {191}, 192: {192, 0}, 255: {255, 0}, 256: {192, 1}, 12479: {255, 191}, 12480: {192, 192, 0}, 0xffffffff: {255, 252, 252, 252, 252},
	} {
		assert.Equal(t, value, (&stream{data: data}).unsigned())
	}
}

func TestNumbersSurviveAStream(t *testing.T) {
	inBothEncodings(func(random *rand.Rand, w *writer) {
		unsigned, signed := anyWidth(random), int32(anyWidth(random))*int32(1-2*random.IntN(2))
		w.unsigned(unsigned)
		w.signed(signed)
		s := w.stream()
		require.Equal(t, unsigned, s.unsigned())
		require.Equal(t, signed, s.signed())
		require.False(t, s.short)
		require.Zero(t, s.unsigned())
		require.True(t, s.short)
	})
}

func TestLineTablesSurviveAStream(t *testing.T) {
	inBothEncodings(func(random *rand.Rand, w *writer) {
		var table []lineEntry
		var last lineEntry
		for range 1 + random.IntN(40) {
			bytecodes, lines := 1+random.Int32N(60), random.Int32N(16)-4
			if short := bytecodes<<3 | lines; bytecodes < 31 && lines >= 0 && lines < 8 {
				w.data = append(w.data, byte(short))
			} else {
				w.data = append(w.data, 0xff)
				w.signed(bytecodes)
				w.signed(lines)
			}
			last = lineEntry{last.start + BCI(bytecodes), last.number + lines}
			table = append(table, last)
		}
		require.Empty(t, w.stream().lineTable(), "a table without its end")
		w.data = append(w.data, 0)
		method := Method{lines: w.stream().lineTable()}
		require.Equal(t, table, method.lines)
		for i, entry := range table[1:] {
			require.EqualValues(t, entry.number, method.Line(entry.start))
			require.EqualValues(t, table[i].number, method.Line(entry.start-1))
		}
	})
}

func TestScopeChainsSurviveAStream(t *testing.T) {
	inBothEncodings(func(random *rand.Rand, w *writer) {
		var chain []scopeRecord
		var sender uint32
		for range 1 + random.IntN(30) {
			w.data = append(w.data, make([]byte, 1+random.IntN(300))...)
			record, at := scopeRecord{method: anyWidth(random), bci: BCI(random.IntN(1<<16) - 1), monitors: anyWidth(random)}, uint32(len(w.data))
			w.unsigned(sender, record.method, uint32(record.bci+1), anyWidth(random), anyWidth(random), record.monitors)
			chain, sender = append([]scopeRecord{record}, chain...), at
		}
		scopes, ok := decodeScopes(w.data, sender, w.excluded)
		require.True(t, ok)
		require.Equal(t, chain, scopes)
		_, ok = decodeScopes(w.data[:len(w.data)-1], sender, w.excluded)
		require.False(t, ok, "a chain that is cut")

		cycle := uint32(len(w.data))
		w.unsigned(cycle, 1, 1, 0, 0, 0)
		_, ok = decodeScopes(w.data, cycle, w.excluded)
		require.False(t, ok, "a scope that is its own caller")
	})
}

func TestMonitorsSurviveBothEncodings(t *testing.T) {
	inBothEncodings(func(random *rand.Rand, w *writer) {
		list := make([]scopeMonitor, 1+random.IntN(5))
		w.unsigned(uint32(len(list)))
		for i := range list {
			kind, eliminated := []uint32{locationValue, constantValue, objectIDValue}[random.IntN(3)], byte(random.IntN(2))
			list[i] = scopeMonitor{scopeValue{kind, anyWidth(random)}, eliminated == 1}
			w.unsigned(anyWidth(random), kind, list[i].owner.argument)
			w.data = append(w.data, eliminated)
		}
		require.Equal(t, list, w.stream().monitors())
		w.data = w.data[:len(w.data)-1]
		require.Empty(t, w.stream().monitors(), "a list that is cut")
	})
}

func TestRemovedObjectsAreFoundAtAnyDepth(t *testing.T) {
	inBothEncodings(func(random *rand.Rand, w *writer) {
		want, hasRootFlag := map[uint32]uint32{}, random.IntN(2) == 0
		var list func(depth int)
		list = func(depth int) {
			count := random.Uint32N(uint32(4 - depth))
			for w.unsigned(count); count > 0; count-- {
				if random.IntN(2) == 0 {
					w.unsigned(longValue, anyWidth(random), anyWidth(random))
					continue
				}
				id := uint32(len(want))
				if w.unsigned(objectValue, id); hasRootFlag {
					w.data = append(w.data, byte(random.IntN(2)))
				}
				want[id] = anyWidth(random)
				w.unsigned(constantValue, want[id])
				list(depth + 1)
			}
		}
		list(0)
		removed := removedObjects{stream: *w.stream(), classes: map[uint32]uint32{}}
		removed.list(0)
		require.Equal(t, want, removed.classes)
		require.Empty(t, removed.data)
	})
}

func TestFieldsSurviveBothForms(t *testing.T) {
	inBothEncodings(func(random *rand.Rand, w *writer) {
		fields := make([]fieldRecord, 1+random.IntN(30))
		var array block
		w.unsigned(uint32(len(fields)), 1)
		for i := range fields {
			declared := uint16(random.Uint32()) &^ 0x400
			f := fieldRecord{uint16(random.Uint32()), uint16(random.Uint32()), Offset(random.IntN(1 << 20)), declared&8 != 0}
			fields[i] = f
			flags := random.Uint32N(32)
			w.unsigned(uint32(f.name), uint32(f.signature), uint32(f.offset), uint32(declared), flags)
			for bit := 0; bit <= 4; bit += 2 {
				if flags>>bit&1 != 0 {
					w.unsigned(anyWidth(random))
				}
			}
			// Each field of the array is followed by one that the JVM injected.
			for _, access := range []uint16{declared, 0x400} {
				array, _ = binary.Append(array, binary.LittleEndian, []uint16{access, f.name, f.signature, 0})
				array = binary.LittleEndian.AppendUint32(array, uint32(f.offset)<<2|1)
			}
		}
		w.unsigned(1, 2, 3, 4, 0)
		require.Equal(t, fields, w.stream().fieldStream(0b10101))
		require.Equal(t, fields, decodeFieldArray(array))
	})
}

func FuzzStreams(f *testing.F) {
	f.Add([]byte{9, 0xff, 200, 1, 3, 17, 0}, uint32(1), false)
	f.Add([]byte{0xff, 0xff, 0xff, 0xff, 0xff, 1, 2, 3, 4, 5, 22, 7, 8, 9}, uint32(5), true)
	f.Fuzz(func(t *testing.T, data []byte, offset uint32, excludesZero bool) {
		w := writer{data: data}
		if excludesZero {
			w.excluded = 1
		}
		// Nothing may come out larger than what went in, whatever counts it claims.
		require.LessOrEqual(t, len(w.stream().lineTable()), min(len(data), maxLineEntries))
		require.LessOrEqual(t, len(w.stream().fieldStream(0b10101)), len(data)/5)
		require.LessOrEqual(t, len(decodeFieldArray(data)), len(data)/12)
		require.LessOrEqual(t, len(w.stream().monitors()), len(data)/4)
		removed := removedObjects{stream: *w.stream(), hasProperties: offset%2 == 0, classes: map[uint32]uint32{}}
		removed.list(0)
		require.LessOrEqual(t, len(removed.classes), len(data)/4)
		scopes, _ := decodeScopes(data, offset, w.excluded)
		require.LessOrEqual(t, len(scopes), min(len(data), maxInlineDepth))
	})
}
