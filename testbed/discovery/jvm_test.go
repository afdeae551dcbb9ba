package discovery_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

const idleSource = `public class Idle {
    public static void main(String[] args) throws Exception {
        System.out.println("name " + System.getProperty("otel.service.name"));
        System.out.println("path " + System.getenv("LD_LIBRARY_PATH"));
        for (int i = 0; i < 10; i++) new ProcessBuilder("true").start().waitFor();
        System.out.println("ready");
        System.in.read();
    }
}`

// idle returns the arguments that run Idle on any JDK. Call it before watching, since javac is a JVM.
func idle(t *testing.T) []string {
	t.Helper()
	jvmtest.RequireRoot(t)
	classes := jvmtest.Compile(t, jvmtest.All(t)[0], "Idle", idleSource)
	return []string{"-Xmx16m", "-Xint", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-cp", classes, "Idle", "-Dotel.service.name=argument"}
}

func TestEveryJDK(t *testing.T) {
	arguments := idle(t)
	jvmtest.Each(t, func(t *testing.T, jdk jvmtest.JDK) {
		w := watch(t, discovery.Filter{})
		// Another JVM on the library path makes the launcher put its own first and exec itself.
		otherJVM := filepath.Join(t.TempDir(), "lib/amd64/server/lib/server")
		require.NoError(t, os.MkdirAll(otherJVM, 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(otherJVM, "libjvm.so"), nil, 0o644))
		launched := time.Now()
		jvm := jvmtest.Run(t, jdk,
			[]string{"LD_LIBRARY_PATH=" + otherJVM, "JAVA_TOOL_OPTIONS=-Dotel.service.name=tool", `_JAVA_OPTIONS=-Dotel.service.name="my shop"`},
			slices.Concat([]string{jdk.Tool("java"), "-Dotel.service.name=flag"}, arguments)...)
		p := w.next()
		jvm.Await("ready")
		require.NotEqual(t, otherJVM, jvm.Await("path"), "the launcher did not exec itself")
		w.settle()

		assert.False(t, isDone(p))
		assert.EqualValues(t, jvm.PID, p.Resource.PID)
		assert.EqualValues(t, jvm.PID, p.NamespacePID)
		assert.Equal(t, jvm.Await("name"), p.Resource.ServiceName)
		assert.Equal(t, "Idle", p.Main)
		assert.Equal(t, "root", p.User)
		assert.WithinRange(t, p.Resource.StartTime, launched.Add(-5*time.Second), time.Now())
		assert.Equal(t, p.Resource.InstanceID, open(t, jvm.PID).Resource.InstanceID)
		cgroups, err := os.ReadFile("/proc/self/cgroup")
		require.NoError(t, err)
		assert.Contains(t, string(cgroups), ":"+p.Cgroup+"\n")

		file, err := p.OpenMapped(libJVM(t, p))
		require.NoError(t, err)
		defer file.Close()
		got, err := file.Stat()
		require.NoError(t, err)
		want, err := os.Stat(jdk.LibJVM(t))
		require.NoError(t, err)
		assert.True(t, os.SameFile(want, got))

		jvm.Send("")
		receive(t, p.Done())
	})
}

func TestTwoJVMsThatAreEachPID1(t *testing.T) {
	arguments, jdk := idle(t), jvmtest.Default(t)
	start := func(name string) *jvmtest.JVM {
		return jvmtest.Run(t, jdk, []string{"OTEL_SERVICE_NAME=" + name},
			slices.Concat([]string{"unshare", "--pid", "--fork", "--mount-proc", jdk.Tool("java")}, arguments)...)
	}
	early := start("early")
	early.Await("ready")
	start("excluded").Await("ready")
	w := watch(t, discovery.Filter{Exclude: []discovery.Matcher{{ServiceName: regexp.MustCompile("^excluded$")}}})
	require.Len(t, w.found, 1, "running JVMs are found before Watch returns")
	late := start("late")

	first, second := w.next(), w.next()
	for p, wrapper := range map[*discovery.Process]*jvmtest.JVM{first: early, second: late} {
		assert.EqualValues(t, 1, p.NamespacePID)
		proc, err := p.Proc()
		require.NoError(t, err)
		stat, err := proc.Stat()
		require.NoError(t, err)
		assert.Equal(t, wrapper.PID, stat.PPID)
	}
	assert.Equal(t, "early late", first.Resource.ServiceName+" "+second.Resource.ServiceName)
	assert.NotEqual(t, first.Resource.InstanceID, second.Resource.InstanceID)
	early.Kill()
	receive(t, first.Done())
	assert.False(t, isDone(second))
	late.Kill()
	receive(t, second.Done())
}

func TestRenamedLauncher(t *testing.T) {
	arguments, jdk := idle(t), jvmtest.Default(t)
	// A copy of the launcher finds the JDK beside its own folder.
	home := t.TempDir()
	for _, folder := range []string{"lib", "jre"} {
		require.NoError(t, os.Symlink(filepath.Join(jdk.Home, folder), filepath.Join(home, folder)))
	}
	launcher, err := os.ReadFile(jdk.Tool("java"))
	require.NoError(t, err)
	require.NoError(t, os.Mkdir(filepath.Join(home, "bin"), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(home, "bin/shop"), launcher, 0o755))
	libraries := "LD_LIBRARY_PATH=" + strings.Join([]string{filepath.Join(jdk.Home, "lib"), filepath.Dir(jdk.Home)}, ":")

	w := watch(t, discovery.Filter{})
	jvm := jvmtest.Run(t, jdk, []string{libraries}, slices.Concat([]string{filepath.Join(home, "bin/shop")}, arguments)...)
	jvm.Await("name")
	assert.Equal(t, "Idle", w.next().Resource.ServiceName)
}

func TestKilledWhileStarting(t *testing.T) {
	arguments, jdk := idle(t), jvmtest.Default(t)
	baseline := descriptors(t)
	found := make(chan *discovery.Process, 100)
	watcher := watchWith(t, discovery.Filter{}, func(p *discovery.Process) { found <- p })
	start := func() *jvmtest.JVM {
		return jvmtest.Run(t, jdk, nil, slices.Concat([]string{jdk.Tool("java")}, arguments)...)
	}

	jvm := start()
	processes := []*discovery.Process{receive(t, found)}
	jvm.Kill()
	for delay := range 20 {
		jvm := start()
		time.Sleep(time.Duration(3*delay) * time.Millisecond)
		jvm.Kill()
	}
	require.NoError(t, watcher.Close())
	for len(found) > 0 {
		processes = append(processes, <-found)
	}
	seen := map[string]bool{}
	for _, p := range processes {
		assert.Equal(t, "Idle", p.Resource.ServiceName)
		assert.False(t, seen[p.Resource.InstanceID], "found twice")
		seen[p.Resource.InstanceID] = true
		receive(t, p.Done())
		require.NoError(t, p.Close())
	}
	assert.LessOrEqual(t, descriptors(t), baseline)
}
