package discovery_test

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// puppet is this test binary, doing on command what a JVM does rarely or too quickly to catch.
type puppet struct {
	*jvmtest.JVM
	commands int
}

func startPuppet(t *testing.T, wrapper ...string) *puppet {
	t.Helper()
	jvmtest.RequireRoot(t)
	self, err := os.Executable()
	require.NoError(t, err)
	return &puppet{JVM: jvmtest.Run(t, jvmtest.JDK{}, []string{roleVariable + "=puppet"}, slices.Concat(wrapper, []string{self})...)}
}

func startFakeJVM(t *testing.T) *puppet {
	t.Helper()
	p := startPuppet(t)
	p.do("map", library(t, "libjvm.so", "fake"))
	return p
}

func library(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

// do has the puppet run a command, and returns its answer.
func (p *puppet) do(command ...string) string {
	p.commands++
	tag := fmt.Sprintf("%d:", p.commands)
	p.Send(tag + " " + strings.Join(command, " "))
	return p.Await(tag)
}

func runPuppet() {
	var mapped []byte
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		words := strings.Fields(lines.Text())
		tag, answer := words[0], ""
		switch words[1] {
		case "map":
			file, err := os.Open(words[2])
			must(err)
			mapped, err = unix.Mmap(int(file.Fd()), 0, 3*4096, unix.PROT_READ|unix.PROT_EXEC, unix.MAP_PRIVATE)
			must(err)
		case "split":
			must(unix.Mprotect(mapped[4096:2*4096], unix.PROT_READ))
		case "unmap":
			must(unix.Munmap(mapped))
		case "bind":
			must(unix.Mount(words[2], words[3], "", unix.MS_BIND, ""))
		case "flood":
			stayOnOneCPU()
			mapAnonymousCode(10_000)
		case "fork":
			answer = fmt.Sprint(forkAndSleep())
		case "exec":
			fmt.Println(tag)
			must(syscall.Exec("/proc/self/exe", os.Args, append(os.Environ(), "OTEL_SERVICE_NAME=second")))
		case "exit-leader":
			fmt.Println(tag)
			_, _, _ = syscall.Syscall(unix.SYS_EXIT, 0, 0, 0)
		case "setuid":
			must(syscall.Setuid(65534))
		case "open-test":
			_, err := discovery.Open(1)
			answer = fmt.Sprint(err)
		case "watch":
			_, err := discovery.Watch(discovery.Filter{}, nil, nil)
			answer = fmt.Sprint(err)
		}
		fmt.Println(tag, answer)
	}
}

func mapAnonymousCode(times int) {
	for range times {
		code, err := unix.Mmap(-1, 0, 4096, unix.PROT_READ|unix.PROT_EXEC, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
		must(err)
		must(unix.Munmap(code))
	}
}

func stayOnOneCPU() {
	var allowed, one unix.CPUSet
	must(unix.SchedGetaffinity(0, &allowed))
	for cpu := 0; one.Count() == 0; cpu++ {
		if allowed.IsSet(cpu) {
			one.Set(cpu)
		}
	}
	must(unix.SchedSetaffinity(0, &one))
}

// forkAndSleep returns the PID of a child that never enters the Go runtime.
//
//go:norace
//go:nosplit
func forkAndSleep() uintptr {
	pid, _, _ := syscall.RawSyscall(unix.SYS_CLONE, uintptr(unix.SIGCHLD), 0, 0)
	for pid == 0 {
		_, _, _ = syscall.RawSyscall6(unix.SYS_PPOLL, 0, 0, 0, 0, 0, 0)
	}
	return pid
}
