package probesite

import (
	"fmt"
	"slices"
	"sort"

	"github.com/jvmtap/jvmtap/internal/elf/native"
)

// maxFollowed bounds the functions and cold parts that one function's jumps may lead to.
const maxFollowed = 32

// Results are the places where execution leaves a function's file. Its frame is gone at each.
type Results struct {
	// Returns have the return value in place, so they are the ret instructions themselves. Those of a function
	// that it jumps to are among them, and fire for that one's other callers too.
	Returns []Site
	// Handovers are its tail calls to a function in another file.
	Handovers []Site
}

// FindResults follows a function's direct jumps. It needs no symbols for their targets: functions is the file's
// own list, which says where decoding may start.
func FindResults(f *native.File, functions []native.Symbol, fn native.Symbol) (Results, error) {
	var results Results
	var parts []part
	for targets := []native.Address{fn.Address}; len(targets) > 0; targets = targets[1:] {
		target := targets[0]
		i := slices.IndexFunc(parts, func(p part) bool { return p.holds(target) })
		if i < 0 {
			p, err := partAround(f, functions, target)
			if err == nil && len(parts) == maxFollowed {
				err = fmt.Errorf("it jumps to more than %d functions", maxFollowed)
			}
			if err != nil {
				return Results{}, fmt.Errorf("find the results of %q: %w", fn.Name, err)
			}
			i, parts = len(parts), append(parts, p)
			for _, in := range p.code {
				switch {
				case in.flow == returns:
					results.Returns = append(results.Returns, in.site())
				case in.flow != jumps && in.flow != branches || p.holds(in.target):
				case !isPLTStub(f, in.target):
					targets = append(targets, in.target)
				case in.flow == jumps:
					results.Handovers = append(results.Handovers, in.site())
				}
			}
		}
		if !parts[i].startsInstruction(target) {
			return Results{}, fmt.Errorf("find the results of %q: a jump lands inside an instruction, at %#x", fn.Name, target)
		}
	}
	return results, nil
}

func partAround(f *native.File, functions []native.Symbol, address native.Address) (part, error) {
	i := sort.Search(len(functions), func(i int) bool { return functions[i].Address > address }) - 1
	if i < 0 || !(part{Symbol: functions[i]}).holds(address) {
		return part{}, fmt.Errorf("no unwind rules cover %#x", address)
	}
	return decodePart(f, functions[i])
}
