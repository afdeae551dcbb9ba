package metrics

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/jvmtap/jvmtap/hotspot"
	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/internal/model"
)

const (
	// threadsPerRead limits the average cost: a JVM with n times this many threads is counted only in every nth Read.
	threadsPerRead = 500
	// maxThreadSeries is the most threads in Metrics.ThreadAllocations.
	maxThreadSeries = 100
)

type threadReader struct {
	vm        *hotspot.VM
	perThread bool
	// skip is how many Reads pass before the next count.
	skip int
	// previous supplies the last known values of a thread whose Java objects a GC has moved.
	previous  map[javathread.Thread]javathread.Info
	allocated int64
	// seen holds each combination of thread attributes seen so far, so that its series falls to zero instead of ending.
	seen []model.ThreadCount
}

type liveThread struct {
	thread javathread.Thread
	javathread.Info
	err error
}

// read reads the thread metrics. It returns one error for the counts, and one for the total of allocated bytes.
func (t *threadReader) read(m *model.Metrics) (countsErr, totalErr error) {
	if t.skip > 0 {
		t.skip--
		return nil, nil
	}
	// A thread that ends from here on is left out of the total, and is never counted twice.
	ended, totalErr := t.vm.JavaThreads.AllocatedByEnded()
	threads, err := t.list()
	if err != nil {
		return err, err
	}
	t.skip = (len(threads) - 1) / threadsPerRead
	if totalErr == nil {
		totalErr = t.total(m, ended, threads)
	}
	if t.perThread {
		m.ThreadAllocations = t.largest(threads)
	}
	return t.count(m, threads), totalErr
}

func (t *threadReader) list() ([]liveThread, error) {
	before, err := t.vm.JavaThreads.List()
	if err != nil {
		return nil, err
	}
	threads := make([]liveThread, 0, len(before))
	for info, err := range t.vm.JavaThreads.Infos(before) {
		threads = append(threads, liveThread{before[len(threads)], info, err})
	}
	// What was read from a thread that has ended since may be freed memory.
	after, err := t.vm.JavaThreads.List()
	slices.Sort(after)
	return slices.DeleteFunc(threads, func(live liveThread) bool {
		_, found := slices.BinarySearch(after, live.thread)
		return !found
	}), err
}

func (t *threadReader) total(m *model.Metrics, total remote.Size, threads []liveThread) error {
	for _, thread := range threads {
		if thread.Allocated == remote.Unknown {
			return cmp.Or(thread.err, remote.ErrCorrupt)
		}
		total += thread.Allocated
	}
	// A counter that fell would be taken for a restart.
	t.allocated = max(t.allocated, int64(total))
	m.Allocated = new(t.allocated)
	return nil
}

func (t *threadReader) count(m *model.Metrics, threads []liveThread) error {
	for i := range t.seen {
		t.seen[i].Count = 0
	}
	current := make(map[javathread.Thread]javathread.Info, len(threads))
	var failure error
	for _, thread := range threads {
		info := thread.Info
		if errors.Is(thread.err, javathread.ErrNoThread) {
			continue
		}
		if thread.err != nil {
			var ok bool
			info, ok = t.previous[thread.thread]
			if !ok {
				failure = fmt.Errorf("a thread cannot be read: %w", thread.err)
				continue
			}
		}
		current[thread.thread] = info
		if info.Hidden {
			continue
		}
		i := slices.IndexFunc(t.seen, func(c model.ThreadCount) bool { return c.Daemon == info.Daemon && c.State == string(info.Status) })
		if i < 0 {
			i, t.seen = len(t.seen), append(t.seen, model.ThreadCount{Daemon: info.Daemon, State: string(info.Status)})
		}
		t.seen[i].Count++
	}
	t.previous = current
	if failure == nil {
		m.Threads = slices.Clone(t.seen)
	}
	return failure
}

func (t *threadReader) largest(threads []liveThread) []model.ThreadAllocation {
	slices.SortStableFunc(threads, func(a, b liveThread) int { return cmp.Compare(b.Allocated, a.Allocated) })
	var largest []model.ThreadAllocation
	for _, thread := range threads {
		if thread.Allocated <= 0 || len(largest) == maxThreadSeries {
			break
		}
		if thread.Hidden {
			continue
		}
		tid := t.vm.JavaThreads.TID(thread.thread)
		if name, err := t.vm.JavaThreads.Name(thread.thread, tid); err == nil {
			largest = append(largest, model.ThreadAllocation{Thread: model.Thread{ID: model.ThreadID(tid), JavaID: thread.JavaID, Name: name}, Bytes: int64(thread.Allocated)})
		}
	}
	return largest
}
