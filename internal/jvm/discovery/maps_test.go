package discovery

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/internal/model"
)

const (
	libraryLine = "7f00-8f00 r-xp 002a0000 fd:01 1234      /my jdk/libjvm.so (deleted)\n"
	skippedText = "1000-2000 rw-p 00000000 00:00 0 \n" +
		"2000-3000 rwxp 00000000 00:00 0 \n" +
		"3000-4000 r--p 00000000 fd:01 1234      /jdk/libjvm.so\n" +
		"4000-5000 rwxp 00000000 00:10 77        /anon_hugepage (deleted)\n" +
		"ffffffffff600000-ffffffffff601000 --xp 00000000 00:00 0   [vsyscall]\n"
)

func TestReadMappings(t *testing.T) {
	mappings, err := readMappings(strings.NewReader(skippedText + libraryLine + "9000-a000 r-xp 00000000 00:00 0  [vdso]\n"))
	require.NoError(t, err)
	require.Equal(t, []Mapping{
		{Start: 0x7f00, End: 0x8f00, Offset: 0x2a0000, Path: "/my jdk/libjvm.so", File: FileID{0xfd01, 1234}},
		{Start: 0x9000, End: 0xa000, Path: "[vdso]"},
	}, mappings)
	assert.True(t, mappings[0].IsLibJVM())
	assert.True(t, mappings[1].IsVDSO())
	assert.False(t, Mapping{Path: "/notlibjvm.so"}.IsLibJVM())
}

func TestMappingsRoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 1000 {
		start, major, minor := model.Address(random.Int64()), random.Uint32N(1<<12), random.Uint32N(1<<20)
		want := Mapping{Start: start, End: start + 4096, Offset: random.Int64(), Path: fmt.Sprintf("/a  %d-é", random.Int()),
			File: FileID{unix.Mkdev(major, minor), random.Uint64()}}
		line := fmt.Appendf(nil, "%08x-%08x r-xp %08x %02x:%02x %d %*s%s",
			uint64(want.Start), uint64(want.End), want.Offset, major, minor, want.File.Inode, random.IntN(20), "", want.Path)
		got, ok := parseMapping(line)
		require.True(t, ok, "%s", line)
		require.Equal(t, want, got)
	}
}

func TestMappingLimits(t *testing.T) {
	_, err := readMappings(strings.NewReader(strings.Repeat(libraryLine, maxExecutableMappings+1)))
	assert.ErrorContains(t, err, "more than 8192 executable file mappings")
	_, err = readMappings(strings.NewReader("1-2 r-xp 0 0:0 1 " + strings.Repeat("/a", maxMapsLineBytes)))
	assert.ErrorContains(t, err, "path is longer")
}

func TestSkippedMappingsMakeNoGarbage(t *testing.T) {
	text := strings.Repeat(skippedText, 10_000) + libraryLine
	var mappings []Mapping
	allocations := testing.AllocsPerRun(2, func() { mappings, _ = readMappings(strings.NewReader(text)) })
	assert.Len(t, mappings, 1)
	assert.Less(t, allocations, 20.0)
}

func FuzzMappings(f *testing.F) {
	f.Add(skippedText + libraryLine)
	f.Add("2-1 r-xp z : 1 /\xff\n r-xp")
	f.Fuzz(func(t *testing.T, text string) {
		mappings, _ := readMappings(strings.NewReader(text))
		for _, m := range mappings {
			require.True(t, m.Start < m.End && m.Offset >= 0 && utf8.ValidString(m.Path), "%+v", m)
		}
	})
}
