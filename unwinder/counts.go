package unwinder

import (
	"errors"
	"fmt"
	"time"

	"github.com/cilium/ebpf"
)

// Count is the total for one stack on one thread since the last Collect. A Count whose Key.Stack is 0 has no stack or
// thread: it sums the samples of one Target and Purpose that did not fit in the map.
type Count struct {
	Key Key
	// Count is the number of samples, contentions or objects, and Value their nanoseconds or bytes.
	Count, Value int64
}

// Collect takes the counts out of the kernel. It also starts sampling the CPUs that have come online.
//
// A Drain after it delivers every stack and thread that the counts refer to and that was not sent before. A stack is
// sent only once while it stays in use, and a thread once per interval. The caller must therefore keep each until a
// whole interval between two Collects has passed without a count that refers to it.
func (u *Unwinder) Collect() ([]Count, error) {
	u.collecting.Lock()
	defer u.collecting.Unlock()
	filled, err := u.nextGeneration()
	if err != nil {
		return nil, err
	}
	const unit = int64(bpfCountFormatCOUNT_UNIT)
	var counts []Count
	if err := eachEntry(filled.BatchLookupAndDelete, func(key *bpfSampleKey, total *bpfSampleTotal) {
		counts = append(counts, Count{Key: keyOf(key), Count: (int64(total.Count) + unit/2) / unit, Value: int64(total.Value)})
	}); err != nil {
		return counts, fmt.Errorf("read the counts: %w", err)
	}
	return counts, u.timers.renew()
}

// nextGeneration switches the kernel to the other counts map, and returns the first once no program uses it.
func (u *Unwinder) nextGeneration() (*ebpf.Map, error) {
	old := u.generation.Load()
	var added uint32
	if err := errors.Join(u.bpf.Generation.Set(old+1), u.bpf.CountsAdded.Get(&added), u.bpf.CountsCollected.Set(added)); err != nil {
		return nil, err
	}
	// This is also the fence that begin_counting relies on, between the store above and the loads below.
	u.generation.Add(1)
	// Only a preempted uprobe program takes this long. Its counts stay in the map for a later Collect.
	const patience = 5 * time.Second
	for start, pause := time.Now(), time.Microsecond; ; pause = min(2*pause, 10*time.Millisecond) {
		var writers [2]uint32
		if err := u.bpf.Writers.Get(&writers); err != nil || writers[old%2] == 0 {
			return [...]*ebpf.Map{u.bpf.EvenCounts, u.bpf.OddCounts}[old%2], err
		}
		if time.Since(start) > patience {
			return nil, fmt.Errorf("a thread has been kept off its CPU for %s while it was counted", patience)
		}
		time.Sleep(pause)
	}
}

// Resend makes the kernel send a key's stack and thread again with their next sample. Call it when counts refer to a
// stack or thread that was lost.
func (u *Unwinder) Resend(key Key) error {
	const sets, stride = uint32(bpfSentFormatSENT_SETS), uint32(bpfSentFormatSENT_JVM_STRIDE)
	var empty bpfSentSet
	return errors.Join(
		u.bpf.SentSets.Put(uint32(key.Stack)%sets, &empty),
		u.bpf.SentSets.Put((uint32(key.TID)+uint32(key.Target)*stride)%sets, &empty))
}
