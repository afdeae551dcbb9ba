package codecache

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/hotspot/internal/streamtest"
)

func TestLineTablesSurviveAStream(t *testing.T) {
	streamtest.InBothEncodings(func(random *rand.Rand, w *streamtest.Writer) {
		var table []lineEntry
		var last lineEntry
		for range 1 + random.IntN(40) {
			bytecodes, lines := 1+random.Int32N(60), random.Int32N(16)-4
			if short := bytecodes<<3 | lines; bytecodes < 31 && lines >= 0 && lines < 8 {
				w.Data = append(w.Data, byte(short))
			} else {
				w.Data = append(w.Data, 0xff)
				w.Signed(bytecodes)
				w.Signed(lines)
			}
			last = lineEntry{last.start + BCI(bytecodes), last.number + lines}
			table = append(table, last)
		}
		require.Empty(t, decodeLineTable(w.Stream()), "a table without its end")
		w.Data = append(w.Data, 0)
		method := Method{lines: decodeLineTable(w.Stream())}
		require.Equal(t, table, method.lines)
		for i, entry := range table[1:] {
			require.EqualValues(t, entry.number, method.Line(entry.start))
			require.EqualValues(t, table[i].number, method.Line(entry.start-1))
		}
	})
}

func TestScopeChainsSurviveAStream(t *testing.T) {
	streamtest.InBothEncodings(func(random *rand.Rand, w *streamtest.Writer) {
		var chain []scopeRecord
		var sender uint32
		for range 1 + random.IntN(30) {
			w.Data = append(w.Data, make([]byte, 1+random.IntN(300))...)
			record, at := scopeRecord{method: streamtest.AnyWidth(random), bci: BCI(random.IntN(1<<16) - 1), monitors: streamtest.AnyWidth(random)}, uint32(len(w.Data))
			w.Unsigned(sender, record.method, uint32(record.bci+1), streamtest.AnyWidth(random), streamtest.AnyWidth(random), record.monitors)
			chain, sender = append([]scopeRecord{record}, chain...), at
		}
		scopes, ok := decodeScopes(w.Data, sender, w.Excluded)
		require.True(t, ok)
		require.Equal(t, chain, scopes)
		_, ok = decodeScopes(w.Data[:len(w.Data)-1], sender, w.Excluded)
		require.False(t, ok, "a chain that is cut")

		cycle := uint32(len(w.Data))
		w.Unsigned(cycle, 1, 1, 0, 0, 0)
		_, ok = decodeScopes(w.Data, cycle, w.Excluded)
		require.False(t, ok, "a scope that is its own caller")
	})
}

func TestMonitorsSurviveBothEncodings(t *testing.T) {
	streamtest.InBothEncodings(func(random *rand.Rand, w *streamtest.Writer) {
		list := make([]scopeMonitor, 1+random.IntN(5))
		w.Unsigned(uint32(len(list)))
		for i := range list {
			kind, eliminated := []uint32{locationValue, constantValue, objectIDValue}[random.IntN(3)], byte(random.IntN(2))
			list[i] = scopeMonitor{scopeValue{kind, streamtest.AnyWidth(random)}, eliminated == 1}
			w.Unsigned(streamtest.AnyWidth(random), kind, list[i].owner.argument)
			w.Data = append(w.Data, eliminated)
		}
		require.Equal(t, list, decodeMonitors(w.Stream()))
		w.Data = w.Data[:len(w.Data)-1]
		require.Empty(t, decodeMonitors(w.Stream()), "a list that is cut")
	})
}

func TestRemovedObjectsAreFoundAtAnyDepth(t *testing.T) {
	streamtest.InBothEncodings(func(random *rand.Rand, w *streamtest.Writer) {
		want, hasRootFlag := map[uint32]uint32{}, random.IntN(2) == 0
		var list func(depth int)
		list = func(depth int) {
			count := random.Uint32N(uint32(4 - depth))
			for w.Unsigned(count); count > 0; count-- {
				if random.IntN(2) == 0 {
					w.Unsigned(longValue, streamtest.AnyWidth(random), streamtest.AnyWidth(random))
					continue
				}
				id := uint32(len(want))
				w.Unsigned(objectValue, id)
				if hasRootFlag {
					w.Data = append(w.Data, byte(random.IntN(2)))
				}
				want[id] = streamtest.AnyWidth(random)
				w.Unsigned(constantValue, want[id])
				list(depth + 1)
			}
		}
		list(0)
		removed := removedObjects{Stream: *w.Stream(), classes: map[uint32]uint32{}}
		removed.list(0)
		require.Equal(t, want, removed.classes)
		require.Empty(t, removed.Data)
	})
}

func FuzzStreams(f *testing.F) {
	f.Add([]byte{9, 0xff, 200, 1, 3, 17, 0}, uint32(1), false)
	f.Add([]byte{0xff, 0xff, 0xff, 0xff, 0xff, 1, 2, 3, 4, 5, 22, 7, 8, 9}, uint32(5), true)
	f.Fuzz(func(t *testing.T, data []byte, offset uint32, excludesZero bool) {
		w := streamtest.Writer{Data: data}
		if excludesZero {
			w.Excluded = 1
		}
		// The result must be no larger than the input, whatever count the input claims.
		require.LessOrEqual(t, len(decodeLineTable(w.Stream())), min(len(data), maxLineEntries))
		require.LessOrEqual(t, len(decodeMonitors(w.Stream())), len(data)/4)
		removed := removedObjects{Stream: *w.Stream(), hasProperties: offset%2 == 0, classes: map[uint32]uint32{}}
		removed.list(0)
		require.LessOrEqual(t, len(removed.classes), len(data)/4)
		scopes, _ := decodeScopes(data, offset, w.Excluded)
		require.LessOrEqual(t, len(scopes), min(len(data), maxInlineDepth))
	})
}
