package dump

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/marker"
	"github.com/jvmtap/jvmtap/unwinder"
)

// Options say how much of each stack to take.
type Options struct {
	MaxDepth int
	// NativeFrames adds the frames of native code and stubs, and so the stacks of the JVM's own threads.
	NativeFrames bool
	// Virtual adds the unmounted virtual threads.
	Virtual bool
	// StartPatience is how long to wait for a JVM that is still starting.
	StartPatience time.Duration
	DebugDirs     []string
}

// Take dumps a JVM's threads. It loads the BPF programs for itself.
func Take(ctx context.Context, process *discovery.Process, options Options) (dump *Dump, err error) {
	// The verifier takes longer than all else, so the JVM's layout is read meanwhile.
	load := sync.OnceValues(func() (*unwinder.Unwinder, error) {
		return unwinder.Load(unwinder.Options{MaxDepth: options.MaxDepth, Dumps: true, Spans: true})
	})
	go load() //nolint:errcheck // The call below gets the same result.
	host := observed.NewHost(observed.HostOptions{MaxDepth: options.MaxDepth, DebugDirs: options.DebugDirs})
	starting, cancel := context.WithTimeout(ctx, options.StartPatience)
	defer cancel()
	jvm, openErr := observed.Open(starting, host, process)
	u, err := load()
	if err == nil {
		defer func() { err = errors.Join(err, u.Close()) }()
	}
	if openErr != nil {
		return nil, openErr
	}
	defer func() { err = errors.Join(err, jvm.Close()) }()
	if err != nil {
		return nil, err
	}
	host.UseUnwinder(u)
	if dump, err = take(ctx, jvm, options); err != nil {
		return nil, jvm.Explain(err)
	}
	return dump, nil
}

func take(ctx context.Context, jvm *observed.JVM, options Options) (*Dump, error) {
	if err := jvm.Watch(); err != nil {
		return nil, err
	}
	if err := jvm.Target.Update(); err != nil {
		return nil, err
	}
	_ = jvm.FindTracer() // Most JVMs have none.
	// Building unwind tables takes a while, and few dumps need them: a Java stack starts at its thread's anchor,
	// except during a leaf call into native code, such as System.nanoTime.
	code, err := jvm.VM.Code.NewResolver()
	if err != nil {
		return nil, err
	}
	c := capturer{looker: newLooker(jvm), options: options, code: code}
	var dump *Dump
	if !options.NativeFrames {
		if dump, err = c.capture(ctx); err != nil {
			return nil, err
		}
	}
	if dump == nil || slices.ContainsFunc(dump.Threads, lostInNativeCode) {
		if err := jvm.Refresh(true); err != nil {
			return nil, err
		}
		if dump, err = c.capture(ctx); err != nil {
			return nil, err
		}
	}
	return dump, c.keepWhatLasts(ctx, dump)
}

func lostInNativeCode(t *Thread) bool { return t.Stack.Failure() == marker.UnknownLibrary }

// keepWhatLasts drops the hangs that later looks do not find. Every safepoint is on its way for some microseconds,
// and carriers are pinned for as long in a healthy program.
func (c *capturer) keepWhatLasts(ctx context.Context, dump *Dump) error {
	const pause = 50 * time.Millisecond
	dump.Deadlocks = c.confirm(dump.Deadlocks)
	if len(dump.PinnedCarriers) == 0 && dump.Safepoint != vmstructs.SafepointSynchronizing {
		return nil
	}
	safepoint := c.safepoint
	time.Sleep(pause)
	c.options.Virtual = false
	later, err := c.capture(ctx)
	if err != nil {
		return err
	}
	if !slices.EqualFunc(dump.PinnedCarriers, later.PinnedCarriers, func(a, b *Thread) bool {
		// A carrier that waits for a monitor wakes now and then, but one that has done work was not stuck.
		return a.Address == b.Address && a.VirtualID == b.VirtualID && slices.Equal(a.Stack, b.Stack) && b.CPU-a.CPU < time.Millisecond
	}) {
		dump.PinnedCarriers = nil
	}
	dump.Stragglers = slices.DeleteFunc(dump.Stragglers, func(t *Thread) bool {
		return c.safepoint != safepoint || !slices.ContainsFunc(later.Stragglers, func(other *Thread) bool { return other.ID == t.ID })
	})
	return nil
}
