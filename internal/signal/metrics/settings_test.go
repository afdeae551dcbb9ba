package metrics

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/model"
)

func TestSwapIsTheKernelsFigure(t *testing.T) {
	root := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(root, "7"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(root, "7/status"), []byte("Name:\tjava\nVmRSS:\t 9 kB\nVmSwap:\t    2048 kB\n"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(root, "7/stat"), []byte("7 (java) S 1 7 7 0 -1 0 100 200 300 400"+strings.Repeat(" 0", 40)), 0o600))
	fs, err := procfs.NewFS(root)
	require.NoError(t, err)
	proc, err := fs.Proc(7)
	require.NoError(t, err)
	var m model.Metrics
	require.NoError(t, readSwap(proc, &m))
	assert.Equal(t, &model.Swap{Bytes: 2 << 20, MajorFaults: 300}, m.Swap)
}
