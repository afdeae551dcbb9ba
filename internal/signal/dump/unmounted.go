package dump

import (
	"cmp"
	"errors"
	"slices"

	"github.com/jvmtap/jvmtap/hotspot/vthread"
	"github.com/jvmtap/jvmtap/internal/jvm/naming"
	"github.com/jvmtap/jvmtap/internal/marker"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

// walkAll reads every listed thread. Those that a carrier shows a moment later are dropped then.
func (c *capturer) walkAll(v *virtuals) error {
	if errors.Is(v.Gap, vthread.ErrTooManyThreads) {
		return v.Gap
	}
	locks, err := c.jvm.VM.NewLocks(nil)
	if err != nil {
		return err
	}
	threads := make([]*Thread, 0, len(v.Threads))
	for listed := range v.unmounted() {
		threads = append(threads, v.thread(listed))
	}
	return c.walkUnmounted(v, threads, heldReader{locks: locks, code: c.code})
}

// addUnmounted completes the unmounted threads that the dump shows. Without Options.Virtual, only those in a
// deadlock get their stacks.
func (c *capturer) addUnmounted(dump *Dump, v *virtuals, held heldReader) {
	defer func() { noteReentries(dump.involved) }()
	dump.involved = slices.DeleteFunc(dump.involved, func(t *Thread) bool { return t.listed.Phase == vthread.Idle })
	for range v.unmounted() {
		dump.Unmounted++
	}
	dump.VirtualGap = v.Gap
	if c.options.Virtual {
		dump.Virtual = dump.involved
		return
	}
	v.name(dump.involved)
	stuck := slices.DeleteFunc(slices.Concat(dump.Deadlocks...), func(t *Thread) bool { return !t.Unmounted() })
	dump.VirtualGap = cmp.Or(c.walkUnmounted(v, stuck, held), v.Gap)
}

// noteReentries finds the threads that need their monitor back after Object.wait. Only its frames say so of an unmounted one.
func noteReentries(threads []*Thread) {
	isWait := func(line model.Line) bool { return line.Function.Name == "java.lang.Object.wait0" }
	for _, t := range threads {
		if t.Wait != nil && t.Wait.Kind == Entering && slices.ContainsFunc(t.Stack, func(l *model.Location) bool { return slices.ContainsFunc(l.Lines, isWait) }) {
			t.Wait.Kind = Reentering
		}
	}
}

// walkUnmounted gives threads their names, stacks and monitors. A thread that has moved on since it was listed is
// brought up to date and walked again, so that its state and its stack belong together.
func (c *capturer) walkUnmounted(v *virtuals, threads []*Thread, held heldReader) error {
	const rounds = 4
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
		// In the order of the heap, neighbours come from one read.
		threads = slices.SortedFunc(slices.Values(threads), func(a, b *Thread) int { return cmp.Compare(a.listed.Object, b.listed.Object) })
		v.name(threads)
		asked, listed := make([]unwinder.UnmountedThread, len(threads)), make([]vthread.Thread, len(threads))
		for i, t := range threads {
			asked[i], listed[i] = unwinder.UnmountedThread{Object: t.listed.Object, ID: t.VirtualID}, *t.listed
		}
		if err := c.jvm.Target.PlaceUnmounted(asked, func(i int, frames []unwinder.Frame, places []unwinder.Place) {
			t := threads[i]
			t.Stack = name(frames)
			t.Held = held.read(t, &unwinder.DumpedThread{Record: unwinder.Record{Frames: frames}, Places: places})
		}); err != nil {
			return err
		}
		c.update(listed)
		var again []*Thread
		for i, t := range threads {
			lost := t.Stack.Failure() == marker.FrozenFrames || len(t.Stack) == 0 && listed[i].Phase != vthread.Queued
			if listed[i] == *t.listed && !lost {
				continue
			}
			name, wait := t.Name, t.Wait
			*t.listed = listed[i]
			*t = unmountedThread(t.listed)
			t.Name, t.Wait, t.Stack = name, wait, (model.Stack{noAnswer})
			if listed[i].Phase != vthread.Idle {
				again = append(again, t)
			}
		}
		threads = again
	}
	return nil
}
