package bench

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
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
	require.Positive(b, medianMilliseconds(pauses["jstack"]), "the log must show the pauses that there are")
	for name := range commands {
		b.ReportMetric(medianMilliseconds(walls[name]), name+"-ms")
		b.ReportMetric(medianMilliseconds(pauses[name]), name+"-pause-ms")
	}
	b.ReportMetric(medianMilliseconds(walls["jvmtap"])/medianMilliseconds(walls["jstack"]), "jvmtap/jstack")
}

// BenchmarkStackOfVirtualThreads reports the median wall time and the peak resident memory of a dump of 100,000
// virtual threads that are 30 frames deep.
func BenchmarkStackOfVirtualThreads(b *testing.B) {
	const threads, rounds = 100_000, 3
	jvmtest.RequireRoot(b)
	jvmtap := jvmtest.BuildCommand(b, b.TempDir(), "bench")
	jvm := jvmtest.Start(b, jvmtest.Version(b, 25), jvmtest.Hangs("crowd "+strconv.Itoa(threads), "-Xmx1g"))
	for b.Loop() {
		for name, run := range map[string]struct{ flags, proof string }{
			"plain": {"", "Unmounted virtual threads: 100004."},
			"text":  {"--virtual", "100000 virtual threads have this stack"},
			"json":  {"--virtual --json", `"request-99999"`},
		} {
			var walls, cpus []time.Duration
			var peak int64
			for range rounds {
				command, started := exec.Command(jvmtap, append([]string{"stack", strconv.Itoa(jvm.PID)}, strings.Fields(run.flags)...)...), time.Now()
				output, err := command.Output()
				require.NoError(b, err)
				walls, cpus = append(walls, time.Since(started)), append(cpus, command.ProcessState.UserTime()+command.ProcessState.SystemTime())
				require.True(b, bytes.Contains(output, []byte(run.proof)), name)
				usage, _ := command.ProcessState.SysUsage().(*syscall.Rusage)
				peak = max(peak, usage.Maxrss)
			}
			b.ReportMetric(medianMilliseconds(walls), name+"-ms")
			b.ReportMetric(medianMilliseconds(cpus), name+"-cpu-ms")
			b.ReportMetric(float64(peak)/1024, name+"-MiB")
		}
	}
}

func medianMilliseconds(times []time.Duration) float64 {
	slices.Sort(times)
	return times[len(times)/2].Seconds() * 1000
}
