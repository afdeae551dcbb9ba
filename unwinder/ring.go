package unwinder

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/ringbuf"
	"golang.org/x/sys/unix"
)

// drainDelay is DRAIN_DELAY in report.h: how soon after an urgent record the kernel expects another Drain.
const drainDelay = 100 * time.Millisecond

type ring struct {
	// wake is the ring's descriptor in Go's poller. The reader's own wait would block a thread in a
	// system call, which keeps the runtime's monitor thread busy.
	wake    *os.File
	wakeups atomic.Int64

	mu         sync.Mutex
	reader     *ringbuf.Reader
	lastUrgent time.Time
	boot       time.Time
}

func openRing(records *ebpf.Map) (*ring, error) {
	reader, err := ringbuf.NewReader(records)
	if err != nil {
		return nil, err
	}
	fd, err := unix.FcntlInt(uintptr(records.FD()), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, errors.Join(err, reader.Close())
	}
	_ = unix.SetNonblock(fd, true) // A failure shows in Wait.
	reader.SetDeadline(time.Unix(1, 0))
	return &ring{wake: os.NewFile(uintptr(fd), "ring buffer"), reader: reader}, nil
}

func (r *ring) close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	_ = r.wake.Close() // EndWaiting may have closed it.
	return r.reader.Close()
}

// Wait blocks until it is time to Drain: at once for a record with a new method or thread, and within 100 ms for an
// event that is neither Quiet nor Deferred. Other records do not wake it, and are read by the next Drain. It returns false after EndWaiting.
func (u *Unwinder) Wait() bool {
	r := u.ring
	r.mu.Lock()
	deadline := r.lastUrgent.Add(drainDelay)
	r.mu.Unlock()
	if time.Now().After(deadline) {
		deadline = time.Time{}
	}
	connection, err := r.wake.SyscallConn()
	if err != nil || r.wake.SetReadDeadline(deadline) != nil {
		return false
	}
	woken := false
	err = connection.Read(func(uintptr) bool {
		ready := woken || r.reader.AvailableBytes() > 0
		woken = true
		return ready
	})
	r.wakeups.Add(1)
	return err == nil || errors.Is(err, os.ErrDeadlineExceeded)
}

// EndWaiting makes Wait return false, now and from here on.
func (u *Unwinder) EndWaiting() { _ = u.ring.wake.Close() }

// bootTime returns the wall-clock time at which the monotonic clock was 0. Preemption between reading the two clocks
// makes the result too early, so it takes the latest of three tries.
func bootTime() (latest time.Time) {
	for range 3 {
		if boot := time.Now().Round(0).Add(-monotonic()); boot.After(latest) {
			latest = boot
		}
	}
	return latest
}

// Drain delivers the pending records, in order. Concurrent calls are serialised.
func (u *Unwinder) Drain(handle func(Record)) error {
	r := u.ring
	r.mu.Lock()
	defer r.mu.Unlock()
	// Converting all records with the same boot time keeps them in order. It changes only if the wall clock is set.
	if boot := bootTime(); boot.Sub(r.boot).Abs() > 5*time.Millisecond {
		r.boot = boot
	}
	for budget := r.reader.BufferSize(); budget > 0 && r.reader.AvailableBytes() > 0; {
		record, err := r.reader.Read()
		if errors.Is(err, os.ErrDeadlineExceeded) {
			continue
		}
		if err != nil {
			return err
		}
		budget -= len(record.RawSample)
		if bpfRecordType(record.RawSample[0]) == bpfRecordTypeRECORD_NUDGE {
			continue
		}
		parsed := parseRecord(record.RawSample, r.boot)
		if parsed.isUrgent() {
			r.lastUrgent = time.Now()
		}
		handle(parsed)
	}
	return nil
}

// isUrgent reports whether the kernel expects another Drain within drainDelay of this record.
func (r *Record) isUrgent() bool {
	if r.Event != nil {
		return !r.Event.quiet
	}
	return r.Key.VirtualID != 0 && r.Time.IsZero() && r.Wait == nil
}
