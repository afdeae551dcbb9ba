package hooks

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/elf/native"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

func TestAllocatorsSites(t *testing.T) {
	for _, path := range []string{"/usr/lib/x86_64-linux-gnu/libc.so.6", strings.TrimPrefix(jvmtest.PreloadJemalloc(t), "LD_PRELOAD=")} {
		opened, err := os.Open(path)
		require.NoError(t, err)
		defer opened.Close()
		file, err := native.Open(opened)
		require.NoError(t, err)
		require.True(t, Malloc.IsIn(file), path)
		found, err := Malloc.Find(file)
		require.NoError(t, err)
		assert.True(t, found.Frees[0].Emulated, "free stays attached longest, and must be cheap in %s", path)
		require.NotEmpty(t, found.Returns)
		for _, site := range found.Returns {
			code := make([]byte, 2)
			require.NoError(t, file.Read(site.Address, code))
			assert.True(t, code[0] == 0xc3 || slices.Equal(code, []byte{0xf3, 0xc3}), "no ret at %#x in %s", site.Address, path)
		}
	}
}
