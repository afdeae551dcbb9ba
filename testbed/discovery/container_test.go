package discovery_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/signal/metrics"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

const countSource = `public class Count {
    public static void main(String[] args) throws Exception {
        System.out.println("ready");
        while (System.in.read() >= 0) System.out.println("processors " + Runtime.getRuntime().availableProcessors() + ".");
    }
}`

// podman has storage of its own, and needs neither an image, nor systemd, nor a network.
type podman struct {
	t       *testing.T
	command []string
}

func newPodman(t *testing.T) podman {
	t.Helper()
	jvmtest.RequireRoot(t)
	if _, err := exec.LookPath("podman"); err != nil {
		jvmtest.Missing(t, "podman")
	}
	// It refuses long paths.
	state, err := os.MkdirTemp("", "podman")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(state)) })
	return podman{t, []string{
		"podman", "--runtime=runc", "--cgroup-manager=cgroupfs", "--storage-driver=vfs", "--events-backend=none",
		"--root=" + state + "/root", "--runroot=" + state + "/run", "--tmpdir=" + state + "/tmp",
	}}
}

func (p podman) run(arguments ...string) string {
	p.t.Helper()
	var messages strings.Builder
	cmd := exec.Command(p.command[0], append(p.command[1:], arguments...)...)
	cmd.Stderr = &messages
	output, err := cmd.Output()
	require.NoError(p.t, err, messages.String())
	return strings.TrimSpace(string(output))
}

// start runs a JVM as user 1000 in /app of a root, with the host's programs and the classes of Count mounted.
func (p podman) start(root, name string, options []string, arguments ...string) *jvmtest.JVM {
	jdk := jvmtest.Version(p.t, 21)
	mounts := []string{"--volume=" + jdk.Home + "/../..:/jdk:ro"}
	for _, folder := range []string{"/usr", "/lib", "/lib64"} {
		mounts = append(mounts, "--volume="+folder+":"+folder+":ro")
	}
	jvm := jvmtest.Run(p.t, jdk, nil, slices.Concat(p.command, []string{
		"run", "--interactive", "--name=" + name, "--network=none", "--user=1000:1000", "--workdir=/app", "--cgroupns=private",
		// Its default limits are higher than a process without CAP_SYS_RESOURCE may set.
		"--ulimit=host",
	}, mounts, options, []string{"--rootfs", root, "/jdk/lib/jvm/bin/java", "-Xmx16m", "-Xint", "-XX:+UseSerialGC"}, arguments)...)
	p.t.Cleanup(func() { p.run("rm", "--force", "--time=0", name) })
	return jvm
}

func writeFiles(t *testing.T, root string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(root+name), 0o755))
		require.NoError(t, os.WriteFile(root+name, []byte(content), 0o644))
	}
}

func TestInPodman(t *testing.T) {
	engine, root := newPodman(t), t.TempDir()
	class, err := os.ReadFile(jvmtest.Compile(t, jvmtest.Version(t, 21), "Count", countSource) + "/Count.class")
	require.NoError(t, err)
	host := t.TempDir() + "/application.yml"
	writeFiles(t, "", map[string]string{host: "spring: {application: {name: host}}"})
	writeFiles(t, root, map[string]string{
		"/app/options":                    "-cp /classes Count",
		"/app/application.properties":     "spring.application.name=secret",
		"/classes/Count.class":            string(class),
		"/classes/application.properties": "spring.application.name=shop",
		"/version":                        "build.version=1.2",
		"/classes/META-INF/other":         "",
	})
	// Each of these comes before the class path, and must be passed over.
	require.NoError(t, os.Chmod(root+"/app/application.properties", 0o640))
	require.NoError(t, os.Symlink("../../../../../.."+host, root+"/app/application.yml"))
	require.NoError(t, unix.Mkfifo(root+"/app/application.yaml", 0o666))
	require.NoError(t, os.Symlink("/version", root+"/classes/META-INF/build-info.properties"))
	require.NoError(t, os.Chmod(root, 0o755))

	w := watch(t, discovery.Filter{})
	jvm := engine.start(root, "shop", []string{"--cpus=1", "--env=OTEL_RESOURCE_ATTRIBUTES=team=pay"}, "@options")
	jvm.Await("ready")
	p := w.next()
	assert.Equal(t, engine.run("inspect", "--format={{.Id}} {{.State.Pid}}", "shop"), fmt.Sprint(p.Resource.ContainerID, " ", p.Resource.PID))
	assert.EqualValues(t, 1, p.NamespacePID)
	assert.EqualValues(t, 1000, p.UID)
	assert.Equal(t, "Count shop 1.2", p.Main+" "+p.Resource.ServiceName+" "+p.Resource.ServiceVersion)
	require.Len(t, p.Resource.Declared, 1)
	assert.Equal(t, "pay", p.Resource.Declared[0].Text)
	require.ErrorContains(t, p.Unread, `"application.properties": the JVM's user may not read it`)

	t.Run("processors follow the quota from inside another container", func(t *testing.T) {
		if runtime.NumCPU() < 2 {
			jvmtest.Missing(t, "a second processor")
		}
		self, err := os.Executable()
		require.NoError(t, err)
		engine := podman{t, engine.command}
		engine.run("update", "--cpus=2", "shop")
		jvm.Send("")
		require.Equal(t, "2.", jvm.Await("processors "))
		assert.Equal(t, p.Resource.ContainerID+" shop 2", engine.run(
			"run", "--rm", "--network=none", "--ulimit=host", "--pid=host", "--cgroupns=private", "--cap-drop=ALL",
			"--cap-add=SYS_PTRACE,DAC_READ_SEARCH,CHECKPOINT_RESTORE", "--security-opt=apparmor=unconfined",
			"--volume=/usr:/usr:ro", "--volume=/lib:/lib:ro", "--volume=/lib64:/lib64:ro", "--volume="+self+":/observer:ro",
			"--env="+roleVariable+"=observer", "--rootfs", t.TempDir(), "/observer"))
	})

	engine.run("kill", "shop")
	receive(t, p.Done())
}

// runObserver prints each JVM's container, service and count of processors.
func runObserver() {
	processes, err := discovery.List(discovery.Filter{})
	must(err)
	for _, p := range processes {
		jvm, err := observed.Open(context.Background(), observed.NewHost(observed.HostOptions{}), p)
		must(err)
		proc, err := p.Proc()
		must(err)
		fmt.Println(p.Resource.ContainerID, p.Resource.ServiceName, *metrics.New(jvm.VM, proc, metrics.Options{}).Read().CPU.Count)
	}
}

func TestAFUSEServerIsNeverAsked(t *testing.T) {
	// Nobody answers on this device, so any request would wait until it is closed.
	jvmtest.RequireRoot(t)
	device, err := os.OpenFile("/dev/fuse", os.O_RDWR, 0)
	if err != nil {
		jvmtest.Missing(t, "/dev/fuse")
	}
	defer device.Close()
	folder := mount(t, "fuse", fmt.Sprintf("fd=%d,rootmode=40000,user_id=0,group_id=0,allow_other", device.Fd()))
	fake := startPuppet(t, "env", "OTEL_JAVAAGENT_CONFIGURATION_FILE="+folder+"/otel.properties")
	fake.do("map", library(t, "libjvm.so", "fake"))
	p := open(t, fake.PID)
	require.ErrorContains(t, p.Unread, "not on a local file system")
	assert.True(t, p.Resource.NameGuessed)
}
