package lifecycle_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

func TestTwoJVMsThatAreEachPID1(t *testing.T) {
	r := record.Start(t, options())
	jvms := map[string]*jvmtest.JVM{}
	for _, method := range []string{"alpha", "beta"} {
		program := named(method)
		program.Wrapper = []string{"unshare", "--pid", "--fork", "--mount-proc"}
		jvms[method] = jvmtest.Start(t, jvmtest.Default(t), program)
	}
	for method, jvm := range jvms {
		pid := attached(r, method)
		proc, err := procfs.NewProc(pid)
		require.NoError(t, err)
		stat, err := proc.Stat()
		require.NoError(t, err)
		assert.Equal(t, jvm.PID, stat.PPID, "the PID is the one that the collector sees")
		assertObserved(t, r, jvm, pid, method, len(method))
	}
}

func TestDifferentJDKsAtOnePath(t *testing.T) {
	// In our own mount namespace the path leads to a third file, which nothing may open.
	home := t.TempDir()
	decoy := filepath.Join(home, "lib/server/libjvm.so")
	require.NoError(t, os.MkdirAll(filepath.Dir(decoy), 0o755))
	replace(t, decoy, []byte("secret"))
	opened := watchOpens(t, decoy)

	r := record.Start(t, options())
	jvms := map[string]*jvmtest.JVM{}
	for method, version := range map[string]int{"alpha": 11, "beta": 25} {
		jdk := jvmtest.Version(t, version)
		jvms[method] = launchWith(t, jdk, named(method),
			"unshare", "--mount", "sh", "-c", `mount --bind "$0" "$1" && shift && exec "$@"`, jdk.Home, home, home+"/bin/java")
	}
	for method, jvm := range jvms {
		jvm.Await("ready")
		require.Contains(t, string(read(t, fmt.Sprintf("/proc/%d/maps", jvm.PID))), decoy)
		assertObserved(t, r, jvm, attached(r, method), method, len(method))
		assert.Regexp(t, fmt.Sprintf(`^%d\b`, jvm.JDK.Version), r.Reports(jvm.PID)[0].Resource.RuntimeVersion)
	}
	r.Stop()
	assert.False(t, opened(), "a file outside the JVMs' roots was opened")
	read(t, decoy)
	assert.True(t, opened(), "the watch sees nothing")
}

func watchOpens(t *testing.T, path string) (opened func() bool) {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, unix.Close(fd)) })
	_, err = unix.InotifyAddWatch(fd, path, unix.IN_OPEN)
	require.NoError(t, err)
	return func() bool {
		n, _ := unix.Read(fd, make([]byte, 4096))
		return n > 0
	}
}

func TestJDKChangesOnDisk(t *testing.T) {
	jdk := jvmtest.Version(t, 21)
	jvms := map[string]*jvmtest.JVM{}
	for name, change := range map[string]func(jvmtest.JDK){
		"upgraded": func(private jvmtest.JDK) { replace(t, private.LibJVM(t), read(t, jvmtest.Version(t, 25).LibJVM(t))) },
		"removed":  func(private jvmtest.JDK) { require.NoError(t, os.RemoveAll(private.Home)) },
	} {
		private := privateJDK(t, jdk)
		jvms[name] = launchWith(t, jdk, named(name), private.Tool("java"))
		jvms[name].Do("collect", 1) // Java loads its libraries while they are still there.
		change(private)
		require.Contains(t, string(read(t, fmt.Sprintf("/proc/%d/maps", jvms[name].PID))), "libjvm.so (deleted)")
	}
	r := record.Start(t, options())
	for name, jvm := range jvms {
		assertObserved(t, r, jvm, attached(r, name), "alpha", 2)
	}
}

func TestRenamedLauncherThatStartsSlowly(t *testing.T) {
	jdk := jvmtest.Default(t)
	private, gate := privateJDK(t, jdk), filepath.Join(t.TempDir(), "paused")
	require.NoError(t, os.Rename(private.Tool("java"), private.Tool("shop")))
	r := record.Start(t, options())
	jvm := launchWith(t, jdk, named("shop", "-Xms256m", "-Xmx256m", "-XX:+AlwaysPreTouch",
		"-XX:+UnlockDiagnosticVMOptions", "-XX:+PauseAtStartup", "-XX:PauseAtStartupFile="+gate), private.Tool("shop"))
	r.Until("the JVM to pause", func() bool {
		_, err := os.Stat(gate)
		return err == nil
	})
	time.Sleep(2500 * time.Millisecond) // This is longer than the engine bears with a failure.
	assert.Zero(t, r.Engine.Stats().JVMs)
	require.NoError(t, os.Remove(gate))
	assertObserved(t, r, jvm, attached(r, "shop"), "alpha", 2)
	assert.Zero(t, r.Engine.Stats().Unreadable)
}

func TestExcludedJVMIsNotReported(t *testing.T) {
	settings := options()
	settings.Filter.Exclude = []discovery.Matcher{{ServiceName: regexp.MustCompile("private$")}}
	early := jvmtest.Start(t, jvmtest.Default(t), named("early-private"))
	r := record.Start(t, settings)
	late := jvmtest.Start(t, jvmtest.Default(t), named("late-private"))
	wanted := jvmtest.Start(t, jvmtest.Default(t), named("wanted"))
	pid := attached(r, "wanted")
	for _, excluded := range []*jvmtest.JVM{early, late} {
		excluded.Do("beta", 50)
		excluded.Do("collect", 1)
	}
	assertObserved(t, r, wanted, pid, "alpha", 2)
	assert.EqualValues(t, 1, r.Engine.Stats().JVMs)
	r.Stop()
	assert.Len(t, r.Reports(0), len(r.Reports(pid)))
	assert.Equal(t, r.Samples(pid, model.CPU).Count(), r.Engine.Stats().Samples[model.CPU])
}
