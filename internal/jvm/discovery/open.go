package discovery

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/internal/model"
)

// Task flags in /proc/PID/stat.
const (
	flagForkedNoExec = 0x00000040
	flagKernelThread = 0x00200000
)

// unwatchedExecCheck is how often a Process from Open or List checks whether it has called exec.
const unwatchedExecCheck = time.Second

// Open opens one JVM. Its error matches ErrNoProcess, ErrNotJVM, ErrForeignProc or fs.ErrPermission
// where one of those is the cause.
func Open(pid model.PID) (*Process, error) {
	if err := checkProc(); err != nil {
		return nil, err
	}
	return open(pid, openOptions{execCheck: unwatchedExecCheck})
}

// List opens the JVMs that run now and pass the filter, in order of PID.
// If some cannot be opened it returns the others beside the error. The caller closes them.
func List(filter Filter) ([]*Process, error) {
	if err := checkProc(); err != nil {
		return nil, err
	}
	pids, err := filter.candidates()
	if err != nil {
		return nil, err
	}
	var found []*Process
	var errs []error
	for _, pid := range pids {
		p, err := open(pid, openOptions{filter: filter, execCheck: unwatchedExecCheck})
		switch {
		case err != nil:
			if worthReporting(pid, err, filter.names(pid)) {
				errs = append(errs, err)
			}
		case !filter.matches(p):
			errs = append(errs, p.Close())
		case len(found) == maxWatched:
			return found, errors.Join(append(errs, ErrTooManyJVMs, p.Close())...)
		default:
			found = append(found, p)
		}
	}
	return found, errors.Join(errs...)
}

// worthReporting reports whether a process that could not be opened is probably a JVM. When access is denied, the only
// evidence is the process's name or the caller's expectation.
func worthReporting(pid model.PID, err error, expected bool) bool {
	if errors.Is(err, ErrNoProcess) || errors.Is(err, ErrNotJVM) {
		return false
	}
	if expected || !errors.Is(err, fs.ErrPermission) {
		return true
	}
	stat, err := readStat(pid)
	return err == nil && stat.Comm == "java"
}

type openOptions struct {
	filter Filter
	// loadedJVM says that the process was seen to map a JVM library itself.
	loadedJVM bool
	execCheck time.Duration
}

func open(pid model.PID, options openOptions) (*Process, error) {
	p := &Process{Resource: model.Resource{PID: pid}, done: make(chan struct{}), remapped: make(chan struct{}, 1)}
	if err := p.open(options); err != nil {
		_ = p.Close() // Nothing was written.
		return nil, explain(pid, err)
	}
	return p, nil
}

// open opens the process's /proc directory first and checks it last. If it is still valid, the PID was not reused in
// between, so everything read by PID came from one process.
func (p *Process) open(options openOptions) (err error) {
	pid := p.Resource.PID
	if p.dir, err = openProcDir(pid); err != nil {
		return err
	}
	// Before the mappings: a vforked child shows its parent's until exec, which also clears the flag.
	stat, err := readStat(pid)
	if err != nil {
		return err
	}
	if stat.Flags&flagKernelThread != 0 || isBareFork(stat) && !options.loadedJVM {
		return ErrNotJVM
	}
	if err := p.withThread(func(t thread) error { return p.openThrough(t, stat, options.filter) }); err != nil {
		return err
	}
	p.pidfdID, err = unix.PidfdOpen(int(pid), unix.PIDFD_NONBLOCK)
	if errors.Is(err, unix.EINVAL) {
		return ErrNoProcess // The id of a thread.
	}
	if err != nil {
		return fmt.Errorf("pidfd_open: %w", err)
	}
	p.pidfd = os.NewFile(uintptr(p.pidfdID), "pidfd")
	if !p.running() {
		return ErrNoProcess
	}
	return p.awaitEnd(options.execCheck)
}

// isBareFork reports whether a process is a fresh fork, with only the thread that forked. A daemon that forks and then
// starts a JVM, as jsvc does, has more threads.
func isBareFork(stat procfs.ProcStat) bool {
	return stat.Flags&flagForkedNoExec != 0 && stat.NumThreads == 1
}

func (p *Process) openThrough(t thread, stat procfs.ProcStat, filter Filter) (err error) {
	if p.auxv, err = t.read("auxv", maxAuxvBytes); err != nil {
		return err
	}
	isJVM, err := t.mapsFile(libJVM)
	if err != nil {
		return err
	}
	if !isJVM {
		return ErrNotJVM
	}
	if p.memory != nil {
		p.memory.Close() // From a thread that exited meanwhile.
	}
	if p.memory, err = t.open("mem", unix.O_RDONLY); err != nil {
		return err
	}
	return p.identify(t, stat, filter)
}
