package jvmtest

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

// Network says whether isolated tests use the host's network or a private one.
type Network bool

// On a private network every loopback port is free, and no other host can be reached.
const (
	HostNetwork    Network = false
	PrivateNetwork Network = true
)

// RunIsolated is the body of a TestMain that needs nothing but Isolate.
func RunIsolated(m *testing.M) {
	Isolate(HostNetwork)
	m.Run()
}

// Isolate begins a TestMain. As root it starts the test binary again in PID and mount namespaces of its own,
// and returns only there. The tests then see only the processes that they start, and none outlives them.
func Isolate(network Network) {
	const variable = "JVMTAP_TEST_ISOLATED"
	switch {
	case os.Geteuid() != 0:
	case os.Getenv(variable) != "" && os.Getpid() == 1:
		err := errors.Join(syscall.Mount("proc", "/proc", "proc", 0, ""), hideCounterFiles())
		if network == PrivateNetwork {
			err = errors.Join(err, raiseLoopback())
		}
		if err != nil {
			log.Fatal(err)
		}
	default:
		self, err := os.Executable()
		if err != nil {
			log.Fatal(err)
		}
		runtime.LockOSThread() // Pdeathsig follows the thread that forked.
		cmd := exec.Command(self, os.Args[1:]...)
		cmd.Env = append(os.Environ(), variable+"=1")
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID, Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL}
		if network == PrivateNetwork {
			cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWNET
		}
		if err := cmd.Run(); err != nil {
			log.Fatal(err)
		}
		os.Exit(0)
	}
}

// hideCounterFiles gives the JVMs a folder of their own for the files that they name by PID. They would otherwise
// overwrite those of other namespaces, and delete those whose process they cannot see.
func hideCounterFiles() error {
	const folder = "/tmp/hsperfdata_root"
	return errors.Join(os.MkdirAll(folder, 0o755), syscall.Mount("tmpfs", folder, "tmpfs", 0, "mode=755"))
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
