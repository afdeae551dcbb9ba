// Package discovery finds the JVMs on a host, identifies them, and holds a handle on each that is safe against PID
// reuse. It reads /proc, and knows nothing of HotSpot's memory.
package discovery

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/internal/model"
)

// UID is a user id, as the collector's user namespace sees it.
type UID uint32

// Process is one JVM, from the moment it maps libjvm until it exits or calls exec. Its methods are safe for concurrent
// use. The user of a Process must call Close.
type Process struct {
	// Resource lacks the Runtime fields, which come from the JVM's memory.
	Resource model.Resource
	// Main is the class, jar, module or source file given to the launcher, or empty if unknown.
	Main string
	// User is the name of UID in the collector's user database, or else the number.
	User string
	// UID is the effective user id.
	UID    UID
	Cgroup string
	// NamespacePID is the PID that the JVM sees as its own.
	NamespacePID model.PID
	// Unread is the reason why a file that may name the service could not be read, if any.
	Unread error

	dir     procDir
	pidfd   *os.File
	pidfdID int
	memory  *os.File
	// auxv holds the addresses that exec chose. It changes when the process calls exec again.
	auxv []byte

	remapped chan struct{}
	done     chan struct{}
	endOnce  sync.Once
	waiter   sync.WaitGroup
}

// PIDFD returns a pidfd, which is valid until Close.
func (p *Process) PIDFD() int { return p.pidfdID }

// Memory returns the JVM's memory, read-only. The file is bound to one address space:
// after exit or exec, reads return io.EOF. Close closes it.
func (p *Process) Memory() *os.File { return p.memory }

// Done is closed when the process exits or calls exec, and by Close.
func (p *Process) Done() <-chan struct{} { return p.done }

// HasEnded asks the kernel whether the process has exited or called exec. If so, Done is closed.
func (p *Process) HasEnded() bool { return !p.running() }

// Remapped is signalled when the process may have mapped another executable file.
// Only a running Watcher signals it.
func (p *Process) Remapped() <-chan struct{} { return p.remapped }

// Proc returns the process's entry in /proc, or ErrNoProcess once it has ended.
// The entry is read by PID, so use it at once and do not keep it.
func (p *Process) Proc() (procfs.Proc, error) {
	proc, err := procfs.NewProc(int(p.Resource.PID))
	if !p.running() {
		err = ErrNoProcess
	}
	return proc, explain(p.Resource.PID, err)
}

// Close releases the process's descriptors. It may be called more than once.
func (p *Process) Close() error {
	var errs []error
	p.end()
	for _, file := range []*os.File{p.pidfd, p.memory, p.dir.File} {
		if file == nil {
			continue
		}
		if err := file.Close(); !errors.Is(err, os.ErrClosed) {
			errs = append(errs, err)
		}
	}
	p.waiter.Wait()
	return errors.Join(errs...)
}

func (p *Process) end() { p.endOnce.Do(func() { close(p.done) }) }

func (p *Process) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

func (p *Process) signalRemapped() {
	select {
	case p.remapped <- struct{}{}:
	default:
	}
}

// running asks the kernel whether the process still runs the program that was opened,
// and closes Done if it does not.
func (p *Process) running() bool {
	if !p.ended() && p.replaced() {
		p.end()
	}
	return !p.ended()
}

// lostMemory reports whether the address space is gone. It reads address 0, which gives an I/O error in a live address
// space and EOF in a dead one.
func (p *Process) lostMemory() bool {
	_, err := p.memory.ReadAt(make([]byte, 1), 0)
	return errors.Is(err, io.EOF)
}

func (p *Process) replaced() bool {
	if p.lostMemory() {
		return true
	}
	// A vforked child, or a read of ours, can keep the old address space alive.
	var auxv []byte
	err := p.withThread(func(thread thread) (err error) {
		auxv, err = thread.read("auxv", maxAuxvBytes)
		return err
	})
	if err != nil {
		return !p.dir.has("stat")
	}
	return len(auxv) > 0 && !bytes.Equal(auxv, p.auxv)
}

// awaitEnd closes Done when the process exits. The wait is in Go's poller and takes no thread.
// Without a Watcher to report exec, execCheck says how often to check for it; zero is never.
func (p *Process) awaitEnd(execCheck time.Duration) error {
	conn, err := p.pidfd.SyscallConn()
	if err == nil {
		err = p.pidfd.SetReadDeadline(time.Time{}) // Fails if the poller refused the pidfd.
	}
	if err != nil {
		return fmt.Errorf("waiting for exit: %w", err)
	}
	p.waiter.Go(func() {
		defer p.end()
		for {
			if execCheck > 0 {
				_ = p.pidfd.SetReadDeadline(time.Now().Add(execCheck)) // After Close, Read fails too.
			}
			if err := conn.Read(hasExited); !errors.Is(err, os.ErrDeadlineExceeded) || !p.running() {
				return
			}
		}
	})
	return nil
}

func hasExited(pidfd uintptr) bool {
	for {
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(pidfd), Events: unix.POLLIN}}, 0)
		if !errors.Is(err, unix.EINTR) {
			return ready > 0
		}
	}
}
