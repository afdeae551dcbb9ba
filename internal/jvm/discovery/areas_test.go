package discovery

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const someAreas = `1000-3000 rw-p 00000000 00:00 0          [heap]
2000-4000 ---p 00000000 00:00 0
5000-6000 r--s 0000a000 fd:01 12         /data/a b.index (deleted)
ffffffffff600000-ffffffffff601000 --xp 00000000 00:00 0 [vsyscall]
`

func TestAreas(t *testing.T) {
	areas, err := readAreas(strings.NewReader(someAreas))
	require.NoError(t, err)
	assert.Equal(t, []Area{{0x1000, 0x3000, true, false, "[heap]", 0}, {0x3000, 0x4000, false, false, "", 0x1000}, {0x5000, 0x6000, true, true, "/data/a b.index", 0xa000}}, areas)
}

func FuzzAreas(f *testing.F) {
	f.Add(someAreas)
	f.Fuzz(func(t *testing.T, text string) {
		areas, _ := readAreas(strings.NewReader(text))
		for i, area := range areas {
			require.True(t, area.Start < area.End && (i == 0 || areas[i-1].End <= area.Start) && utf8.ValidString(area.Name), "%+v", areas)
		}
	})
}
