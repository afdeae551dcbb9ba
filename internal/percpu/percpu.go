// Package percpu keeps a perf event open on each CPU, as CPUs come and go.
package percpu

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"os"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Event is the perf event of one CPU.
type Event struct {
	FD int
	// Ring is the control page and the pages of records, if any were asked for.
	Ring []byte
	// Link, if Prepare sets it, is closed with the event.
	Link io.Closer
}

// Events is not safe for concurrent use. Its fields are set before the first Renew.
type Events struct {
	Attributes unix.PerfEventAttr
	// RingPages is 0 or a power of two.
	RingPages int
	// Prepare, unless it is nil, is called with each new event.
	Prepare func(*Event) error

	byCPU map[int]*Event
}

// Renew opens an event on each online CPU that lacks a working one, and reports whether it found such a CPU.
func (e *Events) Renew() (opened bool, _ error) {
	if e.byCPU == nil {
		e.byCPU = map[int]*Event{}
	}
	for cpu := 0; ; cpu++ {
		if event := e.byCPU[cpu]; event != nil {
			if event.isAtWork() {
				continue
			}
			event.close()
			delete(e.byCPU, cpu)
		}
		switch err := e.open(cpu); {
		case err == nil:
			opened = true
		case errors.Is(err, unix.EINVAL) && e.byCPU[cpu] == nil && len(e.byCPU) > 0: // It is past the last CPU.
			return opened, nil
		case !errors.Is(err, unix.ENODEV): // That would be an offline CPU.
			return opened, fmt.Errorf("open a perf event on CPU %d: %w", cpu, err)
		}
	}
}

func (e *Events) open(cpu int) error {
	attributes := e.Attributes
	attributes.Size, attributes.Read_format = uint32(unsafe.Sizeof(attributes)), unix.PERF_FORMAT_TOTAL_TIME_ENABLED
	fd, err := unix.PerfEventOpen(&attributes, -1, cpu, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		return err
	}
	event := &Event{FD: fd}
	if e.RingPages > 0 {
		if event.Ring, err = unix.Mmap(fd, 0, (1+e.RingPages)*os.Getpagesize(), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED); err != nil {
			event.close()
			return fmt.Errorf("map its ring: %w", err)
		}
	}
	e.byCPU[cpu] = event
	if e.Prepare == nil {
		return nil
	}
	return e.Prepare(event)
}

// The kernel stops an event for good when its CPU goes offline, and the event's clock with it.
func (e *Event) isAtWork() bool {
	var first, second [16]byte
	_, firstErr := unix.Read(e.FD, first[:])
	_, secondErr := unix.Read(e.FD, second[:])
	return firstErr == nil && secondErr == nil && first != second
}

func (e *Event) close() {
	if e.Link != nil {
		_ = e.Link.Close() // Closing only releases a descriptor.
	}
	if e.Ring != nil {
		_ = unix.Munmap(e.Ring) // It fails only for a range that was never mapped.
	}
	_ = unix.Close(e.FD) // Nothing was written.
}

// All returns the open events.
func (e *Events) All() iter.Seq[*Event] { return maps.Values(e.byCPU) }

// Close closes the events in parallel, since each may wait for a grace period of the kernel.
func (e *Events) Close() {
	var group sync.WaitGroup
	for event := range e.All() {
		group.Go(event.close)
	}
	group.Wait()
	e.byCPU = nil
}
