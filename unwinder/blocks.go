package unwinder

import (
	"fmt"

	"github.com/jvmtap/jvmtap/hotspot/remote"
)

// Ledger identifies one set of native memory blocks that a Target's probes track, such as malloc's or mmap's.
type Ledger uint8

// Request says how to read the size of an allocating call: Size times Count bytes, or none if Access is 0.
type Request struct {
	Size, Count, Access Path
	// ResultAt is for a function that returns 0 and stores the block's address there.
	ResultAt Path
}

// Entry returns the site for the allocating function's entry.
func (r Request) Entry() Site {
	return Site{Role: Begin, Arguments: []Path{InRegister(RSP), r.Size, r.Count, r.Access, r.ResultAt}}
}

// Exit returns the site for where an allocating function returns, with its result in a register. Blocks are sampled in
// proportion to their size, and each sample is an event with a native and Java stack.
func (l Ledger) Exit(result Register, framesPerSecond int) Site {
	return Site{Role: End, Arguments: []Path{InRegister(result)}, Profile: native, FramesPerSecond: framesPerSecond, ledger: l}
}

// Free returns the site for the entry of a function that frees its first parameter.
func (l Ledger) Free() Site { return Site{frees: true, ledger: l} }

// BlockID identifies a block of native memory. The serial number distinguishes blocks that reuse an address.
type BlockID struct {
	Address remote.Address
	Serial  Value
}

// Block returns the block that an Exit site's event sampled, and the number of bytes that the sample represents.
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

// Forget stops tracking a block.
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
