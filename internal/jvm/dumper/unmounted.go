package dumper

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/jvmtap/jvmtap/hotspot/vthread"
	"github.com/jvmtap/jvmtap/internal/jvm/naming"
	"github.com/jvmtap/jvmtap/internal/jvm/threaddump"
	"github.com/jvmtap/jvmtap/internal/marker"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

// walkAll reads the stack of every listed virtual thread. Any that is found on a carrier a moment later is dropped then.
func (c *capturer) walkAll(ctx context.Context, v *virtuals) error {
	if errors.Is(v.Gap, vthread.ErrTooManyThreads) {
		return v.Gap
	}
	locks, err := c.jvm.VM.NewLocks(nil)
	if err != nil {
		return err
	}
	threads := make([]*threaddump.Thread, 0, len(v.Threads))
	for listed := range v.unmounted() {
		threads = append(threads, v.thread(listed))
	}
	return c.walkUnmounted(ctx, v, threads, heldReader{locks: locks, code: c.code})
}

// addUnmounted adds the unmounted virtual threads to a dump. Without Options.Virtual, only those in a deadlock get their
// stacks.
func (c *capturer) addUnmounted(ctx context.Context, dump *threaddump.Dump, v *virtuals, held heldReader) {
	defer func() { noteReentries(dump.Involved) }()
	dump.Involved = slices.DeleteFunc(dump.Involved, func(t *threaddump.Thread) bool { return t.Listed.Phase == vthread.Idle })
	for range v.unmounted() {
		dump.Unmounted++
	}
	dump.VirtualGap = v.Gap
	if c.options.Virtual {
		dump.Virtual = dump.Involved
		return
	}
	v.name(dump.Involved)
	stuck := slices.DeleteFunc(slices.Concat(dump.Deadlocks...), func(t *threaddump.Thread) bool { return !t.Unmounted() })
	dump.VirtualGap = cmp.Or(c.walkUnmounted(ctx, v, stuck, held), v.Gap)
}

// noteReentries marks the unmounted threads that are re-entering their monitor after Object.wait. Only their frames show
// that.
func noteReentries(threads []*threaddump.Thread) {
	isWait := func(line model.Line) bool { return line.Function.Name == "java.lang.Object.wait0" }
	for _, t := range threads {
		if t.Wait != nil && t.Wait.Kind == threaddump.Entering && slices.ContainsFunc(t.Stack, func(l *model.Location) bool { return slices.ContainsFunc(l.Lines, isWait) }) {
			t.Wait.Kind = threaddump.Reentering
		}
	}
}

// walkUnmounted reads the names, stacks and monitors of unmounted threads. A thread that has changed since it was listed
// is read and walked again, so that its state and its stack belong together.
func (c *capturer) walkUnmounted(ctx context.Context, v *virtuals, threads []*threaddump.Thread, held heldReader) error {
	const rounds, batch = 4, 1 << 14
	// Most threads have one of a few stacks.
	stacks, budget := map[naming.StackHash]model.Stack{}, maxFrames
	name := func(frames []unwinder.Frame) model.Stack {
		key := naming.HashOf(frames)
		stack, ok := stacks[key]
		if !ok {
			budget -= len(frames)
			if budget < 0 {
				return model.Stack{tooLarge}
			}
			stack = c.jvm.Names.Stack(frames)
			stacks[key] = stack
		}
		return stack
	}
	for round := 0; round < rounds && len(threads) > 0; round++ {
		// In address order, adjacent threads come from one read.
		threads = slices.SortedFunc(slices.Values(threads), func(a, b *threaddump.Thread) int { return cmp.Compare(a.Listed.Object, b.Listed.Object) })
		v.name(threads)
		asked, listed := make([]unwinder.UnmountedThread, len(threads)), make([]vthread.Thread, len(threads))
		for i, t := range threads {
			asked[i], listed[i] = unwinder.UnmountedThread{Object: t.Listed.Object, ID: t.VirtualID}, *t.Listed
		}
		for first := 0; first < len(asked); first += batch {
			err := c.jvm.Target.PlaceUnmounted(asked[first:min(first+batch, len(asked))], func(i int, frames []unwinder.Frame, places []unwinder.Place) {
				t := threads[first+i]
				t.Stack = name(frames)
				t.Held = held.read(t, &unwinder.DumpedThread{Record: unwinder.Record{Frames: frames}, Places: places})
			})
			if err := cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
		}
		c.update(listed)
		var again []*threaddump.Thread
		for i, t := range threads {
			lost := t.Stack.Failure() == marker.FrozenFrames || len(t.Stack) == 0 && listed[i].Phase != vthread.Queued
			if listed[i] == *t.Listed && !lost {
				continue
			}
			name, wait := t.Name, t.Wait
			*t.Listed = listed[i]
			*t = unmountedThread(t.Listed)
			t.Name, t.Wait, t.Stack = name, wait, (model.Stack{noAnswer})
			if listed[i].Phase != vthread.Idle {
				again = append(again, t)
			}
		}
		threads = again
	}
	return nil
}
