// Package dumper takes thread dumps of a running JVM without a safepoint, and detects hangs without taking one.
package dumper

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/hotspot/tracer"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/jvm/threaddump"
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

// Take dumps a JVM's threads. It loads its own copy of the BPF programs, and returns soon after ctx ends.
func Take(ctx context.Context, process *discovery.Process, options Options) (dump *threaddump.Dump, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// The BPF verifier takes longer than everything else, so the JVM's layout is read meanwhile.
	awaitLoad := startLoading(func() (*unwinder.Unwinder, error) {
		return unwinder.Load(unwinder.Options{MaxDepth: options.MaxDepth, Dumps: true, Spans: true})
	})
	host := observed.NewHost(observed.HostOptions{MaxDepth: options.MaxDepth, DebugDirs: options.DebugDirs})
	starting, cancel := context.WithTimeout(ctx, options.StartPatience)
	defer cancel()
	jvm, openErr := observed.Open(starting, host, process)
	u, err := awaitLoad(ctx)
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
	err = observed.Guard(func() (err error) {
		dump, err = take(ctx, jvm, options)
		return err
	})
	if err != nil {
		return nil, jvm.Explain(err)
	}
	return dump, nil
}

// startLoading calls load on a new goroutine, and returns a function that waits for the result. The verifier cannot be
// interrupted, so if the wait's context ends first, that goroutine closes the result when it comes.
func startLoading[T io.Closer](load func() (T, error)) (await func(context.Context) (T, error)) {
	var loaded T
	var err error
	handOver, abandoned := make(chan struct{}), make(chan struct{})
	go func() {
		loaded, err = load()
		select {
		case handOver <- struct{}{}:
		case <-abandoned:
			if err == nil {
				_ = loaded.Close() // Nobody is left to tell.
			}
		}
	}()
	return func(ctx context.Context) (none T, _ error) {
		select {
		case <-handOver:
			return loaded, err
		case <-ctx.Done():
			close(abandoned)
			return none, ctx.Err()
		}
	}
}

func take(ctx context.Context, jvm *observed.JVM, options Options) (*threaddump.Dump, error) {
	if err := jvm.Watch(); err != nil {
		return nil, err
	}
	if err := jvm.Target.Update(); err != nil {
		return nil, err
	}
	_ = jvm.FindTracer(tracer.Wanted{Spans: true}) // Most JVMs have no tracer.
	// The first capture runs without native unwind tables, which take a while to build. Few dumps need them: a Java
	// stack starts at its thread's JavaFrameAnchor, except during a leaf call into native code, such as System.nanoTime.
	code, err := jvm.VM.Code.NewResolver()
	if err != nil {
		return nil, err
	}
	c := capturer{Detector: NewDetector(jvm), options: options, code: code}
	var dump *threaddump.Dump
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
	return dump, c.confirmHangs(ctx, dump)
}

func lostInNativeCode(t *threaddump.Thread) bool { return t.Stack.Failure() == marker.UnknownLibrary }

// confirmHangs removes the hangs that later checks do not find again. Even in a healthy program, each safepoint takes
// some microseconds to reach, and all carriers can be pinned for as long.
func (c *capturer) confirmHangs(ctx context.Context, dump *threaddump.Dump) error {
	const pause = 50 * time.Millisecond
	dump.Deadlocks = c.Confirm(ctx, dump.Deadlocks)
	if len(dump.PinnedCarriers) == 0 && dump.Safepoint != vmstructs.SafepointSynchronizing {
		return ctx.Err()
	}
	safepoint := c.safepoint
	if err := sleep(ctx, pause); err != nil {
		return err
	}
	c.options.Virtual = false
	later, err := c.capture(ctx)
	if err != nil {
		return err
	}
	if !slices.EqualFunc(dump.PinnedCarriers, later.PinnedCarriers, func(a, b *threaddump.Thread) bool {
		// A carrier that waits for a monitor wakes now and then, but one that has used a millisecond of CPU was not
		// stuck.
		return a.Address == b.Address && a.VirtualID == b.VirtualID && slices.Equal(a.Stack, b.Stack) && b.CPU-a.CPU < time.Millisecond
	}) {
		dump.PinnedCarriers = nil
	}
	dump.Stragglers = slices.DeleteFunc(dump.Stragglers, func(t *threaddump.Thread) bool {
		return c.safepoint != safepoint || !slices.ContainsFunc(later.Stragglers, func(other *threaddump.Thread) bool { return other.ID == t.ID })
	})
	return nil
}

// sleep waits for a time. If ctx ends first, it returns ctx's error.
func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
	return ctx.Err()
}
