package unwinder

import (
	"cmp"
	"errors"
	"sync"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
)

// blueprint is the BPF object before it is loaded.
type blueprint struct {
	// bpfSpecs point into whole.
	bpfSpecs
	whole       *ebpf.CollectionSpec
	kernelTypes *btf.Cache
}

// newBlueprint sizes the maps and sets the constants. It drops the programs that are not needed, since each
// takes the verifier a while.
func newBlueprint(options Options, multi bool) (*blueprint, error) {
	whole, err := loadBpf()
	if err != nil {
		return nil, err
	}
	b := &blueprint{whole: whole, kernelTypes: btf.NewCache()}
	cpus, err := ebpf.PossibleCPU()
	if err := cmp.Or(err, whole.Assign(&b.bpfSpecs)); err != nil {
		return nil, err
	}
	if !options.Dumps {
		b.OnDump, b.OnUnmounted, b.UnmountedStacks.MaxEntries = nil, nil, pageSize
	}
	if !options.Dumps && !options.Watchpoints && options.CPUFrequency+options.WallFrequency == 0 {
		b.OnTimer = nil
	}
	if !options.Probes {
		b.OnProbe, b.Sites.MaxEntries, b.Pending.MaxEntries = nil, 1, 1
	} else if multi {
		b.OnProbe.AttachType = ebpf.AttachTraceUprobeMulti
	}
	if !options.Unmounted {
		b.OnUnmountedWaits = nil
	}
	if !options.Waits {
		b.OnResume, b.OnOpenWait, b.IdleStacks.MaxEntries, b.Throttlings.MaxEntries = nil, nil, 1, 1
	} else if !hasResumeTracepoint(b.kernelTypes) {
		b.OnResume.Type = ebpf.Kprobe
	}
	if !options.Endpoints {
		b.EndpointNames.MaxEntries = 1
	}
	if !options.Blocks {
		b.Blocks.MaxEntries = 1
	}
	if !options.Exits && !options.Waits {
		b.OnExit = nil
	}
	if !options.replay {
		b.OnReplay, b.ReplayedPages.MaxEntries = nil, 1
	}
	if options.Capture != nil {
		b.CapturedWalks.MaxEntries = uint32(cpus)
	} else {
		b.Captures.MaxEntries = pageSize
		if !options.replay {
			b.CapturedWalks.ValueSize = 1
		}
	}
	room := roomFor(options, cpus)
	b.EvenCounts.MaxEntries, b.OddCounts.MaxEntries, b.Records.MaxEntries = room.counts, room.counts, room.ringBytes
	const spareSlots = 6
	b.Scratch.MaxEntries = uint32(cpus + spareSlots)
	slots := options.MaxDepth + 1
	if options.Dumps {
		slots += 1 + slots
	}
	b.Scratch.ValueSize += uint32(slots) * uint32(unsafe.Sizeof(Frame{}))
	return b, errors.Join(
		b.MaxDepth.Set(uint32(options.MaxDepth)), b.ScratchSlots.Set(b.Scratch.MaxEntries),
		b.MaxCounts.Set(room.counts), b.RingBytes.Set(room.ringBytes),
		b.SendFaults.Set(options.Faults), b.SendTimes.Set(options.Times), b.SpanLinks.Set(options.Spans || options.Endpoints),
		b.Dumping.Set(options.Dumps), b.Replaying.Set(options.replay), b.FollowBlocks.Set(options.Blocks),
		b.Watching.Set(options.Watchpoints), b.SamplingWaits.Set(options.Waits),
		b.Capturing.Set(options.Capture != nil), b.CapturingAll.Set(options.Capture != nil && options.Capture.All))
}

// objects are the loaded maps and variables, and those programs that are needed.
type objects struct {
	bpfObjects
	// data has the maps behind the variables.
	data *ebpf.Collection
}

// load loads the programs in parallel, since verifying them is most of the time that a thread dump takes.
func (b *blueprint) load() (*objects, error) {
	options := ebpf.CollectionOptions{Cache: b.kernelTypes}
	onlyMaps := *b.whole
	onlyMaps.Programs = nil
	collection, err := ebpf.NewCollectionWithOptions(&onlyMaps, options)
	if err != nil {
		return nil, err
	}
	o := &objects{data: collection}
	options.MapReplacements = collection.Maps
	var group sync.WaitGroup
	var mu sync.Mutex
	for to, program := range map[**ebpf.Program]*ebpf.ProgramSpec{
		&o.OnTimer: b.OnTimer, &o.OnProbe: b.OnProbe, &o.OnDump: b.OnDump, &o.OnUnmounted: b.OnUnmounted, &o.OnReplay: b.OnReplay,
		&o.OnExit: b.OnExit, &o.OnResume: b.OnResume, &o.OnOpenWait: b.OnOpenWait, &o.OnUnmountedWaits: b.OnUnmountedWaits,
	} {
		if program == nil {
			continue
		}
		group.Go(func() {
			one := onlyMaps
			one.Programs, one.Variables = map[string]*ebpf.ProgramSpec{program.Name: program}, nil
			loaded, loadErr := ebpf.NewCollectionWithOptions(&one, options)
			mu.Lock()
			defer mu.Unlock()
			err = cmp.Or(err, loadErr)
			if loadErr == nil {
				*to = loaded.DetachProgram(program.Name)
				loaded.Close()
			}
		})
	}
	group.Wait()
	if err := errors.Join(err, collection.Assign(&o.bpfMaps), collection.Assign(&o.bpfVariables)); err != nil {
		return nil, errors.Join(err, o.close())
	}
	return o, nil
}

func (o *objects) close() error {
	o.data.Close()
	return o.Close()
}
