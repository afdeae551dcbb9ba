package unwinder

import (
	"errors"
	"fmt"
	"sync"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
	"github.com/cilium/ebpf/link"
)

// resumeTracepoint runs in a thread that has just been given a CPU. It came in Linux 6.16.
const resumeTracepoint = "sched_exit_tp"

func hasResumeTracepoint(types *btf.Cache) bool {
	kernel, err := types.Kernel()
	if err != nil {
		return false
	}
	_, err = kernel.AnyTypeByName("btf_trace_" + resumeTracepoint)
	return err == nil
}

// resumeHook attaches the scheduler hook only while some JVM needs it, since it runs for every task on the host.
type resumeHook struct {
	mu    sync.Mutex
	users int
	link  link.Link
}

func (h *resumeHook) acquire(program *ebpf.Program) (err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.users == 0 {
		h.link, err = attachOnResume(program)
	}
	if err != nil {
		return fmt.Errorf("hook the scheduler, which needs Linux 6.16 or kprobes: %w", err)
	}
	h.users++
	return nil
}

func (h *resumeHook) release() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.users--
	if h.users > 0 {
		return nil
	}
	return h.link.Close()
}

func attachOnResume(program *ebpf.Program) (link.Link, error) {
	if program.Type() != ebpf.Kprobe {
		return link.AttachRawTracepoint(link.RawTracepointOptions{Name: resumeTracepoint, Program: program})
	}
	// The function's entry still holds the run queue's lock, under which the program could not allocate memory. The
	// compiler may have given it another name.
	var errs []error
	for _, symbol := range []string{"finish_task_switch", "finish_task_switch.isra.0"} {
		attached, err := link.Kretprobe(symbol, program, nil)
		if err == nil {
			return attached, nil
		}
		errs = append(errs, err)
	}
	return nil, errors.Join(errs...)
}
