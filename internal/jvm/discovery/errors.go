package discovery

import (
	"errors"
	"fmt"
	"io/fs"

	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/internal/model"
)

var (
	// ErrNoProcess means that the process does not exist, has exited or has called exec.
	ErrNoProcess = errors.New("no such process")
	// ErrNotJVM means that the process maps no libjvm.so, or only inherited it by fork.
	ErrNotJVM = errors.New("not a JVM: it has not loaded libjvm.so")
	// ErrUnmapped means that the process no longer maps a file.
	ErrUnmapped = errors.New("the file is no longer mapped")
	// ErrTooManyJVMs means that a Watcher is at its limit.
	ErrTooManyJVMs = fmt.Errorf("already watching %d JVMs; choose among them with include or exclude", maxWatched)
	// ErrForeignProc means that PIDs in /proc are not the PIDs that system calls take.
	ErrForeignProc = errors.New("/proc does not belong to this PID namespace; " +
		"share the host's (hostPID: true, docker run --pid=host), or mount a matching /proc (unshare --mount-proc)")
)

func isGone(err error) bool {
	return errors.Is(err, ErrNoProcess) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ESRCH)
}

// explain turns an error from /proc into one for the user. A refusal still matches fs.ErrPermission.
func explain(pid model.PID, err error) error {
	switch {
	case err == nil:
		return nil
	case isGone(err):
		err = ErrNoProcess
	case errors.Is(err, fs.ErrPermission):
		err = fmt.Errorf("%w; run as root, or with CAP_SYS_PTRACE, CAP_DAC_READ_SEARCH and CAP_CHECKPOINT_RESTORE", err)
	}
	return fmt.Errorf("process %d: %w", pid, err)
}
