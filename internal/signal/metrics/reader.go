// Package metrics reads a JVM's metrics from its memory and from /proc, without probes.
package metrics

import (
	"errors"
	"fmt"
	"time"

	"github.com/prometheus/procfs"

	"github.com/jvmtap/jvmtap/hotspot"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/internal/jvm/cgroup"
	"github.com/jvmtap/jvmtap/internal/model"
)

// Options choose the metrics that are off by default.
type Options struct {
	// ThreadAllocation fills Metrics.ThreadAllocations.
	ThreadAllocation bool
}

// Reader reads one JVM. It is not safe for concurrent use.
type Reader struct {
	vm        *hotspot.VM
	cpu       cpuReader
	quota     throttlingReader
	threads   threadReader
	files     fileReader
	traps     trapReader
	humongous humongousReader
	missing   []string
}

// New returns a reader. It holds nothing that must be closed.
func New(vm *hotspot.VM, proc procfs.Proc, options Options) *Reader {
	return &Reader{
		vm:        vm,
		cpu:       cpuReader{proc: proc, settings: vm.Processors()},
		quota:     throttlingReader{groups: func() ([]cgroup.Throttling, error) { return cgroup.Throttlings(proc) }},
		files:     fileReader{proc: proc},
		traps:     newTrapReader(vm.Code),
		humongous: newHumongousReader(vm.Pools),
		threads:   threadReader{vm: vm, perThread: options.ThreadAllocation},
	}
}

// Read returns the JVM's state now, without Events and Heap. Of a JVM that has ended it has only the time.
func (r *Reader) Read() model.Metrics { return r.addTo(model.Metrics{}) }

// addTo leaves the fields that other signals fill as they are.
func (r *Reader) addTo(others model.Metrics) model.Metrics {
	others.Time = time.Now()
	m := others
	r.missing = nil
	r.note("jvm.cpu.*", r.cpu.read(&m))
	r.note("jvm.container.cpu.*", r.quota.read(&m))
	r.note("jvm.memory.*", r.readPools(&m))
	r.note("jvm.buffer.*", r.readBuffers(&m))
	r.note("jvm.file_descriptor.*", r.files.read(&m))
	if hostSwaps() {
		r.note("jvm.memory.swapped", readSwap(r.cpu.proc, &m))
	}
	r.note("jvm.class.*", r.readClasses(&m))
	r.note("jvm.compilation.*", r.readCompilations(&m))
	r.note("jvm.compilation.stopped", r.readCompilerState(&m))
	r.note("jvm.deoptimization.count", r.traps.read(&m))
	r.note("jvm.gc.humongous.*", r.humongous.read(&m))
	counts, total := r.threads.read(&m)
	r.note("jvm.thread.count", counts)
	r.note("jvm.memory.allocated", total)
	// /proc was read by PID, but the memory handle is bound to the process. If it still works, the PID was not reused.
	if r.vm.Pools.HeapLimit() == remote.Unknown {
		r.missing = []string{"all metrics: the JVM's memory cannot be read"}
		return others
	}
	return m
}

// Missing names the metrics that the last Read lacked, wholly or in part, each with its reason.
func (r *Reader) Missing() []string { return r.missing }

func (r *Reader) note(metrics string, err error) {
	if err != nil {
		r.missing = append(r.missing, fmt.Sprintf("%s: %v", metrics, err))
	}
}

func known(size remote.Size) *int64 {
	if size == remote.Unknown {
		return nil
	}
	return new(int64(size))
}

func (r *Reader) readPools(m *model.Metrics) error {
	pools, err := r.vm.Pools.All()
	for _, pool := range pools {
		m.Pools = append(m.Pools, model.MemoryPool{
			Name: pool.Name, Heap: pool.Heap, Used: known(pool.Used), Committed: known(pool.Committed),
			Limit: known(pool.Limit), UsedAfterGC: known(pool.UsedAfterGC),
		})
	}
	return err
}

func (r *Reader) readBuffers(m *model.Metrics) error {
	pools, err := r.vm.Pools.Buffers()
	for _, pool := range pools {
		m.Buffers = append(m.Buffers, model.BufferPool(pool))
	}
	return err
}

func (r *Reader) counters(names ...string) ([]int64, error) {
	values := make([]int64, len(names))
	for i, name := range names {
		var err error
		if values[i], err = r.vm.PerfCounter(name); err != nil {
			return nil, err
		}
		if values[i] < 0 {
			return nil, fmt.Errorf("%w: %s is negative", remote.ErrCorrupt, name)
		}
	}
	return values, nil
}

func (r *Reader) readClasses(m *model.Metrics) error {
	// Unloads come first, so that they never exceed the loads.
	values, err := r.counters("java.cls.unloadedClasses", "java.cls.sharedUnloadedClasses", "java.cls.loadedClasses", "java.cls.sharedLoadedClasses")
	if err == nil {
		m.Classes = &model.ClassCounts{Unloaded: values[0] + values[1], Loaded: values[2] + values[3]}
	}
	return err
}

func (r *Reader) readCompilations(m *model.Metrics) error {
	values, err := r.counters("sun.ci.totalCompiles", "java.ci.totalTime", "sun.os.hrt.frequency")
	if err != nil {
		return err
	}
	count, ticks, frequency := values[0], values[1], values[2]
	if frequency == 0 {
		return errors.New("the JVM's clock has no frequency")
	}
	m.JIT = &model.Compilations{Count: count, Time: time.Duration(float64(ticks) * (float64(time.Second) / float64(frequency)))}
	return nil
}
