package cli_test

import (
	"fmt"
	"io"
	"net/http"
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

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// valueIn totals a pprof file's main value over the stacks that hold a function.
func valueIn(t *testing.T, path, function string) (total float64) {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	parsed, err := profile.ParseData(data)
	require.NoError(t, err)
	column, err := parsed.SampleIndexByName(parsed.DefaultSampleType)
	require.NoError(t, err)
	for _, sample := range parsed.Sample {
		if slices.ContainsFunc(sample.Location, func(location *profile.Location) bool {
			return slices.ContainsFunc(location.Line, func(line profile.Line) bool { return line.Function.Name == function })
		}) {
			total += float64(sample.Value[column])
		}
	}
	return total
}

func TestRecordAndView(t *testing.T) {
	jvm := known(t, "alloc")
	output := filepath.Join(folder, "recorded")
	record := command(t, "record", pidOf(jvm), "--profile", "cpu,alloc,lock,wall", "--duration", "0", "-o", output).start()
	record.await(&record.stderr, "recording")
	jvm.Consume(1500 * time.Millisecond)
	files := map[string]string{}
	for _, path := range strings.Fields(record.interrupt()) {
		kind, _, _ := strings.Cut(filepath.Base(path), "-")
		require.NotContains(t, files, kind, "a recording is one file of each type")
		files[kind] = path
	}
	jvm.Kill()
	assert.Greater(t, valueIn(t, files["cpu"], "Known.allocate"), float64(500*time.Millisecond))
	assert.Greater(t, valueIn(t, files["wall"], "Known.main"), float64(500*time.Millisecond))
	assert.Positive(t, valueIn(t, files["alloc"], "Known.threeQuarters"))

	command(t, "view", output).asNobody().refuses(exitNotPermitted, "with sudo")
	require.NoError(t, exec.CommandContext(t.Context(), "chown", "-R", strconv.Itoa(nobody), output).Run())
	view := command(t, "view", output).asNobody().start()
	view.await(&view.stdout, "\n")
	response, err := http.Get(strings.TrimSpace(view.stdout.String()))
	require.NoError(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Contains(t, string(page), "Known")
	command(t, "view", output, "--listen", response.Request.URL.Host).refuses(exitFailed, "--listen")
	view.interrupt()
	command(t, "view", "absent.pb.gz").refuses(exitFailed, "absent.pb.gz")
}

func TestAFailedRecordingKeepsTheEarlierFile(t *testing.T) {
	jvmtest.RequireRoot(t)
	for _, format := range []string{"jfr", "collapsed", "html"} {
		path := filepath.Join(t.TempDir(), "earlier")
		require.NoError(t, os.WriteFile(path, []byte("earlier"), 0o600))
		command(t, "record", "--format", format, "-o", path, "--", "/no/such/java").start().exit(127)
		command(t, "record", "--format", format, "-o", path, "--", "true").start().exit(exitFailed)
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, "earlier", string(data), format)
		entries, err := os.ReadDir(filepath.Dir(path))
		require.NoError(t, err)
		assert.Len(t, entries, 1, format)
	}
}

func TestRecordCollapsed(t *testing.T) {
	jvm := known(t, "split")
	command(t, "record", "-o", "/dev/null/profiles").refuses(exitFailed, "--output")
	jvmtap(t, "record", "--duration", "100ms")

	record := command(t, "record", "--format", "collapsed", "--frequency", "997", "--duration", "1h").start()
	record.await(&record.stderr, "recording")
	jvm.Consume(1500 * time.Millisecond)
	jvm.Kill()
	var sixty, all float64
	for line := range strings.Lines(record.exit(0)) {
		count, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndex(line, " "):]), 64)
		require.NoError(t, err)
		if strings.HasPrefix(line, "java.lang.Thread.run;") {
			all += count
		}
		if strings.Contains(line, ";Known.split;Known.sixty") {
			sixty += count
		}
	}
	require.Greater(t, all, 700.0)
	assert.InDelta(t, 0.6, sixty/all, 0.08)
}

const job = `
import java.nio.file.*;
public class Job {
    static long work(long x) { for (int i = 0; i < 1000000; i++) x = x * 31 + (x >>> 7); return x; }
    public static void main(String[] args) throws Exception {
        for (String line : Files.readAllLines(Paths.get("/proc/self/status"))) if (line.matches("(Uid|Gid|CapEff):.*")) System.out.println(line);
        System.out.println(System.getenv("USER") + " " + args[0]);
        System.err.println("pid " + ProcessHandle.current().pid() + ".");
        System.in.read();
        long x = 1;
        for (int i = 0; i < 500; i++) x += work(x);
        System.exit(x == 0 ? 1 : 7);
    }
}`

func TestRecordAProgramUnderSudo(t *testing.T) {
	built(t)
	// The system's JDK is one that every user can run.
	jdk, home := jvmtest.System(t), filepath.Join(folder, "home")
	require.NoError(t, os.Mkdir(home, 0o755))
	require.NoError(t, os.Chown(home, nobody, nobody))
	sudo := func(args ...string) *invocation {
		run := command(t, append([]string{"record"}, args...)...)
		run.Dir, run.Env = home, append(os.Environ(), fmt.Sprint("SUDO_UID=", nobody), fmt.Sprint("SUDO_GID=", nobody), "SUDO_USER=nobody")
		return run
	}
	java := []string{"--", jdk.Tool("java"), "-Xmx64m", "-XX:-UsePerfData", "-cp", jvmtest.Compile(t, jdk, "Job", job), "Job", "--help"}
	// launch waits for the breakpoints of the alloc profile, which show that the JVM is attached.
	launch := func() (*invocation, io.Closer) {
		record := sudo(append([]string{"--profile", "cpu,alloc"}, java...)...)
		input, err := record.StdinPipe()
		require.NoError(t, err)
		var match []string
		record.start()
		jvmtest.Until(t, "the program's PID", func() bool {
			match = regexp.MustCompile(`pid (\d+)\.`).FindStringSubmatch(record.stderr.String())
			return match != nil
		})
		pid, err := strconv.Atoi(match[1])
		require.NoError(t, err)
		jvmtest.Until(t, "the probes", func() bool { return jvmtest.Other(t, jdk, pid).ChangedCode() > 0 })
		return record, input
	}
	record, input := launch()
	require.NoError(t, input.Close())
	assert.Equal(t, "Uid:\t65534\t65534\t65534\t65534\nGid:\t65534\t65534\t65534\t65534\nCapEff:\t0000000000000000\nnobody --help\n", record.exit(7))
	files, err := filepath.Glob(filepath.Join(home, "profiles/Job/cpu-*.pb.gz"))
	require.NoError(t, err)
	require.Len(t, files, 1, record.stderr.String())
	assert.Positive(t, valueIn(t, files[0], "Job.work"))
	info, err := os.Stat(files[0])
	require.NoError(t, err)
	assert.EqualValues(t, nobody, info.Sys().(*syscall.Stat_t).Uid)
	assert.EqualValues(t, 0o600, info.Mode())

	// A signal goes to the program, whose end is the recording's.
	record, _ = launch()
	require.NoError(t, record.Process.Signal(syscall.SIGTERM))
	record.exit(128 + int(syscall.SIGTERM))

	sudo("--", "no-such-java").refuses(127, "no-such-java")
	sudo("--", "true").refuses(exitFailed, "did not run a JVM")
	sudo("-o", filepath.Join(folder, "roots"), "--", "true").refuses(exitNotPermitted, "your own user")
}
