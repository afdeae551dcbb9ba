package inlining

import (
	"cmp"
	"sort"

	"github.com/jvmtap/jvmtap/hotspot/remote"
)

// extraRecords are those of a compilation with DebugNonSafepoints. Each covers the instructions since the last.
type extraRecords struct {
	start   remote.Address
	records []record
	// catchAll has the positions that are given to instructions all over the method. C2 files the nodes that it
	// makes after a late inlining, as of a boxing call, under that call; and what a method's GC barriers share,
	// under the first of them.
	catchAll map[position]bool
}

// believe returns nil if there are no extra records, or none that are of use.
func believe(records []record, safepoints int, g graph, start remote.Address) *extraRecords {
	const atLeast, oneIn = 16, 10
	if len(records) <= safepoints {
		return nil
	}
	e, counts := &extraRecords{start: start, records: records, catchAll: map[position]bool{}}, map[position]int{}
	for _, r := range records {
		counts[r.position]++
		if counts[r.position] >= max(atLeast, len(records)/oneIn) {
			e.catchAll[r.position] = true
		}
	}
	if e.scrambled(g) {
		return nil
	}
	return e
}

func (e *extraRecords) covering(in *instruction) *record {
	i := sort.Search(len(e.records), func(i int) bool { return e.records[i].pc > e.start+remote.Address(in.start) })
	if i == len(e.records) {
		return nil
	}
	return &e.records[i]
}

// scrambled reports whether the records contradict most of the method's checks. Where JDK-8201516 is not
// fixed, as in JDK 8, C2 may renumber its nodes and leave their positions behind.
func (e *extraRecords) scrambled(g graph) bool {
	const enough, atMost = 8, 256
	checks, contradicted := 0, 0
	for i := 0; i < len(g) && checks < atMost; i++ {
		check := g[i].nullCheck
		if g[i].flow == branches {
			check = g[i].own
		}
		if check == nil {
			continue
		}
		if r := e.covering(&g[i]); r != nil && !e.catchAll[r.position] {
			checks++
			if shared(r.call, check.call) != check.call {
				contradicted++
			}
		}
	}
	return checks >= enough && 2*contradicted > checks
}

// improve takes what the safepoints alone say is known of an instruction, and returns its record's answer.
func (e *extraRecords) improve(in *instruction, estimated *call, root *record) (guess *record, known *call) {
	guess = cmp.Or(e.covering(in), root)
	if e.catchAll[guess.position] {
		// Other profilers report this record, so it stays the guess. Its innermost frame is never sure.
		return guess, shared(estimated, cmp.Or(guess.caller, root.call))
	}
	return guess, guess.call
}
