package unwinder

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/cilium/ebpf/link"
	"github.com/cilium/ebpf/ringbuf"

	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// UnmountedThread is a java.lang.VirtualThread. Its threadId() shows whether it is still at that address.
type UnmountedThread struct {
	Object oops.Object
	ID     int64
}

// unmountedWalker runs the program of unmounted.h, for one batch at a time.
type unmountedWalker struct {
	bpf      *objects
	iterator *link.Iter
	stacks   *ringbuf.Reader
	batch    bpfUnmountedBatch
}

func newUnmountedWalker(bpf *objects) (*unmountedWalker, error) {
	iterator, err := link.AttachIter(link.IterOptions{Program: bpf.OnUnmounted})
	if err != nil {
		return nil, err
	}
	stacks, err := ringbuf.NewReader(bpf.UnmountedStacks)
	if err != nil {
		return nil, errors.Join(err, iterator.Close())
	}
	stacks.SetDeadline(time.Unix(1, 0))
	return &unmountedWalker{bpf: bpf, iterator: iterator, stacks: stacks}, nil
}

func (w *unmountedWalker) close() error { return errors.Join(w.iterator.Close(), w.stacks.Close()) }

var errNoChunks = fmt.Errorf("%w: its virtual threads' frames cannot be found", vmstructs.ErrUnsupported)

// PlaceUnmounted gives the Java frames of each virtual thread and their places, in order. A thread that is mounted, has
// not started or has ended has none. One that ran meanwhile, or that a GC has moved, has only a marker.
//
// It needs Options.Dumps and an Update. Unlike the Target's other methods it may be called from any goroutine, and it
// does not use Drain.
func (t *Target) PlaceUnmounted(threads []UnmountedThread, each func(index int, frames []Frame, places []Place)) error {
	if !t.hasChunks {
		return errNoChunks
	}
	for done := 0; done < len(threads); {
		t.unwinder.memo.Lock()
		stacks, err := t.unwinder.unmounted.walk(t.ID(), threads[done:])
		t.unwinder.memo.Unlock()
		if err != nil {
			return fmt.Errorf("walk unmounted virtual threads: %w", err)
		}
		for _, stack := range stacks {
			each(done, stack.frames, stack.places)
			done++
		}
	}
	return nil
}

type unmountedStack struct {
	frames []Frame
	places []Place
}

// walk returns the stacks of as many threads as fit the batch and the ring, and at least one.
func (w *unmountedWalker) walk(target TargetID, threads []UnmountedThread) (stacks []unmountedStack, err error) {
	w.batch.Count = uint32(min(len(threads), len(w.batch.Threads)))
	for i, thread := range threads[:w.batch.Count] {
		w.batch.Threads[i].Object, w.batch.Threads[i].Id = uint64(thread.Object), thread.ID
	}
	if err := errors.Join(w.bpf.UnmountedBatch.Set(&w.batch), w.bpf.UnmountedJvm.Set(uint32(target))); err != nil {
		return nil, err
	}
	err = runPass(w.iterator)
	var places []Place
	for w.stacks.AvailableBytes() > 0 {
		raw, readErr := w.stacks.Read()
		if errors.Is(readErr, os.ErrDeadlineExceeded) {
			continue
		} else if readErr != nil {
			return nil, readErr
		}
		if record := parseRecord(raw.RawSample, time.Time{}); record.piece != nil {
			places = arrayOf[Place](record.piece)
		} else {
			stacks = append(stacks, unmountedStack{record.Frames, places})
		}
	}
	if err == nil && len(stacks) == 0 {
		err = errors.New("the JVM has ended, or the kernel had no room for a walk")
	}
	return stacks, err
}
