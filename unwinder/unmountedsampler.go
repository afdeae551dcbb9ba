package unwinder

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cilium/ebpf/link"

	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/vthread"
)

// UnmountedSampler sends a Record with a Wait for the unmounted virtual threads that it is given. It may be used on
// another goroutine than its Target.
type UnmountedSampler struct {
	unwinder  *Unwinder
	iterator  *link.Iter
	hasChunks bool
	batch     bpfUnmountedWaits
}

// UnmountedWait is a virtual thread that was found waiting.
type UnmountedWait struct {
	vthread.Drawn
	// Since is the time since the thread could last have been seen, and Weight the time that it represents in a profile.
	Since, Weight time.Duration
}

// Sighting is what the kernel found out about an UnmountedWait.
type Sighting struct {
	// Lost says that the wait had ended, or that a concurrent GC moved it. Its Record has a marker for a stack,
	// and no span.
	Lost  bool
	Stack StackHash
	// Busy says that the thread is in a span or holds a contended lock, and Sampled that this span is sampled.
	Busy, Sampled bool
}

// NewUnmountedSampler needs Options.Unmounted, and the Target's WaitSampler.
func (t *Target) NewUnmountedSampler() (*UnmountedSampler, error) {
	iterator, err := iterateOverProcess(t.unwinder.bpf.OnUnmountedWaits, t.pidfd)
	if err != nil {
		return nil, fmt.Errorf("make an iterator of the JVM's threads: %w", err)
	}
	return &UnmountedSampler{unwinder: t.unwinder, iterator: iterator, hasChunks: t.hasChunks}, nil
}

// Sample sends the waits, as of a moment, and returns a Sighting for each. It stops with an error at the end of the epoch
// in which they were found, and then returns the Sightings of the waits that it has sent.
func (s *UnmountedSampler) Sample(moment time.Time, epoch oops.Epoch, waits []UnmountedWait) ([]Sighting, error) {
	if !s.hasChunks {
		return nil, errNoChunks
	}
	s.batch.Moment, s.batch.Pauses = uint64(monotonic()-time.Since(moment)), uint64(epoch.Collections())<<1
	sightings := make([]Sighting, 0, len(waits))
	for waits := range slices.Chunk(waits, len(s.batch.Waits)) {
		s.fill(waits)
		err := s.run()
		for _, w := range s.batch.Waits[:s.batch.Done] {
			sightings = append(sightings, Sighting{Lost: w.Lost, Stack: StackHash(w.Stack), Busy: w.Busy, Sampled: w.Sampled})
		}
		if err != nil {
			return sightings, fmt.Errorf("sample unmounted virtual threads: %w", err)
		}
	}
	return sightings, nil
}

// Bits of java.lang.Thread's status.
const (
	statusRunnable = 0x5
	statusBlocked  = 0x401
	statusWaiting  = 0x81
	statusUntimed  = 0x10
	statusTimed    = 0x20
)

var unmountedPhases = map[vthread.Phase]struct {
	kind   bpfWaitKind
	status uint32
}{
	vthread.Queued:  {bpfWaitKindWAIT_CARRIER, statusRunnable},
	vthread.Parked:  {bpfWaitKindWAIT_PARK, statusWaiting | statusUntimed},
	vthread.Blocked: {bpfWaitKindWAIT_MONITOR, statusBlocked},
	vthread.Waiting: {bpfWaitKindWAIT_OBJECT, statusWaiting | statusUntimed},
}

func (s *UnmountedSampler) fill(waits []UnmountedWait) {
	s.batch.Count, s.batch.Done = uint32(len(waits)), 0
	for i, w := range waits {
		to, phase := &s.batch.Waits[i], unmountedPhases[w.Phase]
		to.Thread.Object, to.Thread.Id, to.Kind, to.Status = uint64(w.Object), w.ID, uint8(phase.kind), phase.status
		if w.Timed {
			to.Status ^= statusUntimed | statusTimed
		}
		to.Slept, to.Weight = uint64(w.Since), uint64(w.Weight)
		to.Lock, to.Klass, to.Socket = max(uint64(w.Blocker), uint64(w.Monitor)), uint64(w.BlockerClass), uint32(w.Socket)
		for j, witness := range w.Witnesses {
			to.Witnesses[j].Address, to.Witnesses[j].Value = uint64(witness.Address), uint64(witness.Value)
		}
	}
}

func (s *UnmountedSampler) run() error {
	s.unwinder.memo.Lock()
	defer s.unwinder.memo.Unlock()
	batch, count := s.unwinder.bpf.UnmountedWaits, s.batch.Count
	if err := batch.Set(&s.batch); err != nil {
		return err
	}
	if err := errors.Join(runPass(s.iterator), batch.Get(&s.batch)); err != nil {
		return err
	}
	if s.batch.Done < count {
		return errors.New("a GC ran, the JVM has ended, or the kernel had no room for a walk")
	}
	return nil
}

// Close frees the sampler.
func (s *UnmountedSampler) Close() error { return s.iterator.Close() }
