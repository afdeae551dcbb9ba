package unwinder

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"time"
	"unsafe"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// Period returns the time between two samples at a frequency. Its low two bits are free to tell the
// program what a timer is for.
func Period(frequency int) time.Duration { return time.Second / time.Duration(frequency) &^ 3 }

// timers are perf events on the software clock, which needs no hardware counters: one for each CPU.
type timers struct {
	mu     sync.Mutex
	events []*os.File
}

func (t *timers) start(program *ebpf.Program, purpose Purpose, frequency int) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	cpus, err := ebpf.PossibleCPU()
	if err != nil {
		return err
	}
	attributes := unix.PerfEventAttr{
		Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_CPU_CLOCK, Size: uint32(unsafe.Sizeof(unix.PerfEventAttr{})),
		Sample: uint64(Period(frequency)) | uint64(purpose), Bits: unix.PerfBitExcludeIdle,
	}
	for cpu := range cpus {
		fd, err := unix.PerfEventOpen(&attributes, -1, cpu, -1, unix.PERF_FLAG_FD_CLOEXEC)
		if errors.Is(err, unix.ENODEV) {
			continue // This CPU is offline.
		}
		if err != nil {
			return fmt.Errorf("open a perf timer on CPU %d: %w", cpu, err)
		}
		t.events = append(t.events, os.NewFile(uintptr(fd), "perf timer"))
		if err := unix.IoctlSetInt(fd, unix.PERF_EVENT_IOC_SET_BPF, program.FD()); err != nil {
			return fmt.Errorf("attach to the perf timer on CPU %d: %w", cpu, err)
		}
	}
	return nil
}

func (t *timers) stop() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	err := closeAll(t.events)
	t.events = nil
	return err
}

// closeAll closes in parallel, because the kernel makes each close of a probe wait for a grace period.
func closeAll[T interface{ Close() error }](closers []T) error {
	errs := make([]error, len(closers))
	var group sync.WaitGroup
	for i, closer := range closers {
		group.Go(func() { errs[i] = closer.Close() })
	}
	group.Wait()
	return errors.Join(errs...)
}
