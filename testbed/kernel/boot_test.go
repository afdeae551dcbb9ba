//go:build kernel

// Package kernel_test boots the oldest kernel that we support under qemu, and observes a JVM there. The test
// binary is also the guest's init. `make test-kernel` runs it.
package kernel_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

func run(t *testing.T, dir string, command ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s: %s", command[0], output)
	return string(output)
}

// initramfs packs this binary, and a JDK and its program at the paths that they have here.
func initramfs(t *testing.T) string {
	jdk, root := jvmtest.Default(t), t.TempDir()
	files := []string{jvmtest.Classes(t, jdk, "Obey"), jvmtest.Root(t) + "/testbed/java", jdk.Home + "/bin", jdk.Home + "/conf", jdk.Home + "/lib"}
	libraries := run(t, root, "ldd", jdk.Tool("java"), jdk.LibJVM(t), jdk.Home+"/lib/libzip.so")
	for _, match := range regexp.MustCompile(`(/\S+) \(0x`).FindAllStringSubmatch(libraries, -1) {
		files = append(files, filepath.Clean(match[1]))
	}
	for _, file := range files {
		run(t, root, "cp", "--recursive", "--dereference", "--parents", file, ".")
	}
	self, err := os.Executable()
	require.NoError(t, err)
	run(t, root, "cp", self, "init")
	require.NoError(t, os.WriteFile(filepath.Join(root, hostLines), []byte(strings.Join(keptLines(t), "\n")), 0o644))
	archive := filepath.Join(t.TempDir(), "initramfs")
	run(t, root, "sh", "-c", `mkdir -p proc sys tmp && find . | cpio --create --format=newc --owner=0:0 -O "$0"`, archive)
	return archive
}

func TestBoot(t *testing.T) {
	jvmtest.RequireRoot(t)
	tools := jvmtest.ToolsDir(t)
	parameters := []string{
		"console=ttyS0", "quiet", "panic=-1", "CI=true", "JVMTAP_TOOLS=" + tools, guestVariable + "=" + jvmtest.Root(t),
		"--", "-test.run=TestGuest", "-test.v",
	}
	// Emulation needs no KVM. With a thread for each CPU, qemu 7.2 can keep running the int3 that the guest writes
	// for a moment while it patches hot code, and the guest panics.
	console := run(t, t.TempDir(), "qemu-system-x86_64", "-accel", "tcg,thread=single", "-cpu", "Nehalem", "-smp", "2", "-m", "2G", "-nic", "none",
		"-nographic", "-no-reboot", "-kernel", tools+"/linux-6.1/vmlinuz", "-initrd", initramfs(t), "-append", strings.Join(parameters, " "))
	_, results, _ := strings.Cut(console, "=== RUN")
	require.Contains(t, results, "--- PASS: TestGuest ", console)
	t.Log(results)
}
