package native

import (
	"bytes"
	"debug/elf"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// vdso copies this process's vDSO to a file.
func vdso(t *testing.T) string {
	match := regexp.MustCompile(`(?m)^(\w+)-(\w+) .*\[vdso\]$`).FindStringSubmatch(string(contents(t, "/proc/self/maps")))
	require.NotNil(t, match)
	memory, err := os.Open("/proc/self/mem")
	require.NoError(t, err)
	defer memory.Close()
	data := make([]byte, parseHex(t, match[2])-parseHex(t, match[1]))
	_, err = memory.ReadAt(data, int64(parseHex(t, match[1])))
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "vdso.so")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return path
}

func TestBuildID(t *testing.T) {
	for _, path := range []string{libc(t), sample(t)} {
		id := openPath(t, path).BuildID()
		require.NotEmpty(t, id)
		assert.Contains(t, run(t, "readelf", "-n", path), "Build ID: "+id+"\n")
	}
	assert.Empty(t, openPath(t, sample(t, "-Wl,--build-id=none")).BuildID())
}

func TestAddressesAgreeWithSectionHeaders(t *testing.T) {
	for _, path := range []string{libc(t), sample(t, "-Wl,-Ttext-segment=0x400000")} {
		f := openPath(t, path)
		reference, err := elf.NewFile(f.r)
		require.NoError(t, err)
		for _, name := range []string{".text", ".data"} {
			s := reference.Section(name)
			offset, _ := f.FileOffset(Address(s.Addr))
			assert.EqualValues(t, s.Offset, offset)
			address, _ := f.AddressAt(int64(s.Offset))
			assert.EqualValues(t, s.Addr, address)
			assert.Equal(t, name == ".text", f.Executable(address))
			want, err := s.Data()
			require.NoError(t, err)
			got := make([]byte, len(want))
			require.NoError(t, f.Read(address, got))
			assert.True(t, bytes.Equal(want, got))
			assert.Error(t, f.Read(address, make([]byte, 4<<20)))
		}
		_, ok := f.FileOffset(Address(reference.Section(".bss").Addr))
		assert.False(t, ok)
	}
}

func TestAddressAtWhereSegmentsSharePages(t *testing.T) {
	// lld packs segments in the file, and moves each a page further in memory.
	f := &File{image: image{segments: []segment{
		{region: region{extent{0, 0x15f0}, 0}, kind: elf.PT_LOAD},
		{region: region{extent{0x15f0, 0x1000}, 0x25f0}, kind: elf.PT_LOAD, executable: true},
		{region: region{extent{0x25f0, 0x100}, 0x45f0}, kind: elf.PT_LOAD},
	}}}
	for offset, want := range map[int64]Address{0: 0, 0x1000: 0x2000, 0x1008: 0x1008, 0x15f0: 0x25f0, 0x2000: 0x3000, 0x25f0: 0x45f0} {
		got, ok := f.AddressAt(offset)
		assert.True(t, ok)
		assert.Equal(t, want, got, "offset %#x", offset)
	}
	for _, offset := range []int64{-1, -pageSize, 0x26f0, 0x3000} {
		_, ok := f.AddressAt(offset)
		assert.False(t, ok, "offset %#x", offset)
	}
}

func TestOpenRefusesOtherFiles(t *testing.T) {
	arm := contents(t, sample(t))
	le.PutUint16(arm[18:], uint16(elf.EM_AARCH64))
	for want, data := range map[string]string{"EOF": "", "not an ELF": strings.Repeat("#", 100), "X86_64": string(arm)} {
		_, err := Open(strings.NewReader(data))
		assert.ErrorContains(t, err, want)
	}
}
