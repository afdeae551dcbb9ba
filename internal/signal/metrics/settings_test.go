package metrics

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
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

func TestSettingsAreThoseThatTheJVMPrints(t *testing.T) {
	jvmtest.Each(t, func(t *testing.T, jdk jvmtest.JDK) {
		flags := []string{"-Xint", "-XX:+UnlockDiagnosticVMOptions", "-XX:+PrintFlagsFinal", "-XX:+UseParallelGC", "-XX:ParallelGCThreads=3", "-XX:MaxDirectMemorySize=5g"}
		s := start(t, jdk, jvmtest.Program{Main: "Troubles", Args: []string{"idle"}, Flags: flags})
		settings := readSettings(s.open(t, Options{}).vm, nil)
		printed := map[string]int64{}
		for _, line := range s.Lines() {
			// A line is like "bool UseTLAB = true {product}". The size that means no limit is too large for an int64.
			words := strings.Fields(strings.NewReplacer("= true", "= 1", "= false", "= 0").Replace(line))
			if len(words) > 3 && slices.Contains(slices.Concat(switchFlags, countFlags, sizeFlags), words[1]) {
				if value, err := strconv.ParseInt(words[3], 10, 64); err == nil {
					printed[words[1]] = value
				}
			}
		}
		assert.Equal(t, &model.Settings{Collector: "Parallel", Flags: printed}, settings)
		assert.Subset(t, printed, map[string]int64{"UseCompiler": 0, "UseOnStackReplacement": 0, "MaxDirectMemorySize": 5 << 30})
	})
}
