package unwinder

import (
	"fmt"

	"github.com/jvmtap/jvmtap/hotspot/remote"
)

// Ledger tells apart the sets of native memory blocks that one Target's probes follow.
type Ledger uint8

// Request says what a call of an allocating function asks for: Size times Count bytes, unless Access is 0.
type Request struct {
	Size, Count, Access Path
	// ResultAt is for a function that returns 0 and stores the block's address there.
	ResultAt Path
}

// Entry is what to do at the function's entry.
func (r Request) Entry() Site {
	return Site{Role: Begin, Arguments: []Path{InRegister(RSP), r.Size, r.Count, r.Access, r.ResultAt}}
}

// Exit is what to do where an allocating function leaves its frame, with its result in a register. Blocks are
// sampled by their size, and each sample is an event with a native and Java stack.
func (l Ledger) Exit(result Register, framesPerSecond int) Site {
	return Site{Role: End, Arguments: []Path{InRegister(result)}, Profile: native, FramesPerSecond: framesPerSecond, ledger: l}
}

// Free is what to do at the entry of a function that frees its first parameter.
func (l Ledger) Free() Site { return Site{frees: true, ledger: l} }

// BlockID is a block of native memory. Its serial number tells it from others that had its address.
type BlockID struct {
	Address remote.Address
	Serial  Value
}

// Block returns what an event of an Exit site has sampled, and the bytes that this stands for.
func (e *Event) Block() (id BlockID, size, weight int64) {
	return BlockID{remote.Address(e.Arguments[0]), e.Arguments[3]}, int64(e.Arguments[1]), int64(e.Arguments[2])
}

// Blocks returns the sampled blocks of a ledger that are not yet freed.
func (t *Target) Blocks(ledger Ledger) (map[BlockID]bool, error) {
	live := map[BlockID]bool{}
	return live, t.eachBlock(func(key bpfBlockKey, serial Value) {
		if key.Ledger == uint32(ledger) {
			live[BlockID{remote.Address(key.Address), serial}] = true
		}
	})
}

// Forget stops following a block.
func (t *Target) Forget(ledger Ledger, address remote.Address) {
	_ = t.unwinder.bpf.Blocks.Delete(bpfBlockKey{Address: uint64(address), Jvm: t.config.Id, Ledger: uint32(ledger)}) // It may be freed by now.
}

func (t *Target) eachBlock(visit func(key bpfBlockKey, serial Value)) error {
	if err := eachEntry(t.unwinder.bpf.Blocks.BatchLookup, func(key *bpfBlockKey, serial *Value) {
		if key.Jvm == t.config.Id {
			visit(*key, *serial)
		}
	}); err != nil {
		return fmt.Errorf("read the blocks that are not freed: %w", err)
	}
	return nil
}

func (t *Target) forgetBlocks() error {
	if !t.hasBlocks {
		return nil
	}
	return t.eachBlock(func(key bpfBlockKey, _ Value) { t.Forget(Ledger(key.Ledger), remote.Address(key.Address)) })
}
