package bench

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

var dumpPause = regexp.MustCompile(`Safepoint "(?:PrintThreads|FindDeadlocks|PrintJNI)".* Total: (\d+) ns`)

// BenchmarkStackVersusJstack dumps 1,000 threads that are 40 frames deep with each tool in turn, and reports
// medians of the whole command's wall time. The pauses are from the JVM's own safepoint log.
func BenchmarkStackVersusJstack(b *testing.B) {
	const threads, rounds = 1000, 9
	jvmtest.RequireRoot(b)
	jdk := jvmtest.Default(b)
	jvmtap := jvmtest.BuildCommand(b, b.TempDir(), "bench")
	jvm := jvmtest.Start(b, jdk, jvmtest.Program{
		Main: "Stuck", Args: []string{"crowd", strconv.Itoa(threads)}, Flags: []string{"-Xmx128m", "-Xlog:safepoint:file=safepoints.log"},
	})
	pid := strconv.Itoa(jvm.PID)
	paused := func() (total time.Duration) {
		log, err := os.ReadFile(filepath.Join(jvm.Dir, "safepoints.log"))
		require.NoError(b, err)
		for _, match := range dumpPause.FindAllSubmatch(log, -1) {
			nanoseconds, err := strconv.Atoi(string(match[1]))
			require.NoError(b, err)
			total += time.Duration(nanoseconds)
		}
		return total
	}
	commands := map[string][]string{"jvmtap": {jvmtap, "stack", pid}, "jstack": {jdk.Tool("jstack"), pid}}
	walls, pauses := map[string][]time.Duration{}, map[string][]time.Duration{}
	for b.Loop() {
		for range rounds {
			for name, command := range commands {
				before, started := paused(), time.Now()
				output, err := exec.Command(command[0], command[1:]...).Output()
				walls[name], pauses[name] = append(walls[name], time.Since(started)), append(pauses[name], paused()-before)
				require.NoError(b, err)
				require.Equal(b, 30*threads, bytes.Count(output, []byte("at Stuck.descend(")), name)
			}
		}
	}
	median := func(times []time.Duration) float64 {
		slices.Sort(times)
		return times[len(times)/2].Seconds() * 1000
	}
	require.Positive(b, median(pauses["jstack"]), "the log must show the pauses that there are")
	for name := range commands {
		b.ReportMetric(median(walls[name]), name+"-ms")
		b.ReportMetric(median(pauses[name]), name+"-pause-ms")
	}
	b.ReportMetric(median(walls["jvmtap"])/median(walls["jstack"]), "jvmtap/jstack")
}
