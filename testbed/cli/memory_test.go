package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

func incident(t *testing.T, mode string) *jvmtest.JVM {
	t.Helper()
	jvmtest.RequireRoot(t)
	return jvmtest.Start(t, jvmtest.Default(t), jvmtest.Program{Main: "Cases", Args: []string{mode, "3600"}, Flags: []string{"-Xmx128m"}})
}

func TestMemory(t *testing.T) {
	jvm := incident(t, "direct")
	type pool struct {
		Name  string
		Count int64
		Used  int64 `json:"used_bytes"`
	}
	got := decode[struct {
		Resident int64 `json:"resident_bytes"`
		Parts    map[string]int64
		Buffers  []pool
	}](t, jvmtap(t, "memory", pidOf(jvm), "--json"))
	var sum int64
	for _, bytes := range got.Parts {
		sum += bytes
	}
	proc, err := procfs.NewProc(jvm.PID)
	require.NoError(t, err)
	kernels, err := proc.ProcSMapsRollup()
	require.NoError(t, err)
	assert.Len(t, got.Parts, 10)
	assert.Equal(t, got.Resident, sum)
	assert.InEpsilon(t, kernels.Rss, got.Resident, 0.05)
	assert.InEpsilon(t, kernels.Rss, sum-got.Parts["other"], 0.05)
	assert.EqualValues(t, 64<<20, got.Parts["direct_buffers"])
	require.NotEmpty(t, got.Buffers)
	assert.Equal(t, pool{"direct", 64, 64 << 20}, got.Buffers[0])
	text := jvmtap(t, "memory", pidOf(jvm))
	t.Log(text)
	assert.Regexp(t, `(?s)^PART +RESIDENT.*\ndirect_buffers +64M .*an estimate\n.*\ntotal .*100\.0%.*\nBuffers: 64 direct, with 64M\nFile descriptors: \d+ of \d+\n$`, text)
}

// recordUntil records in longer and longer stretches, since a loaded machine gives a program little time.
func recordUntil(t *testing.T, jvm *jvmtest.JVM, name string, want *regexp.Regexp) {
	for seconds := 1; ; seconds *= 2 {
		args := []string{"record", pidOf(jvm), "--profile", name, "--budget", "0", "--duration", fmt.Sprint(seconds, "s")}
		run := command(t, args...).start()
		if path := strings.TrimSpace(run.exit(0)); path != "" {
			assert.NotContains(t, run.stderr.String(), "partial")
			assert.Regexp(t, "^profiles/Cases/"+name+"-", path)
			data, err := os.ReadFile(filepath.Join(run.Dir, path))
			require.NoError(t, err)
			parsed, err := profile.ParseData(data)
			require.NoError(t, err)
			if want.MatchString(parsed.String()) {
				return
			}
		}
		require.Less(t, seconds, 32, "never %s", want)
	}
}

func TestRecordNativeAndExceptions(t *testing.T) {
	t.Parallel()
	recordUntil(t, incident(t, "malloc"), "native", regexp.MustCompile(`(?s)native/bytes.*Cases\.forgetsToEnd`))
	recordUntil(t, incident(t, "storm"), "exceptions", regexp.MustCompile(`(?s)exceptions/count.*java\.lang\.NumberFormatException`))
}

func TestRecordSaysThatNativeIsPartial(t *testing.T) {
	t.Parallel()
	jvmtest.RequireRoot(t)
	jvm := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Program{Main: "Inflates", Flags: []string{"-Xmx64m", "-Xint"}, Source: `
		public class Inflates {
			public static void main(String[] args) {
				System.out.println("ready");
				while (true) new java.util.zip.Inflater().end();
			}
		}`})
	run := command(t, "record", pidOf(jvm), "--profile", "native", "--budget", "1", "--duration", "0").start()
	run.await(&run.stderr, "is detached")
	run.interrupt()
	assert.Regexp(t, "totals are partial.*--budget 0", run.stderr.String())
}
