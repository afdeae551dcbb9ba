package probesite

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/elf/native"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

func run(t testing.TB, tool string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath(tool); err != nil {
		jvmtest.Missing(t, tool)
	}
	output, err := exec.Command(tool, args...).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return string(output)
}

func open(t testing.TB, path string) *native.File {
	file, err := os.Open(path)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, file.Close()) })
	f, err := native.Open(file)
	require.NoError(t, err)
	return f
}

func parseHex(t testing.TB, text string) native.Address {
	value, err := strconv.ParseUint(strings.TrimSpace(text), 16, 64)
	require.NoError(t, err)
	return native.Address(value)
}

func cases(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "cases.so")
	run(t, "gcc", "-shared", "-nostdlib", "-Wl,-z,ibtplt", "-o", path, "testdata/cases.s")
	return path
}

func TestLabelledCases(t *testing.T) {
	path := cases(t)
	f := open(t, path)
	entries, exits := map[string]native.Address{}, map[string][]native.Address{}
	for line := range strings.Lines(run(t, "nm", "--defined-only", path)) {
		fields := strings.Fields(line)
		switch name, label, _ := strings.Cut(fields[2], "."); {
		case label == "entry":
			entries[name] = parseHex(t, fields[0])
		case strings.HasPrefix(label, "exit"):
			exits[name] = append(exits[name], parseHex(t, fields[0]))
		}
	}
	require.NotEmpty(t, entries)
	for name, want := range entries {
		fn, ok := f.Lookup(name)
		require.True(t, ok, name)
		entry, err := Entry(f, fn)
		require.NoError(t, err, name)
		assert.Equal(t, want, entry.Address, name)
		sites, err := Exits(f, fn)
		assert.Equal(t, exits[name] == nil, err != nil, "%s: %v", name, err)
		var got []native.Address
		for _, site := range sites {
			got = append(got, site.Address)
		}
		assert.ElementsMatch(t, exits[name], got, name)
	}
}

func TestIsNop(t *testing.T) {
	f := open(t, cases(t))
	fn, _ := f.Lookup("nops")
	for offset := range native.Address(fn.Size) {
		assert.Equal(t, offset == 0 || offset == 6, IsNop(f, fn.Address+offset), "offset %d", offset)
	}
	assert.False(t, IsNop(f, 1<<40))
}

func TestDataIsRefused(t *testing.T) {
	f := open(t, jvmtest.Default(t).LibJVM(t))
	data, ok := f.Lookup("gHotSpotVMStructs")
	require.True(t, ok)
	_, err := Entry(f, data)
	assert.Error(t, err)
	_, err = Exits(f, data)
	assert.Error(t, err)
}

// checkAnyCode requires that sites in arbitrary bytes are distinct starts of instructions. It
// reports whether there were exits.
func checkAnyCode(t *testing.T, code []byte) bool {
	const start = 64 + 56
	header := elf.Header64{Machine: uint16(elf.EM_X86_64), Phoff: 64, Phentsize: 56, Phnum: 1}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01")
	data, _ := binary.Append(nil, binary.LittleEndian, header)
	data, _ = binary.Append(data, binary.LittleEndian,
		elf.Prog64{Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_X), Filesz: uint64(start + len(code))})
	f, err := native.Open(bytes.NewReader(append(data, code...)))
	require.NoError(t, err)
	fn := native.Symbol{Name: "any", Address: start, Size: uint32(len(code))}
	IsNop(f, start)
	entry, entryErr := Entry(f, fn)
	exits, _ := Exits(f, fn)
	p, err := decodePart(f, fn)
	if err != nil {
		require.True(t, entryErr != nil || entry.Address == start)
		require.Empty(t, exits)
		return false
	}
	require.NoError(t, entryErr)
	require.True(t, p.startsInstruction(entry.Address))
	for i, site := range exits {
		require.True(t, p.startsInstruction(site.Address))
		require.NotContains(t, exits[:i], site)
	}
	return len(exits) > 0
}

var fragments = []string{
	"\xf3\x0f\x1e\xfa", "\x55", "\x41\x54", "\x48\x89\xe5", "\x90", "\x5d", "\xc3", "\x74\x01", "\xeb\xfd", "\xff\xe0", "\xff\xd0",
	"\x48\x63\x04\x82\x48\x01\xd0", "\xc5\xf8\x77", "\x62\xf1\x7c\x48\x10\x00", "\xc4",
}

func TestAFunctionWithAPXGetsNoExits(t *testing.T) {
	assert.True(t, checkAnyCode(t, []byte("\x55\x5d\xc3")))
	for name, code := range map[string]string{"push2": "\x62\xf4\x64\x18\xff\xf0", "pushp": "\xd5\x08\x50", "jmpabs": "\xd5\x00\xa1abcdefgh"} {
		assert.False(t, checkAnyCode(t, []byte("\x55"+code+"\x5d\xc3")), name)
	}
}

func TestRandomCode(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var withExits int
	for range 10000 {
		var code []byte
		for range 1 + random.IntN(8) {
			code = append(code, fragments[random.IntN(len(fragments))]...)
		}
		if random.IntN(2) == 0 {
			code[random.IntN(len(code))] = byte(random.Uint32())
		}
		if checkAnyCode(t, append(code, 0xc3)) {
			withExits++
		}
	}
	assert.Greater(t, withExits, 1000)
}

func FuzzSites(f *testing.F) {
	for _, fragment := range fragments {
		f.Add([]byte(fragment + "\xc3"))
	}
	f.Fuzz(func(t *testing.T, code []byte) { checkAnyCode(t, code) })
}
