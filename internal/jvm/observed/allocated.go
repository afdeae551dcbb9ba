package observed

import (
	"sync"

	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/internal/model"
)

// AllocatedBytes is the heap allocation while a probe was being sampled: in total, and during its sampling windows.
type AllocatedBytes struct{ All, InWindows remote.Size }

// Plus returns the sum of two amounts.
func (b AllocatedBytes) Plus(other AllocatedBytes) AllocatedBytes {
	return AllocatedBytes{b.All + other.All, b.InWindows + other.InWindows}
}

// AllocationMeter tracks the JVM's own per-thread counters of allocated bytes while a probe is being sampled. It reads
// nothing while the probe is attached continuously. It is safe for concurrent use.
type AllocationMeter struct {
	jvm    *JVM
	layout javathread.AllocationLayout

	mu    sync.Mutex
	phase Phase
	// last has each thread's count at the last reading, and ended that of the threads that had ended.
	last  map[javathread.Thread]threadCount
	ended remote.Size
	// window is what each thread has allocated in the window that is open.
	window map[javathread.Thread]remote.Size
	totals map[javathread.Thread]AllocatedBytes
}

type threadCount struct {
	bytes remote.Size
	// pool is empty until it is needed.
	pool string
}

// maxMeteredThreads bounds the totals between two calls of Take. Further threads count as thread 0.
const maxMeteredThreads = 1 << 16

// NewAllocationMeter returns a meter for a probe that starts as a continuous one.
func (j *JVM) NewAllocationMeter() (*AllocationMeter, error) {
	layout, err := j.VM.JavaThreads.AllocationLayout()
	return &AllocationMeter{jvm: j, layout: layout, window: map[javathread.Thread]remote.Size{}, totals: map[javathread.Thread]AllocatedBytes{}}, err
}

// Enter records a change of the probe's phase. Pass it as ProbeOptions.OnPhase.
func (m *AllocationMeter) Enter(phase Phase) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.read()
	for thread, bytes := range m.window {
		m.totals[thread] = m.totals[thread].Plus(AllocatedBytes{InWindows: bytes})
	}
	clear(m.window)
	m.phase = phase
}

// Take returns the bytes since the last call, by the name of each thread pool. A window counts once it has ended. The
// name is empty for threads that have ended.
func (m *AllocationMeter) Take() map[string]AllocatedBytes {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.phase != Continuous {
		m.read()
	}
	byPool := map[string]AllocatedBytes{}
	for thread, bytes := range m.totals {
		count, alive := m.last[thread]
		if alive && count.pool == "" {
			threads := m.jvm.VM.JavaThreads
			name, _ := threads.Name(thread, threads.TID(thread))
			count.pool = model.ThreadPool(name)
			m.last[thread] = count
		}
		byPool[count.pool] = byPool[count.pool].Plus(bytes)
	}
	clear(m.totals)
	return byPool
}

// read adds what was allocated since the last reading. If it fails, the next reading includes those bytes.
func (m *AllocationMeter) read() {
	all := m.jvm.VM.JavaThreads
	ended, endedErr := all.AllocatedByEnded()
	threads, err := all.List()
	if err != nil {
		return
	}
	now := make(map[javathread.Thread]threadCount, len(threads))
	for _, thread := range threads {
		count, known := m.last[thread]
		delete(m.last, thread)
		tlab, err := all.TLAB(thread, &m.layout)
		// A thread adds a TLAB's size to its total just before it releases the TLAB, so a count can appear to fall.
		if err == nil && (!known || tlab.Allocated() < count.bytes/2) {
			count = threadCount{}
		}
		if err == nil && tlab.Allocated() > count.bytes {
			m.book(thread, tlab.Allocated()-count.bytes)
			count.bytes = tlab.Allocated()
		}
		now[thread] = count
	}
	if endedErr == nil {
		unbooked := ended - m.ended
		for _, gone := range m.last {
			unbooked -= gone.bytes
		}
		m.book(0, max(unbooked, 0))
		m.ended = ended
	}
	m.last = now
}

func (m *AllocationMeter) book(thread javathread.Thread, bytes remote.Size) {
	if m.phase == Continuous {
		return
	}
	if len(m.totals) >= maxMeteredThreads {
		thread = 0
	}
	m.totals[thread] = m.totals[thread].Plus(AllocatedBytes{All: bytes})
	if m.phase == Window {
		m.window[thread] += bytes
	}
}
