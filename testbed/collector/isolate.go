package collector

import (
	"errors"
	"log"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

const isolatedVariable = "JVMTAP_TEST_ISOLATED"

// Isolate is a TestMain. As root, it runs the tests in PID, mount and network namespaces of their own.
// There a collector sees only the JVMs that the tests start, every loopback port is free, no other
// host can be reached, and no process or mount outlives the tests.
func Isolate(m *testing.M) {
	switch {
	case os.Geteuid() != 0:
		m.Run()
	case os.Getenv(isolatedVariable) != "" && os.Getpid() == 1:
		if err := errors.Join(syscall.Mount("proc", "/proc", "proc", 0, ""), raiseLoopback()); err != nil {
			log.Fatal(err)
		}
		m.Run()
	default:
		runtime.LockOSThread() // Pdeathsig follows the thread that forked.
		cmd := exec.Command("/proc/self/exe", os.Args[1:]...)
		cmd.Env = append(os.Environ(), isolatedVariable+"=1")
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags: syscall.CLONE_NEWPID | syscall.CLONE_NEWNET, Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL,
		}
		if err := cmd.Run(); err != nil {
			log.Fatal(err)
		}
	}
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
