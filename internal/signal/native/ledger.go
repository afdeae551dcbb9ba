package native

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/internal/jvm/naming"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/marker"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

const (
	// maxBlocks is how many sampled blocks a ledger keeps. Past it, half are dropped and the others' weights are
	// raised.
	maxBlocks = 4096
	// minAge is how old a block must be to be reported. Younger ones are probably just in use at the moment.
	minAge = 250 * time.Millisecond
)

var untracked = model.Mark(marker.Untracked)

// kernelBlocks is the part of unwinder.Target that a ledger uses.
type kernelBlocks interface {
	Blocks(unwinder.Ledger) (map[unwinder.BlockID]bool, error)
	Forget(unwinder.Ledger, remote.Address)
}

// origin is where blocks were allocated.
type origin struct {
	stack  naming.StackHash
	thread model.Thread
}

type block struct {
	origin
	born time.Time
	// weight is the number of allocated bytes that this sampled block represents.
	size, weight int64
}

// ledger holds the sampled blocks of one family of allocation functions. The BPF map alone decides which blocks are
// freed, so a lost event can hide a block, but never report a freed one as leaked.
type ledger struct {
	id     unwinder.Ledger
	jvm    *observed.JVM
	kernel kernelBlocks
	frees  *observed.Probe
	// ignores, if set, picks blocks that are not to be counted.
	ignores func(model.Stack) bool

	blocks map[unwinder.BlockID]*block
	stacks map[naming.StackHash]model.Stack
	// strangers are the blocks that were in the BPF map at the last check, but whose allocation event had not arrived.
	strangers map[unwinder.BlockID]bool
	// lost holds the blocks that were still allocated whenever the budget detached the probe on free. Past maxBlocks
	// origins, the others are merged into one.
	lost map[origin]model.Sample
	// partial is set if some allocations were missed because the probe was over the budget.
	partial bool
}

func newLedger(jvm *observed.JVM, id unwinder.Ledger) *ledger {
	return &ledger{
		id: id, jvm: jvm, kernel: jvm.Target, blocks: map[unwinder.BlockID]*block{}, stacks: map[naming.StackHash]model.Stack{},
		lost: map[origin]model.Sample{},
	}
}

func (l *ledger) add(record *unwinder.Record) {
	id, size, weight := record.Event.Block()
	key := naming.HashOf(record.Frames)
	stack, known := l.stacks[key]
	if !known {
		stack = l.jvm.Names.Stack(record.Frames)
	}
	if l.frees.Phase() != observed.Continuous || l.ignores != nil && l.ignores(stack) {
		l.kernel.Forget(l.id, id.Address)
		return
	}
	l.stacks[key], l.blocks[id] = stack, &block{origin{key, l.jvm.Names.Thread(record)}, record.Event.End, size, weight}
	if len(l.blocks) > 2*maxBlocks {
		l.reconcile()
	}
}

// reconcile drops the blocks that were freed, and has the kernel drop those that are not known here.
func (l *ledger) reconcile() {
	live, err := l.kernel.Blocks(l.id)
	if err != nil {
		l.jvm.Drop("blocks_failed", 1)
	}
	maps.DeleteFunc(l.blocks, func(id unwinder.BlockID, _ *block) bool { return !live[id] })
	maps.DeleteFunc(live, func(id unwinder.BlockID, _ bool) bool { return l.blocks[id] != nil })
	for id := range live {
		if l.strangers[id] {
			l.kernel.Forget(l.id, id.Address)
		}
	}
	l.strangers = live
	if len(l.blocks) > maxBlocks {
		l.thin()
	}
	used := make(map[naming.StackHash]model.Stack, len(l.stacks))
	for _, b := range l.blocks {
		used[b.stack] = l.stacks[b.stack]
	}
	l.stacks = used
}

// thin drops blocks at random, keeping each small one with a probability proportional to its weight. Every total stays
// unbiased.
func (l *ledger) thin() {
	var total int64
	for _, b := range l.blocks {
		total += b.weight
	}
	least := total/(maxBlocks/2) + 1
	for id, b := range l.blocks {
		if rand.Int64N(least) < b.weight {
			b.weight = max(b.weight, least)
		} else {
			l.kernel.Forget(l.id, id.Address)
			delete(l.blocks, id)
		}
	}
}

// samples returns the blocks that are still allocated, and those that were when tracking was interrupted.
func (l *ledger) samples() []model.Sample {
	return slices.AppendSeq(slices.Collect(maps.Values(l.live())), maps.Values(l.lost))
}

func (l *ledger) live() map[origin]model.Sample {
	l.reconcile()
	type total struct {
		count float64
		bytes int64
	}
	totals := map[origin]total{}
	for _, b := range l.blocks {
		if t := totals[b.origin]; time.Since(b.born) >= minAge {
			totals[b.origin] = total{t.count + float64(b.weight)/float64(b.size), t.bytes + b.weight}
		}
	}
	samples := make(map[origin]model.Sample, len(totals))
	for o, t := range totals {
		samples[o] = model.Sample{Stack: l.stacks[o.stack], Thread: o.thread, Count: int64(math.Round(t.count)), Value: t.bytes}
	}
	return samples
}

// loseSight marks all blocks as untracked. It is called before the probe on free is detached, after which any block
// could be freed unseen.
func (l *ledger) loseSight() {
	l.partial = true
	for o, sample := range l.live() {
		if _, known := l.lost[o]; !known && len(l.lost) >= maxBlocks {
			o, sample.Stack, sample.Thread = origin{}, model.Stack{model.Mark(marker.TooManyStacks)}, model.Thread{}
		}
		sample.Stack = append(slices.Clip(sample.Stack), untracked)
		sample.Count, sample.Value = sample.Count+l.lost[o].Count, sample.Value+l.lost[o].Value
		l.lost[o] = sample
	}
	for id := range l.blocks {
		l.kernel.Forget(l.id, id.Address)
	}
	clear(l.blocks)
}
