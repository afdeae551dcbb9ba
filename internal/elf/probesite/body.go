package probesite

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/jvmtap/jvmtap/internal/elf/native"
)

const (
	maxPartBytes = 64 << 10
	maxParts     = 4
)

// flow says where control goes after an instruction.
type flow uint8

const (
	continues flow = iota
	calls          // returns, perhaps much later
	branches       // to target, or to the next instruction
	jumps          // to target
	jumpsIndirectly
	returns
	traps
)

type instruction struct {
	address, target native.Address
	size            uint8
	flow            flow
	emulated, nop   bool
	// locked says that its first byte is a lock prefix.
	locked bool
	// checksCanary says that it compares with the stack protector's value.
	checksCanary bool
	// keepsArguments is set if it always continues to the next instruction with the argument registers unchanged.
	// keepsFirst is the same for the first argument alone.
	keepsArguments, keepsFirst bool
	role                       role
}

func (in instruction) site() Site { return Site{in.address, in.emulated} }

func decodeAt(f *native.File, address native.Address) (instruction, error) {
	if f.Executable(address) {
		// The segment may end sooner than the longest instruction would.
		for code := make([]byte, maxInstructionBytes); len(code) > 0; code = code[:len(code)-1] {
			if f.Read(address, code) == nil {
				return decode(code, address)
			}
		}
	}
	return instruction{}, fmt.Errorf("the file has no code at %#x", address)
}

// part is a function's main code, or a fragment that the compiler moved away as rarely run.
type part struct {
	native.Symbol
	code []instruction
	// guessed is set if only its name links it to the function.
	guessed bool
}

func decodePart(f *native.File, symbol native.Symbol) (part, error) {
	if symbol.Size == 0 || symbol.Size > maxPartBytes || !f.Executable(symbol.Address) {
		return part{}, fmt.Errorf("%q is not code of 1 to %d bytes", symbol.Name, maxPartBytes)
	}
	code := make([]byte, symbol.Size)
	if err := f.Read(symbol.Address, code); err != nil {
		return part{}, err
	}
	p := part{Symbol: symbol, code: make([]instruction, 0, len(code)/3)}
	for offset := 0; offset < len(code); {
		in, err := decode(code[offset:], symbol.Address+native.Address(offset))
		if err != nil {
			return part{}, err
		}
		p.code = append(p.code, in)
		offset += int(in.size)
	}
	return p, nil
}

func (p part) holds(address native.Address) bool {
	return address >= p.Address && address-p.Address < native.Address(p.Size)
}

func (p part) startsInstruction(address native.Address) bool {
	_, found := p.find(address)
	return found
}

func (p part) find(address native.Address) (int, bool) {
	return slices.BinarySearchFunc(p.code, address, func(in instruction, address native.Address) int {
		return cmp.Compare(in.address, address)
	})
}

// runsOffEnd reports whether execution can continue past the part's end. A final call is assumed not to return.
func (p part) runsOffEnd() bool {
	for _, in := range slices.Backward(p.code) {
		if !in.nop {
			return in.flow == continues || in.flow == branches
		}
	}
	return true
}

// body is all the code of a function.
type body struct {
	file    *native.File
	parts   []part // the main part first
	targets map[native.Address]bool
	// hiddenTargets says that an indirect jump may land anywhere.
	hiddenTargets bool
	hasFrame      bool
	// mayIndexTable says that some instruction could be part of a switch.
	mayIndexTable bool
}

func load(f *native.File, fn native.Symbol) (*body, error) {
	b := &body{file: f, targets: map[native.Address]bool{}}
	if err := b.add(fn, false); err != nil {
		return nil, err
	}
	b.hiddenTargets = b.hasHiddenTargets()
	if b.hiddenTargets {
		if cold, ok := f.Lookup(fn.Name + ".cold"); ok && !b.holds(cold.Address) {
			if err := b.add(cold, true); err != nil {
				return nil, err
			}
		}
	}
	return b, b.alignTargets()
}

// alignTargets refuses jumps into an instruction, apart from the one with which older JVMs skip a
// lock prefix on a single processor. That counts as a jump to the instruction:
//
//	    je   1f
//	    lock
//	1:  cmpxchg %edx,(%rsi)
func (b *body) alignTargets() error {
	for target := range b.targets {
		for _, p := range b.parts {
			if !p.holds(target) || p.startsInstruction(target) {
				continue
			}
			i, ok := p.find(target - 1)
			if !ok || !p.code[i].locked {
				return fmt.Errorf("a jump lands inside an instruction, at %#x", target)
			}
			b.targets[target-1] = true
		}
	}
	return nil
}

// add decodes a part, and the cold parts to which it jumps.
func (b *body) add(symbol native.Symbol, guessed bool) error {
	if len(b.parts) == maxParts {
		return fmt.Errorf("the function has more than %d parts", maxParts)
	}
	p, err := decodePart(b.file, symbol)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(b.parts, func(other part) bool { return other.holds(p.Address) || p.holds(other.Address) }) {
		return fmt.Errorf("%q overlaps another part of the function", p.Name)
	}
	p.guessed = guessed
	b.parts = append(b.parts, p)
	for _, in := range p.code {
		b.hasFrame = b.hasFrame || in.role == growsStack || in.flow == calls
		b.mayIndexTable = b.mayIndexTable || in.role.computesTarget()
		// A call to the function's start begins another activation.
		if in.flow == calls && in.target != b.parts[0].Address && p.holds(in.target) {
			return fmt.Errorf("the function calls into itself at %#x", in.address)
		}
		if in.flow != jumps && in.flow != branches || b.targets[in.target] {
			continue
		}
		b.targets[in.target] = true
		if cold, ok := b.coldPartAt(in.target); ok {
			if err := b.add(cold, guessed); err != nil {
				return err
			}
		}
	}
	return nil
}

var coldName = regexp.MustCompile(`^(.*)\.cold(\.\d+)?$`)

// coldPartAt finds a part of this function that is not yet loaded.
func (b *body) coldPartAt(address native.Address) (native.Symbol, bool) {
	if b.holds(address) {
		return native.Symbol{}, false
	}
	symbol, _ := b.file.SymbolAt(address)
	match := coldName.FindStringSubmatch(symbol.Name)
	if match == nil {
		return native.Symbol{}, false
	}
	if match[1] == b.parts[0].Name {
		return symbol, true
	}
	alias, ok := b.file.Lookup(match[1])
	return symbol, ok && alias.Address == b.parts[0].Address
}

func (b *body) holds(address native.Address) bool {
	return slices.ContainsFunc(b.parts, func(p part) bool { return p.holds(address) })
}

func (b *body) hasHiddenTargets() bool {
	for _, p := range b.parts {
		for i, in := range p.code {
			if in.flow == jumpsIndirectly && b.classifyJump(p.code[:i+1]) != tailCall {
				return true
			}
		}
	}
	return false
}

// straightRun returns the last instructions of code that always run together, with no call among them.
func (b *body) straightRun(code []instruction) []instruction {
	start := len(code) - 1
	for start > 0 && len(code)-start <= maxExitLead && !b.targets[code[start].address] && code[start-1].flow == continues {
		start--
	}
	return code[start:]
}

// startsFunction reports whether a jump's target starts a function, as a tail call's does, rather than a cold part that
// has lost its symbol.
func startsFunction(f *native.File, address native.Address) bool {
	if symbol, ok := f.SymbolAt(address); ok {
		return symbol.Address == address && !coldName.MatchString(symbol.Name)
	}
	return isPLTStub(f, address)
}
