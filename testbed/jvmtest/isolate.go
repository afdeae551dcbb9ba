package jvmtest

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
)

// RunIsolated is the body of a TestMain. As root it runs the tests in PID and mount namespaces of their own,
// where they see only the processes that they start.
func RunIsolated(m *testing.M) {
	if err := runIsolated(m); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func runIsolated(m *testing.M) error {
	const variable = "JVMTAP_TEST_ISOLATED"
	if os.Getenv(variable) != "" && os.Getpid() == 1 {
		if err := syscall.Mount("proc", "/proc", "proc", 0, ""); err != nil {
			return err
		}
	} else if os.Geteuid() == 0 {
		self, err := os.Executable()
		if err != nil {
			return err
		}
		cmd := exec.Command(self, os.Args[1:]...)
		cmd.Env = append(os.Environ(), variable+"=1")
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID, Unshareflags: syscall.CLONE_NEWNS}
		return cmd.Run()
	}
	m.Run()
	return nil
}
