package heap

import (
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

func onlyInFull(t *testing.T) {
	t.Helper()
	if !*full {
		t.Skip("`make accuracy` runs it")
	}
}

// worstError compares the ten largest classes with the JVM's own figures, by bytes and by objects.
func worstError(truth []model.ClassUsage, result Result) (worst float64, class string) {
	for _, want := range truth[:10] {
		var got model.ClassUsage
		for _, row := range result.JVMClasses {
			if row.Class == want.Class {
				got = row
			}
		}
		for _, ratio := range []float64{float64(got.Bytes) / float64(want.Bytes), float64(got.Objects) / float64(want.Objects)} {
			if off := max(ratio-1, 1-ratio); off >= worst {
				worst, class = off, want.Class
			}
		}
	}
	return worst, class
}

// Each request replaces one of Tomcat's baskets, so the live objects stay as many, and the old generation is always being collected.
func TestBusyTomcat(t *testing.T) {
	onlyInFull(t)
	const scans = 10
	for name, c := range map[string]struct {
		flags   []string
		baskets string
	}{"G1": {[]string{g1}, "1900000"}, "ZGC": {[]string{zgc}, "1600000"}} {
		t.Run(name, func(t *testing.T) {
			jvm := holdersOf(t, jvmtest.TomcatWith(t, jvmtest.Version(t, 25), append(c.flags, "-Xms4g", "-Xmx4g"), "baskets", c.baskets))
			scanner, err := open(t, jvm.JVM)
			require.NoError(t, err)
			// The load has begun, and the JIT compiles it.
			for range 10 {
				jvm.Consume(2 * time.Second)
			}
			var results []Result
			for range scans {
				before, _ := scanner.heap.Collections()
				result, err := scanner.Scan(t.Context())
				after, _ := scanner.heap.Collections()
				t.Logf("%s in %s and %d collections, %+v: %v", result.Content(), result.Duration, after-before, result.Estimate, err)
				if err == nil {
					results = append(results, result)
				}
			}
			assert.GreaterOrEqual(t, len(results), scans*9/10)
			holders := jvm.scan()
			t.Logf("holders in %s: %s", holders.Duration, heavyChains(holders))

			// jcmd comes last, since its GC would do the scans' work for them.
			truth := slices.DeleteFunc(jvm.jcmd(), func(row model.ClassUsage) bool { return strings.Contains(row.Class, "Filler") })
			var live int64
			for _, row := range truth {
				live += row.Bytes
			}
			require.Greater(t, live, int64(2e9))
			for _, result := range append(results, holders) {
				worst, class := worstError(truth, result)
				t.Logf("%s of %d live bytes: at worst %.2f%% off, for %s", result.Content(), live, 100*worst, class)
				assert.LessOrEqual(t, worst, 0.005, class)
			}
			_, baskets := held(holders, "Shop.BASKETS > *")
			assert.InEpsilon(t, live, baskets, 0.05)
		})
	}
}

// peakResident is the most that this process has had resident since the last call.
func peakResident(t *testing.T) int64 {
	self, err := procfs.Self()
	require.NoError(t, err)
	status, err := self.NewStatus()
	require.NoError(t, err)
	require.NoError(t, os.WriteFile("/proc/self/clear_refs", []byte("5"), 0))
	return int64(status.VmHWM)
}

func TestMemoryOfATraversalOf8GB(t *testing.T) {
	onlyInFull(t)
	jvm := holdersOf(t, jvmtest.TomcatWith(t, jvmtest.Version(t, 25), []string{parallel, "-Xms10g", "-Xmx10g", "-Xmn1g"}, "baskets", "7400000"))
	debug.FreeOSMemory()
	peakResident(t)
	before := peakResident(t)
	result := jvm.scan()
	more := peakResident(t) - before
	t.Logf("%+v in %s, with %d MiB more", *result.Estimate, result.Duration, more>>20)
	assert.Greater(t, result.Estimate.Bytes, int64(8e9))
	assert.Less(t, more, int64(64<<20))
}
