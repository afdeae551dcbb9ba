package death

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

const secret = "swordfish"

func assertCrash(t *testing.T, log model.Log, file string) {
	t.Helper()
	assert.Equal(t, model.Error, log.Severity)
	assert.EqualValues(t, model.CrashExit, attribute(log, model.ExitReasonKey), log.Message)
	assert.Equal(t, file, attribute(log, model.CrashFileKey))
	assert.Equal(t, "SIGSEGV", attribute(log, model.CrashErrorKey))
	assert.Equal(t, "work-crash", attribute(log, model.ThreadNameKey))
	assert.Regexp(t, `(?s)^Native frames:\n\tV  \[libjvm.so\+0x.*\nJava frames:\n.*Unsafe.putInt.*\tj  Deaths.writeToNull\(\)V`, attribute(log, "code.stacktrace"))
	assert.NotContains(t, fmt.Sprint(log), secret)
	assert.NotRegexp(t, `0x[0-9a-f]{12}`, fmt.Sprint(log), "no address and no word of memory")
}

func TestAnExitSaysHowTheJVMEnded(t *testing.T) {
	t.Parallel()
	send := func(line string) func(*jvmtest.JVM) { return func(jvm *jvmtest.JVM) { jvm.Send(line) } }
	kill := func(signal syscall.Signal) func(*jvmtest.JVM) {
		return func(jvm *jvmtest.JVM) { require.NoError(t, syscall.Kill(jvm.PID, signal)) }
	}
	ends := []struct {
		end      func(*jvmtest.JVM)
		reason   model.ExitReason
		severity model.Severity
		signal   string
	}{
		{send("exit 0"), model.CleanExit, model.Info, ""},
		{kill(syscall.SIGTERM), model.CleanExit, model.Info, ""},
		{send("exit 3"), model.FailedExit, model.Warning, ""},
		{kill(syscall.SIGKILL), model.KilledExit, model.Error, "SIGKILL"},
		{send("crash"), model.CrashExit, model.Error, "SIGABRT"},
	}
	eachJDK(t, func(t *testing.T, jdk jvmtest.JDK) {
		program := deaths("-XX:+ExitOnOutOfMemoryError", "-Dpassword="+secret)
		program.Env = []string{"JAVA_HOME=/" + secret}
		var jvms []*jvmtest.JVM
		for range ends {
			jvm := jvmtest.Start(t, jdk, program)
			// This is what an earlier JVM with the same PID leaves. JDK 8 would not replace it.
			if len(jvms) < len(ends)-1 {
				old := filepath.Join(jvm.Dir, fmt.Sprintf("hs_err_pid%d.log", jvm.PID))
				require.NoError(t, os.WriteFile(old, fmt.Appendf(nil, "#  SIGBUS (0x7) at pc=0x1, pid=%d, tid=1\n", jvm.PID), 0o600))
				require.NoError(t, os.Chtimes(old, time.Time{}, time.Now().Add(-time.Hour)))
			}
			jvms = append(jvms, jvm)
		}
		r := record.Start(t, engine.Options{Logs: true}, jvms...)
		for i, want := range ends {
			jvm := jvms[i]
			want.end(jvm)
			code, log := jvm.Wait(), awaitExit(r, jvm)
			t.Log(log.Message)
			assert.EqualValues(t, want.reason, attribute(log, model.ExitReasonKey), log.Message)
			assert.Equal(t, want.severity, log.Severity, log.Message)
			assert.Equal(t, want.signal, attribute(log, model.ExitSignalKey), log.Message)
			if want.signal == "" {
				assert.Equal(t, strconv.Itoa(code), attribute(log, model.ExitCodeKey), "as its parent sees it")
			}
			if want.reason == model.CrashExit {
				file := filepath.Join(jvm.Dir, fmt.Sprintf("hs_err_pid%d.log", jvm.PID))
				assertCrash(t, log, file)
				whole, err := os.ReadFile(file)
				require.NoError(t, err)
				assert.Contains(t, string(whole), secret)
			}
		}
	})
}

// The JVM is process 1 and writes to a mount of its own, which the kernel takes away as it ends.
func TestACrashInAContainerIsRead(t *testing.T) {
	t.Parallel()
	jvmtest.RequireRoot(t)
	eachJDK(t, func(t *testing.T, jdk jvmtest.JDK) {
		volume := t.TempDir()
		program := deaths("-XX:ErrorFile="+volume+"/crash-%p.log", "-XX:+PerfDisableSharedMem")
		program.Wrapper = append(program.Wrapper, "unshare", "--pid", "--fork", "--kill-child", "--mount-proc",
			"sh", "-c", `mount -t tmpfs none "$0" && exec "$@"`, volume)
		wrapper := jvmtest.Start(t, jdk, program)
		children, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", wrapper.PID))
		require.NoError(t, err)
		pid, err := strconv.Atoi(strings.TrimSpace(string(children)))
		require.NoError(t, err)
		jvm := jvmtest.Other(t, jdk, pid)
		r := record.Start(t, engine.Options{Logs: true}, jvm)

		wrapper.Send("crash")
		assertCrash(t, awaitExit(r, jvm), volume+"/crash-1.log")
		assert.NoFileExists(t, volume+"/crash-1.log")
	})
}
