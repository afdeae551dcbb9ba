// Package hooks says where in libjvm a probe can go. The table names HotSpot's functions, and a Finder turns
// them into instructions of one build.
//
// Signals that use the same hook get the same instructions. The kernel keeps one breakpoint for each
// instruction, so they share its trap.
package hooks

import "strings"

// Hook is a function of libjvm from the table, or a USDT probe.
type Hook struct {
	// name is a USDT probe's, or else the function's symbols, parted by " or ".
	name string
	usdt bool
}

// USDT is the probe of this name, such as "hotspot:class__loaded". Those names are the same in every build,
// so they need no row in the table.
func USDT(name string) Hook { return Hook{name: name, usdt: true} }

// IsUSDT tells a USDT probe from a function.
func (h Hook) IsUSDT() bool { return h.usdt }

// String returns the USDT probe's name, or the symbols that the function may have.
func (h Hook) String() string { return h.name }

const or = " or "

// prefixes holds the start of each symbol in the table, so that one pass over libjvm's names finds them all.
var prefixes []string

// function makes a row of the table. The first of the symbols that a build has is used. A final * stands for
// parameters that vary.
func function(symbols ...string) Hook {
	for _, symbol := range symbols {
		prefixes = append(prefixes, strings.TrimSuffix(symbol, "*"))
	}
	return Hook{name: strings.Join(symbols, or)}
}

// Variable is the symbol of a variable in libjvm, which a probe may read.
type Variable string
