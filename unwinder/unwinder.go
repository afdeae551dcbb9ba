// Package unwinder loads the BPF programs that walk HotSpot stacks and handle uprobes, and returns what
// they record: addresses and cookies, without names.
//
// It needs x86_64 Linux with BTF and the BPF features of 6.1, and CAP_BPF and CAP_PERFMON. Uprobes need CAP_SYS_ADMIN
// as well on kernels without uprobe_multi.
//
// When a walk fails, the frames that were found by simulating instructions are discarded, unless the cause is memory
// that is paged out.
package unwinder

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"

	"github.com/jvmtap/jvmtap/unwinder/capture"
	"github.com/jvmtap/jvmtap/unwinder/internal/loadfail"
)

// Options say which programs to load and start.
type Options struct {
	// MaxDepth is the number of frames after which a stack is truncated.
	MaxDepth int
	// CPUFrequency and WallFrequency are in Hz. Zero turns that sampling off. Both sample threads on a CPU alone.
	CPUFrequency, WallFrequency int
	// Interval is the approximate time between two calls of Collect. The map of counts is sized for it.
	Interval time.Duration
	// Probes allows Target.Attach, and Dumps allows Target.Dump and Target.PlaceUnmounted.
	Probes, Dumps bool
	// Unmounted allows Target.NewUnmountedSampler.
	Unmounted bool
	// Faults adds a Record for each page that a walk could not read.
	Faults bool
	// Times sends a Record for each CPU sample, with its Time, in place of a Count.
	Times bool
	// Spans reads the application's current span in Targets that have been told where it is.
	Spans bool
	// Endpoints does the same for the name of its request, and allows Target.EndpointName.
	Endpoints bool
	// Blocks allows the sites of a Ledger. It needs Probes.
	Blocks bool
	// Waits allows Target.NewWaitSampler.
	Waits bool
	// Watchpoints allows Target.NewWatchSite. It needs Probes.
	Watchpoints bool
	// Exits allows Target.Exit.
	Exits bool
	// Capture is for this module's tests, as is replay.
	Capture *capture.Options
	replay  bool
}

// Unwinder owns the BPF programs and maps. It is safe for concurrent use.
type Unwinder struct {
	probeHits *ebpf.Memory
	bpf       *objects
	capturer  *capturer
	ring      *ring
	timers    timers
	iterator  *link.Iter
	unmounted *unmountedWalker
	exits     link.Link
	resumes   resumeHook
	multi     bool
	tables    tableSlots
	lastID    atomic.Uint32

	// passes has an element for each WaitSampler.Pass that is running.
	passes chan struct{}
	// memo is held while a program walks unmounted threads, since those share a cache.
	memo       sync.Mutex
	dumping    sync.Mutex
	collecting sync.Mutex
	generation atomic.Uint32
}

// Load loads the programs and starts the timers. Nothing is sampled until a JVM is watched.
func Load(options Options) (*Unwinder, error) {
	u := &Unwinder{passes: make(chan struct{}, maxPasses)}
	if err := u.load(options); err != nil {
		return nil, errors.Join(loadfail.Explain(err), u.Close())
	}
	return u, nil
}

func (u *Unwinder) load(options Options) error {
	u.multi = options.Probes && haveUprobeMulti()
	blueprint, err := newBlueprint(options, u.multi)
	if err != nil {
		return err
	}
	if u.bpf, err = blueprint.load(); err != nil {
		return err
	}
	if u.ring, err = openRing(u.bpf.Records); err != nil {
		return err
	}
	if u.probeHits, err = u.bpf.ProbeHits.Memory(); err != nil {
		return err
	}
	if options.Capture != nil {
		if u.capturer, err = startCapturer(u.bpf.Captures, options.Capture); err != nil {
			return err
		}
	}
	if u.bpf.OnDump != nil {
		if u.iterator, err = link.AttachIter(link.IterOptions{Program: u.bpf.OnDump}); err != nil {
			return err
		}
	}
	if u.bpf.OnUnmounted != nil {
		if u.unmounted, err = newUnmountedWalker(u.bpf); err != nil {
			return err
		}
	}
	if u.bpf.OnExit != nil {
		if u.exits, err = link.AttachRawTracepoint(link.RawTracepointOptions{Name: "sched_process_exit", Program: u.bpf.OnExit}); err != nil {
			return err
		}
	}
	for purpose, frequency := range map[Purpose]int{CPU: options.CPUFrequency, Wall: options.WallFrequency} {
		if frequency > 0 {
			if err := u.timers.start(u.bpf.OnTimer, purpose, frequency); err != nil {
				return err
			}
		}
	}
	return nil
}

// Effort counts the dearer things that the programs do.
type Effort struct {
	// RemoteWalks counts the stack walks of sleeping threads. A thread is not walked again until it has run.
	RemoteWalks int64
	// MeasuredSwitches counts the context switches of JVMs' threads that could not take the short way through the scheduler's hook.
	MeasuredSwitches int64
	// Wakeups counts the returns from Wait.
	Wakeups int64
}

// Effort returns the counts so far.
func (u *Unwinder) Effort() (effort Effort, err error) {
	err = errors.Join(u.bpf.RemoteWalks.Get(&effort.RemoteWalks), u.bpf.MeasuredSwitches.Get(&effort.MeasuredSwitches))
	effort.Wakeups = u.ring.wakeups.Load()
	return effort, err
}

func (u *Unwinder) iterate() error { return runPass(u.iterator) }

// runPass runs an iterator's program for each task.
func runPass(iterator *link.Iter) error {
	pass, err := iterator.Open()
	if err != nil {
		return fmt.Errorf("open the task iterator: %w", err)
	}
	_, err = io.Copy(io.Discard, pass)
	return errors.Join(err, pass.Close())
}

// Drops returns how many samples and events the BPF programs have dropped so far, by the limit that caused it.
func (u *Unwinder) Drops() (map[string]int64, error) {
	var drops [bpfDropDROP_KINDS]int64
	err := u.bpf.Drops.Get(&drops)
	return map[string]int64{
		"ring_full": drops[bpfDropDROP_RING_FULL], "counts_full": drops[bpfDropDROP_COUNTS_FULL],
		"no_scratch": drops[bpfDropDROP_NO_SCRATCH], "pending_full": drops[bpfDropDROP_PENDING_FULL],
		"held_requests_full": drops[bpfDropDROP_HELD_REQUESTS_FULL], "blocks_full": drops[bpfDropDROP_BLOCKS_FULL],
		"exact_waits_full": drops[bpfDropDROP_EXACT_WAITS_FULL],
	}, err
}

// Stop stops the timers, so that a last Collect and Drain miss nothing.
func (u *Unwinder) Stop() error {
	u.timers.stop()
	return nil
}

// Close frees everything except Probes, which the caller must close first.
func (u *Unwinder) Close() error {
	err := u.Stop()
	if u.iterator != nil {
		err = errors.Join(err, u.iterator.Close())
	}
	if u.unmounted != nil {
		err = errors.Join(err, u.unmounted.close())
	}
	if u.exits != nil {
		err = errors.Join(err, u.exits.Close())
	}
	if u.ring != nil {
		err = errors.Join(err, u.ring.close())
	}
	if u.capturer != nil {
		err = errors.Join(err, u.capturer.close())
	}
	if u.bpf != nil {
		err = errors.Join(err, u.bpf.close())
	}
	return err
}
