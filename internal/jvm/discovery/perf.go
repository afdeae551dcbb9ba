package discovery

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/internal/percpu"
)

// ringPages holds about a thousand records for each CPU.
const ringPages = 32

// feed is the kernel's account of exec calls and executable mappings, from one perf ring per CPU.
// Its events count nothing and take no samples.
type feed struct {
	events percpu.Events
	// ready is an epoll set of the events, in Go's poller. A blocking call would keep the runtime's monitor
	// thread busy for milliseconds after each record.
	ready   *os.File
	epoll   int
	scratch []byte
}

func openFeed() (*feed, error) {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("epoll_create: %w", err)
	}
	_ = unix.SetNonblock(epoll, true) // Fails only for a bad descriptor.
	f := &feed{epoll: epoll, ready: os.NewFile(uintptr(epoll), "perf rings"), scratch: make([]byte, ringPages*os.Getpagesize())}
	f.events.RingPages, f.events.Attributes = ringPages, unix.PerfEventAttr{
		Type:   unix.PERF_TYPE_SOFTWARE,
		Config: unix.PERF_COUNT_SW_DUMMY,
		Bits: unix.PerfBitMmap | unix.PerfBitComm | unix.PerfBitCommExec |
			unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv | unix.PerfBitWatermark,
		Wakeup: 1, // In bytes; a count of events would apply to samples only.
	}
	if _, err := f.events.Renew(); err != nil {
		f.close()
		if errors.Is(err, fs.ErrPermission) {
			err = fmt.Errorf("%w; run as root or with CAP_PERFMON and CAP_IPC_LOCK, and allow perf_event_open in any seccomp profile", err)
		}
		return nil, fmt.Errorf("watching for new JVMs: %w", err)
	}
	return f, nil
}

// renew listens to the CPUs that have come online, and reports whether any went unheard.
func (f *feed) renew() bool {
	opened, err := f.events.Renew()
	return opened || err != nil
}

// wait returns when there may be records, after the timeout, or once interrupt has been called.
func (f *feed) wait(timeout time.Duration) {
	connection, err := f.ready.SyscallConn()
	if err != nil || f.ready.SetReadDeadline(time.Now().Add(timeout)) != nil {
		return
	}
	armed := false
	_ = connection.Read(func(uintptr) bool { // It fails on the timeout and on interrupt.
		if armed {
			return true
		}
		f.arm(unix.EPOLL_CTL_ADD)
		armed = true
		return slices.ContainsFunc(slices.Collect(f.events.All()), hasRecords)
	})
	// Records wake nothing while the caller pauses.
	_ = connection.Control(func(uintptr) { f.arm(unix.EPOLL_CTL_DEL) })
}

func (f *feed) arm(operation int) {
	for event := range f.events.All() {
		// After a failure, the periodic scan still finds new JVMs.
		_ = unix.EpollCtl(f.epoll, operation, event.FD, &unix.EpollEvent{Events: unix.EPOLLIN})
	}
}

func hasRecords(event *percpu.Event) bool {
	control := (*unix.PerfEventMmapPage)(unsafe.Pointer(&event.Ring[0]))
	return atomic.LoadUint64(&control.Data_head) != control.Data_tail
}

func (f *feed) interrupt() { _ = f.ready.Close() }

// drain empties the rings into news.
func (f *feed) drain(into *news) {
	for event := range f.events.All() {
		control := (*unix.PerfEventMmapPage)(unsafe.Pointer(&event.Ring[0]))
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
	f.events.Close()
	f.interrupt()
}
