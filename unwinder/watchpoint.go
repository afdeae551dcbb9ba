package unwinder

import (
	"errors"
	"fmt"
	"time"
	"unsafe"

	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/hotspot/remote"
)

// MaxWatchpoints is the number of debug registers that a thread has.
const MaxWatchpoints = 4

// These index the Arguments of a watchpoint's Event. The first three are the values of the paths given to WatchSite.
const (
	WatchRetired = iota
	WatchTLABStart
	WatchTLABTop
	// WatchAddress is the word that was written.
	WatchAddress
	// WatchSize is that of the TLAB's newest object. It is 0 if no register pointed to that object, or its header was
	// not written yet. Otherwise the record's first frame is its class.
	WatchSize
)

// WatchSite tells the kernel what to read when a watchpoint fires. Its events have the Java stack.
type WatchSite struct {
	unwinder *Unwinder
	id       SiteID
}

// NewWatchSite describes watchpoints on the Java heap. The paths lead from the current thread to its count of retired
// bytes, and to the start and top of its TLAB. It needs Options.Watchpoints.
func (t *Target) NewWatchSite(retired, start, top Path) (*WatchSite, error) {
	s := &WatchSite{unwinder: t.unwinder, id: SiteID(t.unwinder.lastID.Add(1))}
	site := Site{Arguments: []Path{retired, start, top}}
	return s, t.unwinder.bpf.Sites.Put(s.id, site.encode(t.ID(), s.id))
}

// ID is the Site of the watchpoints' events.
func (s *WatchSite) ID() SiteID { return s.id }

// Close frees the site. Watchpoints that are still open then send nothing.
func (s *WatchSite) Close() error { return s.unwinder.bpf.Sites.Delete(s.id) }

// Watchpoint is a hardware breakpoint that fires once, when one thread writes to one word. It changes nothing in the
// thread's memory, and the kernel removes it if the caller dies.
type Watchpoint struct {
	attributes unix.PerfEventAttr
	fd         int
	link       link.Link
}

// Open takes one of a thread's debug registers, and watches nothing yet. tid is in the caller's PID namespace.
func (s *WatchSite) Open(tid int) (*Watchpoint, error) {
	const write, unmapped = 2, remote.WordSize // HW_BREAKPOINT_W, and an address in the page of null
	w := &Watchpoint{attributes: unix.PerfEventAttr{
		Type: unix.PERF_TYPE_BREAKPOINT, Size: uint32(unsafe.Sizeof(unix.PerfEventAttr{})), Sample: 1,
		Bits: unix.PerfBitDisabled | unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv, Bp_type: write, Ext1: unmapped, Ext2: remote.WordSize,
	}}
	var err error
	w.fd, err = unix.PerfEventOpen(&w.attributes, tid, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("open a hardware watchpoint: %w", err)
	}
	w.link, err = runOnEvent(s.unwinder.bpf.OnTimer, w.fd, cookieOf(Alloc, int64(s.id)<<purposeBits))
	if err == nil {
		// The kernel then disables it at its first hit, however long we take to close it.
		err = unix.IoctlSetInt(w.fd, unix.PERF_EVENT_IOC_REFRESH, 1)
	}
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// Watch points the watchpoint at an aligned word. That takes a few microseconds.
func (w *Watchpoint) Watch(word remote.Address) error {
	w.attributes.Ext1, w.attributes.Bits = uint64(word), w.attributes.Bits&^unix.PerfBitDisabled
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(w.fd), unix.PERF_EVENT_IOC_MODIFY_ATTRIBUTES, uintptr(unsafe.Pointer(&w.attributes)))
	if errno != 0 {
		return fmt.Errorf("move a hardware watchpoint: %w", errno)
	}
	return nil
}

// Close frees the debug register.
func (w *Watchpoint) Close() error {
	var err error
	if w.link != nil {
		err = w.link.Close()
	}
	return errors.Join(err, unix.Close(w.fd))
}

// ShortestLoopNotice is the default for SetLoopNoticePeriod.
const ShortestLoopNotice = 25 * time.Millisecond

// SetLoopNoticePeriod sets the least time between two events of a site that has found a thread allocating in a loop. It
// calls Update if that is a change.
func (t *Target) SetLoopNoticePeriod(period time.Duration) error {
	if t.config.LoopNoticePeriod == uint64(period) {
		return nil
	}
	t.config.LoopNoticePeriod = uint64(period)
	return t.Update()
}
