package discovery

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"slices"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/internal/percpu"
)

const (
	// ringPages holds about a thousand records for each CPU.
	ringPages = 32
	// doorbellPages has room for the largest record.
	doorbellPages = 2
)

// feed receives the kernel's records of exec calls and executable mappings, from a perf ring on each CPU. Its perf
// events count nothing and take no samples.
//
// The kernel also writes a record for each thread that starts or ends, which no attribute turns off. If a record wakes
// the reader, its writer pays for an interrupt, and that adds a third to the cost of a thread. So the rings that are read
// wake it only when they are half full. A second set, the doorbells, wakes it at once, and takes records only during wait.
type feed struct {
	rings, doorbells percpu.Events
	// ready is an epoll set of all the events, in Go's poller. A blocking call would keep the runtime's monitor
	// thread busy for milliseconds after each record.
	ready   *os.File
	scratch []byte
}

func openFeed() (*feed, error) {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("epoll_create: %w", err)
	}
	_ = unix.SetNonblock(epoll, true) // Fails only for a bad descriptor.
	ringBytes := ringPages * os.Getpagesize()
	f := &feed{ready: os.NewFile(uintptr(epoll), "perf rings"), scratch: make([]byte, ringBytes)}
	f.rings, f.doorbells = f.newEvents(ringPages, ringBytes/2), f.newEvents(doorbellPages, 1)
	if _, err := f.openEvents(); err != nil {
		f.close()
		if errors.Is(err, fs.ErrPermission) {
			err = fmt.Errorf("%w; run as root or with CAP_PERFMON and CAP_IPC_LOCK, and allow perf_event_open in any seccomp profile", err)
		}
		return nil, fmt.Errorf("watching for new JVMs: %w", err)
	}
	return f, nil
}

// newEvents describes rings that wake the reader each time that they have taken wakeupBytes.
func (f *feed) newEvents(pages, wakeupBytes int) percpu.Events {
	return percpu.Events{
		RingPages: pages,
		Attributes: unix.PerfEventAttr{
			Type:   unix.PERF_TYPE_SOFTWARE,
			Config: unix.PERF_COUNT_SW_DUMMY,
			Bits: unix.PerfBitMmap | unix.PerfBitComm | unix.PerfBitCommExec |
				unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv | unix.PerfBitWatermark,
			Wakeup: uint32(wakeupBytes),
		},
		Prepare: f.addToEpoll,
	}
}

func (f *feed) addToEpoll(event *percpu.Event) error {
	connection, err := f.ready.SyscallConn()
	if err != nil {
		return err
	}
	controlErr := connection.Control(func(epoll uintptr) {
		err = unix.EpollCtl(int(epoll), unix.EPOLL_CTL_ADD, event.FD, &unix.EpollEvent{Events: unix.EPOLLIN})
	})
	return errors.Join(controlErr, err)
}

// openEvents opens the events that CPUs lack. The kernel writes to the newest event first, so a record is in its ring
// before it reaches the doorbell.
func (f *feed) openEvents() (opened bool, err error) {
	if _, err := f.doorbells.Renew(); err != nil {
		return false, err
	}
	return f.rings.Renew()
}

// renew listens to the CPUs that have come online, and reports whether records of any may have been missed.
func (f *feed) renew() bool {
	opened, err := f.openEvents()
	return opened || err != nil
}

// wait returns when there may be records, after the timeout, or once interrupt has been called.
func (f *feed) wait(timeout time.Duration) {
	if f.holds(1) {
		return
	}
	f.pauseDoorbells(false)
	_ = f.block(time.Now().Add(timeout), 1) // It fails on the timeout and on interrupt.
	f.pauseDoorbells(true)
}

// gather lets records collect for a time, or until they prove to be a storm of threads. It drains a ring only if that
// is about to overflow. It reports false once interrupt has been called.
func (f *feed) gather(duration time.Duration, into *news) bool {
	for deadline := time.Now().Add(duration); !into.isThreadStorm(); f.drain(into) {
		if err := f.block(deadline, len(f.scratch)/2); err != nil {
			return errors.Is(err, os.ErrDeadlineExceeded)
		}
	}
	return true
}

// suspend has the kernel write no records for a time. It reports false once interrupt has been called.
func (f *feed) suspend(duration time.Duration) bool {
	f.control(unix.PERF_EVENT_IOC_DISABLE)
	defer f.control(unix.PERF_EVENT_IOC_ENABLE)
	var err error
	for deadline := time.Now().Add(duration); err == nil; {
		err = f.block(deadline, math.MaxInt)
	}
	return errors.Is(err, os.ErrDeadlineExceeded)
}

func (f *feed) control(request uint) {
	for _, events := range []*percpu.Events{&f.rings, &f.doorbells} {
		for event := range events.All() {
			_ = unix.IoctlSetInt(event.FD, request, 0) // An event that stays disabled is replaced by renew.
		}
	}
}

// block returns nil at the next wakeup, or at once if a ring holds the given number of bytes.
func (f *feed) block(deadline time.Time, bytes int) error {
	connection, err := f.ready.SyscallConn()
	if err := errors.Join(err, f.ready.SetReadDeadline(deadline)); err != nil {
		return err
	}
	woken := false
	return connection.Read(func(uintptr) bool {
		done := woken || f.holds(bytes)
		woken = true
		return done
	})
}

// holds reports whether any ring has at least the given number of unread bytes.
func (f *feed) holds(bytes int) bool {
	return slices.ContainsFunc(slices.Collect(f.rings.All()), func(event *percpu.Event) bool {
		control := controlPage(event)
		return atomic.LoadUint64(&control.Data_head)-control.Data_tail >= uint64(bytes)
	})
}

// pauseDoorbells also empties them. Unlike disabling an event, pausing its output interrupts no CPU.
func (f *feed) pauseDoorbells(paused bool) {
	argument := 0
	if paused {
		argument = 1
	}
	for event := range f.doorbells.All() {
		control := controlPage(event)
		atomic.StoreUint64(&control.Data_tail, atomic.LoadUint64(&control.Data_head))
		_ = unix.IoctlSetInt(event.FD, unix.PERF_EVENT_IOC_PAUSE_OUTPUT, argument) // It fails only without a ring.
	}
}

func controlPage(event *percpu.Event) *unix.PerfEventMmapPage {
	return (*unix.PerfEventMmapPage)(unsafe.Pointer(&event.Ring[0]))
}

func (f *feed) interrupt() { _ = f.ready.Close() }

// drain empties the rings into news.
func (f *feed) drain(into *news) {
	for event := range f.rings.All() {
		control := controlPage(event)
		data := event.Ring[os.Getpagesize():]
		head, tail := atomic.LoadUint64(&control.Data_head), control.Data_tail
		if head == tail {
			continue
		}
		records := f.scratch[:head-tail]
		beforeWrap := copy(records, data[tail%uint64(len(data)):])
		copy(records[beforeWrap:], data)
		atomic.StoreUint64(&control.Data_tail, head)
		into.add(records)
		// The kernel reports a loss only with the next record that fits, which may be long in coming.
		into.lost = into.lost || len(records) > len(data)-maxRecordBytes
	}
}

func (f *feed) close() {
	f.rings.Close()
	f.doorbells.Close()
	f.interrupt()
}
