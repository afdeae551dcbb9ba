// Package probesite chooses the instructions on which uprobes go.
//
// A probe inside an instruction corrupts code, so every site is the start of an instruction that
// was decoded here. Return probes crash HotSpot, so a function's exits are probed one by one. An
// instruction that the kernel emulates costs a tenth of one that it single-steps, so such
// instructions are preferred wherever they fire just as often.
package probesite

import (
	"errors"
	"fmt"
	"slices"

	"github.com/jvmtap/jvmtap/internal/elf/native"
)

// maxExitLead is how many instructions before an exit its site may be.
const maxExitLead = 16

// Site is a place for a uprobe.
type Site struct {
	Address native.Address
	// Emulated says that the kernel need not single-step the instruction.
	Emulated bool
}

// Entry returns a site at which a function's six argument registers are as its caller set them.
// The stack pointer may have moved. It is the first emulated instruction that provably runs once
// per call, or else the function's first instruction.
func Entry(f *native.File, fn native.Symbol) (Site, error) {
	return entry(f, fn, func(in instruction) bool { return in.keepsArguments })
}

// EntryWithFirst is Entry for a probe that reads the first argument alone, and so can more often be emulated.
func EntryWithFirst(f *native.File, fn native.Symbol) (Site, error) {
	return entry(f, fn, func(in instruction) bool { return in.keepsFirst })
}

func entry(f *native.File, fn native.Symbol, harmless func(instruction) bool) (Site, error) {
	first, err := decodeAt(f, fn.Address)
	if err != nil {
		return Site{}, fmt.Errorf("find the entry of %q: %w", fn.Name, err)
	}
	if first.emulated {
		return first.site(), nil
	}
	if body, err := load(f, fn); err == nil && !body.hiddenTargets {
		for _, in := range body.parts[0].code {
			if body.targets[in.address] {
				break
			}
			if in.emulated {
				return in.site(), nil
			}
			if !harmless(in) {
				break
			}
		}
	}
	return first.site(), nil
}

// Exits returns sites of which exactly one fires each time a function returns or jumps to another.
// A site may precede its exit by a few instructions, so the return value need not be in place.
func Exits(f *native.File, fn native.Symbol) ([]Site, error) {
	body, err := load(f, fn)
	var sites []Site
	if err == nil {
		sites, err = body.exits()
	}
	if err != nil {
		return nil, fmt.Errorf("find the exits of %q: %w", fn.Name, err)
	}
	return sites, nil
}

func (b *body) exits() ([]Site, error) {
	var sites []Site
	for _, p := range b.parts {
		if p.runsOffEnd() {
			return nil, fmt.Errorf("the code runs past the end of %q", p.Name)
		}
		for i := range p.code {
			leaves, err := b.leaves(p.code[:i+1])
			if err != nil {
				return nil, fmt.Errorf("at %#x: %w", p.code[i].address, err)
			}
			if leaves && p.guessed {
				return nil, fmt.Errorf("%q has an exit, but may belong to another function of this name", p.Name)
			}
			if leaves {
				sites = append(sites, b.exitSite(p.code[:i+1]))
			}
		}
	}
	if len(sites) == 0 {
		return nil, errors.New("it never returns")
	}
	return sites, nil
}

// leaves reports whether the last instruction of code is an exit.
func (b *body) leaves(code []instruction) (bool, error) {
	in := code[len(code)-1]
	switch in.flow {
	case returns:
		return true, nil
	case jumps, branches:
		if b.holds(in.target) {
			return false, nil
		}
		if in.flow == branches {
			return false, errors.New("a conditional jump leaves the function")
		}
		if !startsFunction(b.file, in.target) {
			return false, errors.New("a jump leads to code that may be part of this function")
		}
		return true, nil
	case jumpsIndirectly:
		switch b.classifyJump(code) {
		case tailCall:
			return true, nil
		case unknownJump:
			return false, errors.New("an indirect jump may be a tail call or a jump table")
		}
	}
	return false, nil
}

// exitSite chooses the site for the exit that ends code.
func (b *body) exitSite(code []instruction) Site {
	run := b.straightRun(code)
	// A run from the function's start holds the entry site, and probes on one site fire in no fixed order.
	if !b.hiddenTargets && run[0].address != b.parts[0].Address {
		for _, in := range slices.Backward(run) {
			if in.emulated {
				return in.site()
			}
		}
		// The stack protector's branch either goes on to this exit or ends the process.
		if before := code[:len(code)-len(run)]; len(before) >= 2 && !b.targets[run[0].address] {
			check, branch := before[len(before)-2], before[len(before)-1]
			if check.checksCanary && branch.flow == branches && branch.emulated && !b.targets[branch.address] {
				return branch.site()
			}
		}
	}
	return run[len(run)-1].site()
}

// IsNop reports whether a nop instruction starts at an address, as it does at a USDT site. Where
// the enclosing function is known and can be decoded, a like byte inside an instruction does not count.
func IsNop(f *native.File, address native.Address) bool {
	if in, err := decodeAt(f, address); err != nil || !in.nop {
		return false
	}
	fn, ok := f.SymbolAt(address)
	if !ok {
		return true
	}
	p, err := decodePart(f, fn)
	return err != nil || p.startsInstruction(address)
}
