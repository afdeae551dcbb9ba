package debugfile

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/elf/native"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

const (
	source = `static int count; static __attribute__((noinline)) int hidden(void) { return count += STEP; } int shown(void) { return hidden(); }`
	withID = "-Wl,--build-id=0xabcdef0123"
	noID   = "-Wl,--build-id=none"
)

// build is a small library, and its debug file.
type build struct{ whole, debug string }

func compile(t testing.TB, flags ...string) build {
	dir := t.TempDir()
	b, file := build{filepath.Join(dir, "lib.so"), filepath.Join(dir, "lib.debug")}, filepath.Join(dir, "lib.c")
	require.NoError(t, os.WriteFile(file, []byte(source), 0o600))
	jvmtest.Binutil(t, "gcc", append(flags, "-shared", "-fPIC", "-Wl,-z,noseparate-code", "-o", b.whole, file)...)
	jvmtest.Binutil(t, "objcopy", "--only-keep-debug", b.whole, b.debug)
	return b
}

func (b build) stripped(t testing.TB, flags ...string) []byte {
	path := filepath.Join(t.TempDir(), "stripped.so")
	jvmtest.Binutil(t, "objcopy", append(flags, "--strip-all", "--add-gnu-debuglink="+b.debug, b.whole, path)...)
	return read(t, path)
}

func read(t testing.TB, path string) []byte {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

func open(t testing.TB, data []byte) *native.File {
	file, err := native.Open(bytes.NewReader(data))
	require.NoError(t, err)
	return file
}

func section(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

func requireSymbols(t *testing.T, b build, joined *native.File, names ...string) {
	t.Helper()
	whole := open(t, read(t, b.whole))
	for _, name := range names {
		want, ok := whole.Lookup(name)
		require.True(t, ok, name)
		got, _ := joined.Lookup(name)
		require.Equal(t, want, got)
		got, _ = joined.SymbolAt(want.Address)
		require.Equal(t, want, got)
	}
}

func TestPaths(t *testing.T) {
	data := compile(t, "-DSTEP=1", withID).stripped(t)
	assert.Equal(t, []string{
		"/usr/lib/debug/.build-id/ab/cdef0123.debug", "/opt/lib/lib.debug", "/opt/lib/.debug/lib.debug", "/usr/lib/debug/opt/lib/lib.debug",
	}, SystemPaths(open(t, data), "/opt/lib/lib.so"))
	assert.Equal(t, []string{"/d/.build-id/ab/cdef0123.debug", "/d/etc/lib.debug", "/d/lib.debug"}, PathsIn("/d", open(t, data), "../../etc/lib.so"))

	for _, link := range []string{"../x.debu", "/etc/shad"} {
		climbing := open(t, bytes.Replace(data, []byte("lib.debug"), []byte(link), 1))
		assert.Equal(t, []string{"/d/.build-id/ab/cdef0123.debug"}, PathsIn("/d", climbing, "/lib.so"))
	}
}

func TestADebugFileMustMatch(t *testing.T) {
	named, unnamed := compile(t, "-DSTEP=1", withID), compile(t, "-DSTEP=1", noID)
	for _, b := range []build{named, unnamed} {
		library := open(t, b.stripped(t))
		joined, err := new(Loader).Separate(library, section(read(t, b.debug)))
		require.NoError(t, err)
		requireSymbols(t, b, joined, "hidden", "count", "shown")
		assert.False(t, joined.Stripped())
		_, leaked := library.Lookup("hidden")
		assert.False(t, leaked, "other processes share the library")
	}

	withoutNote := filepath.Join(t.TempDir(), "debug")
	jvmtest.Binutil(t, "objcopy", "--remove-section=.note.gnu.build-id", named.debug, withoutNote)
	for reason, c := range map[string]struct {
		library build
		debug   []byte
	}{
		"its build id is 1111111111": {named, read(t, compile(t, "-DSTEP=1", "-Wl,--build-id=0x1111111111").debug)},
		"not laid out":               {named, read(t, compile(t, "-DSTEP=count*count*count", withID).debug)},
		"no build id":                {named, read(t, withoutNote)},
		"no symbol table":            {named, named.stripped(t)},
		"checksum":                   {unnamed, append(read(t, unnamed.debug), 0)},
		"not an ELF file":            {named, make([]byte, 100)},
	} {
		_, err := new(Loader).Separate(open(t, c.library.stripped(t)), section(c.debug))
		assert.ErrorContains(t, err, reason)
	}

	huge := io.NewSectionReader(bytes.NewReader(read(t, unnamed.debug)), 0, maxSummedBytes+1)
	_, err := new(Loader).Separate(open(t, unnamed.stripped(t)), huge)
	assert.ErrorContains(t, err, "2 GiB")
}

func TestMiniDebugInfo(t *testing.T) {
	b := compile(t, "-DSTEP=1", withID)
	library := open(t, b.stripped(t, jvmtest.MiniDebugInfo(t, b.whole)))
	var loader Loader
	joined, err := loader.Mini(library)
	require.NoError(t, err)
	requireSymbols(t, b, joined, "hidden", "shown")

	for range maxInflatedBytes / leastInflated {
		_, err = loader.Mini(library)
	}
	require.ErrorContains(t, err, "32 MiB in all")

	_, err = new(Loader).Mini(open(t, b.stripped(t)))
	require.ErrorIs(t, err, ErrNoMiniDebugInfo)

	large := filepath.Join(t.TempDir(), "large.xz")
	for reason, script := range map[string]string{
		"32 MiB in all": `head -c 33M /dev/zero | xz -0 >"$0"`,
		"dictionary":    `echo | xz --lzma2=dict=96MiB,mf=hc3 >"$0"`,
	} {
		jvmtest.Binutil(t, "sh", "-c", script, large)
		_, err = new(Loader).Mini(open(t, b.stripped(t, "--add-section=.gnu_debugdata="+large)))
		assert.ErrorContains(t, err, reason)
	}
}

// joinAny uses everything on arbitrary bytes, and returns how many symbols it found.
func joinAny(t *testing.T, libraryData, debug []byte) (symbols int) {
	library, err := native.Open(bytes.NewReader(libraryData))
	if err != nil {
		return 0
	}
	for _, path := range PathsIn("/d", library, "/lib.so") {
		require.True(t, filepath.IsLocal(path[1:]) && path[:3] == "/d/", path)
	}
	separate, _ := new(Loader).Separate(library, section(debug))
	mini, _ := new(Loader).Mini(library)
	for _, joined := range []*native.File{separate, mini} {
		if joined != nil {
			require.Equal(t, library.BuildID(), joined.BuildID())
			symbols += len(joined.WithPrefix(""))
		}
	}
	return symbols
}

func seeds(t testing.TB) (library, debug []byte) {
	b := compile(t, "-DSTEP=1", withID)
	return b.stripped(t, jvmtest.MiniDebugInfo(t, b.whole)), read(t, b.debug)
}

func TestDamagedFiles(t *testing.T) {
	library, debug := seeds(t)
	random := rand.New(rand.NewPCG(1, 2))
	damage := func(data []byte) []byte {
		data = bytes.Clone(data)
		for range random.IntN(20) {
			data[random.IntN(len(data))] = byte(random.Uint32())
		}
		return data
	}
	symbols := 0
	for range 500 {
		symbols += joinAny(t, damage(library), damage(debug))
	}
	assert.Greater(t, symbols, 1000)
}

func FuzzJoin(f *testing.F) {
	library, debug := seeds(f)
	f.Add(library, debug)
	f.Fuzz(func(t *testing.T, library, debug []byte) { joinAny(t, library, debug) })
}
