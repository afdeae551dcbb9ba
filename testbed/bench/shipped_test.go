package bench

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// BenchmarkShipped measures deploy/config.yaml on Tomcat at full load. The release and this version take turns alone, since
// one collector would share the other's traps and warm its caches.
func BenchmarkShipped(b *testing.B) {
	config, err := os.ReadFile(filepath.Join(jvmtest.Root(b), "deploy/config.yaml"))
	require.NoError(b, err)
	itsConfig, err := os.ReadFile(filepath.Join(jvmtest.Root(b), "_build/released/deploy/config.yaml"))
	require.NoError(b, err)
	jvm := jvmtest.Tomcat(b, jvmtest.Default(b))
	time.Sleep(3 * interval) // The JIT needs that long.
	figures := map[string][]float64{}
	for range *repeats {
		var totals []float64
		for _, e := range []entrant{released(b, string(itsConfig)), current(b, string(config))} {
			meters := startMeters(b, 1, []entrant{e})
			time.Sleep(interval + interval/2)
			used, whole := over(2*interval, meters, jvm.PID)
			require.NotZero(b, used[0].bpf, "nothing was sampled")
			for name, figure := range map[string]float64{
				"%JVM": percent(used[0].total(), whole), "BPF": percent(used[0].bpf, whole), "Go": percent(used[0].process, whole),
				"traps": percent(used[0].traps, whole), "MiB": meters[0].memory(),
			} {
				figures[e.name+"-"+name] = append(figures[e.name+"-"+name], figure)
			}
			totals = append(totals, percent(used[0].total(), whole))
			meters[0].Stop()
		}
		figures["ratio"] = append(figures["ratio"], totals[1]/totals[0])
	}
	for _, unit := range slices.Sorted(maps.Keys(figures)) {
		report(b, unit, figures[unit])
	}
}
