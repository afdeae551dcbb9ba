// Package unwinder loads the BPF programs that walk HotSpot stacks and handle uprobes, and returns what
// they record: addresses and cookies, without names.
//
// It needs x86_64 Linux 6.1 or newer with BTF, and CAP_BPF and CAP_PERFMON. Uprobes need CAP_SYS_ADMIN
// as well on kernels without uprobe_multi.
package unwinder

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
)

// Options say which programs to load and start.
type Options struct {
	// MaxDepth is the number of frames after which a stack is truncated.
	MaxDepth int
	// CPUFrequency and WallFrequency are in Hz. Zero turns that sampling off. For wall-clock samples,
	// call SampleResting at the same frequency.
	CPUFrequency, WallFrequency int
	// Probes allows Target.Attach, and Dumps allows Target.Dump.
	Probes, Dumps bool
}

// Unwinder owns the BPF programs and maps. It is safe for concurrent use.
type Unwinder struct {
	collection *ebpf.Collection
	ring       *ring
	timers     timers
	iterator   *link.Iter
	multi      bool
	tables     tableSlots
	lastID     atomic.Uint32

	// iterating keeps a pass of the task iterator within one generation and one purpose.
	iterating  sync.Mutex
	generation uint32
}

// Load loads the programs and starts the timers. Nothing is sampled until a JVM is watched.
func Load(options Options) (*Unwinder, error) {
	u := &Unwinder{}
	if err := u.load(options); err != nil {
		return nil, errors.Join(explain(err, kernelRelease(), privileged()), u.Close())
	}
	return u, nil
}

func (u *Unwinder) load(options Options) error {
	u.multi = options.Probes && haveUprobeMulti()
	spec, err := u.tailor(options)
	if err != nil {
		return err
	}
	if u.collection, err = newCollection(spec); err != nil {
		return err
	}
	if u.ring, err = openRing(u.collection.Maps["records"]); err != nil {
		return err
	}
	if program := u.collection.Programs["on_task"]; program != nil {
		if u.iterator, err = link.AttachIter(link.IterOptions{Program: program}); err != nil {
			return err
		}
	}
	for purpose, frequency := range map[Purpose]int{CPU: options.CPUFrequency, Wall: options.WallFrequency} {
		if frequency > 0 {
			if err := u.timers.start(u.collection.Programs["on_timer"], purpose, frequency); err != nil {
				return err
			}
		}
	}
	return nil
}

// tailor drops the programs that are not needed, since each takes the verifier a while, and sizes the maps.
func (u *Unwinder) tailor(options Options) (*ebpf.CollectionSpec, error) {
	spec, err := loadBpf()
	if err != nil {
		return nil, err
	}
	resting := options.WallFrequency > 0 || options.Dumps
	if !resting {
		delete(spec.Programs, "on_task")
	}
	if !resting && options.CPUFrequency == 0 {
		delete(spec.Programs, "on_timer")
	}
	if !options.Probes {
		delete(spec.Programs, "on_probe")
		spec.Maps["sites"].MaxEntries, spec.Maps["pending"].MaxEntries = 1, 1
	} else if u.multi {
		spec.Programs["on_probe"].AttachType = ebpf.AttachTraceUprobeMulti
	}
	cpus, err := ebpf.PossibleCPU()
	if err != nil {
		return nil, err
	}
	const spareSlots = 6
	scratch := spec.Maps["scratch"]
	scratch.MaxEntries = uint32(cpus + spareSlots)
	scratch.ValueSize += uint32(options.MaxDepth+1) * uint32(unsafe.Sizeof(Frame{}))
	return spec, errors.Join(
		spec.Variables["max_depth"].Set(uint32(options.MaxDepth)), spec.Variables["scratch_slots"].Set(scratch.MaxEntries))
}

// SampleResting takes a wall-clock sample of each watched thread that is off the CPU, without waking it.
func (u *Unwinder) SampleResting() error {
	u.iterating.Lock()
	defer u.iterating.Unlock()
	return u.iterate()
}

// RestingWalks returns how many stacks of threads off the CPU have been walked so far.
func (u *Unwinder) RestingWalks() (walks int64, err error) {
	err = u.collection.Variables["resting_walks"].Get(&walks)
	return walks, err
}

func (u *Unwinder) iterate() error {
	pass, err := u.iterator.Open()
	if err != nil {
		return fmt.Errorf("open the task iterator: %w", err)
	}
	// The program writes nothing here: reading is what runs it.
	_, err = io.ReadAll(pass)
	return errors.Join(err, pass.Close())
}

// Count is the total of one stack on one thread since the last Collect.
type Count struct {
	Key Key
	// Count is the number of samples, contentions or objects, and Value their nanoseconds or bytes.
	Count, Value int64
}

// Collect takes the counts out of the kernel. A Drain after it delivers every stack that they refer to,
// except that a wall-clock count may refer to a stack of the Collect before.
func (u *Unwinder) Collect() ([]Count, error) {
	u.iterating.Lock()
	filled := u.collection.Maps[[]string{"even_counts", "odd_counts"}[u.generation%2]]
	u.generation++
	err := u.collection.Variables["generation"].Set(u.generation)
	u.iterating.Unlock()
	if err != nil {
		return nil, err
	}
	// Let a program that has already chosen its map finish.
	time.Sleep(time.Millisecond)

	const batch, unit = 1024, int64(bpfCountFormatCOUNT_UNIT)
	var counts []Count
	var cursor ebpf.MapBatchCursor
	keys, totals := make([]bpfSampleKey, batch), make([]bpfSampleTotal, batch)
	for err == nil {
		var n int
		n, err = filled.BatchLookupAndDelete(&cursor, keys, totals, nil)
		for i := range n {
			counts = append(counts, Count{Key: keyOf(&keys[i]), Count: (int64(totals[i].Count) + unit/2) / unit, Value: int64(totals[i].Value)})
		}
	}
	if !errors.Is(err, ebpf.ErrKeyNotExist) {
		return counts, fmt.Errorf("read the counts: %w", err)
	}
	return counts, nil
}

// Drops returns how many samples and events the kernel has dropped so far, by the limit that they met.
func (u *Unwinder) Drops() (map[string]int64, error) {
	var drops [bpfDropDROP_KINDS]int64
	err := u.collection.Variables["drops"].Get(&drops)
	return map[string]int64{
		"ring_full": drops[bpfDropDROP_RING_FULL], "counts_full": drops[bpfDropDROP_COUNTS_FULL],
		"no_scratch": drops[bpfDropDROP_NO_SCRATCH], "pending_full": drops[bpfDropDROP_PENDING_FULL],
	}, err
}

// Stop stops the timers, so that a last Collect and Drain miss nothing.
func (u *Unwinder) Stop() error { return u.timers.stop() }

// Close frees everything but Probes, which their owners close first.
func (u *Unwinder) Close() error {
	err := u.Stop()
	if u.iterator != nil {
		err = errors.Join(err, u.iterator.Close())
	}
	if u.ring != nil {
		err = errors.Join(err, u.ring.close())
	}
	if u.collection != nil {
		u.collection.Close()
	}
	return err
}
