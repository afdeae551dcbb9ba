package vmstructs

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/hotspot/remote"
)

var usualPerfLayout = perfLayout{length: 0, name: 4, vector: 8, dataType: 12, data: 16}

func appendPerfEntry(entries []byte, name string, value int64) []byte {
	const header = 20
	data := header + len(name) + 1
	for _, field := range []int{data + remote.WordSize, header, 0, 'J', data} {
		entries = binary.LittleEndian.AppendUint32(entries, uint32(field))
	}
	return binary.LittleEndian.AppendUint64(append(entries, name+"\x00"...), uint64(value))
}

func TestPerfEntriesAreFoundByTheirWholeName(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var entries []byte
	for _, i := range random.Perm(200) {
		entries = appendPerfEntry(entries, fmt.Sprint("counter", i), int64(i))
	}
	for i := range 200 {
		entry, ok := usualPerfLayout.find(entries, fmt.Sprint("counter", i))
		require.True(t, ok)
		assert.EqualValues(t, i, remote.Block(entries).I64(remote.Offset(entry.value)))
	}
	_, ok := usualPerfLayout.find(entries, "counter")
	assert.False(t, ok)
}

func FuzzPerfEntries(f *testing.F) {
	f.Add(appendPerfEntry(appendPerfEntry(nil, "b", 1), "a", 2))
	f.Fuzz(func(t *testing.T, entries []byte) {
		if entry, ok := usualPerfLayout.find(entries, "a"); ok {
			require.LessOrEqual(t, int(entry.value)+max(entry.length, 1), len(entries))
		}
	})
}
