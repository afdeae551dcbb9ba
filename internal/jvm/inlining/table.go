// Package inlining says which inlined calls an instruction of compiled code belongs to, and how many of them
// are known rather than guessed. docs/accuracy.md says how often this rule is right:
//
//  1. A sample belongs to the instruction before its pc, or at the target of a jump to that target.
//  2. Some instructions are landmarks, whose inlined calls the JVM does record: calls, polls, branches to an
//     uncommon trap or to one of C1's stubs, and accesses that double as null checks. A method's entries and
//     returns belong to itself.
//  3. From any other instruction, every branch is followed forwards and backwards to the first landmarks. The
//     calls that all of those share are known. A null check is treated so too, since C2 may use a later
//     method's access for it.
//  4. C2 moves instructions across checks, and lets several methods share one load. So in its code the search goes
//     one landmark further wherever it has ended at a check. A call stays in its place.
//  5. The nearest landmark ahead gives the guess, and the line. For a leaf call it is the one behind.
package inlining

import (
	"cmp"
	"slices"
	"sort"

	"github.com/jvmtap/jvmtap/hotspot/codecache"
	"github.com/jvmtap/jvmtap/hotspot/remote"
)

// Place identifies the Java frames, inlined ones included, at a pc.
type Place struct {
	// Record is the pc of the debug record that lists those frames, or 0 for the compiled method alone.
	Record remote.Address
	// Guessed counts those of them, from the innermost, that may be wrong.
	Guessed int
	// Estimated is set if the JVM has no debug record of the instruction, or none that can be trusted.
	Estimated bool
}

// offset is a distance from the start of a compilation's code.
type offset int32

// span is a run of instructions with one place. It lasts until the next.
type span struct {
	start, record offset
	guessed       int16
	estimated     bool
}

const noRecord offset = -1

// Table has the place of every instruction of one compilation.
type Table struct {
	start               remote.Address
	spans               []span
	targets, safepoints []offset
}

// budget limits the work on one compilation, since the JVM controls its size and the depth of its inlining.
type budget int

const maxWork budget = 1 << 23

func (b *budget) spend(steps int) { *b -= budget(steps) }
func (b *budget) spent() bool     { return *b < 0 }

// NewTable analyses a compilation's code. It returns nil if that would exceed the budget.
func NewTable(body *codecache.Body, tier codecache.Tier, scopesAt func(pc remote.Address) []codecache.Scope) *Table {
	work, tree := maxWork, callTree{root: &call{depth: 1}, calls: map[callKey]*call{}}
	t := &Table{start: body.Start}
	var records, safepoints []record
	for _, pc := range body.Records {
		const stepsPerScope = 16
		scopes := scopesAt(pc)
		work.spend(stepsPerScope * len(scopes))
		if work.spent() {
			return nil
		}
		r := record{pc, tree.add(scopes)}
		records = append(records, r)
		if _, ok := slices.BinarySearch(body.Safepoints, pc); ok {
			safepoints, t.safepoints = append(safepoints, r), append(t.safepoints, offset(pc-body.Start))
		}
	}
	root := &record{position: position{call: tree.root}}
	room := spareScratch.Get().(*scratch)
	defer room.release()
	room.graph = newGraph(room.graph, body, tier, safepoints, root)
	g := room.graph
	ahead, behind := room.spread(g.predecessors, nil, &work), room.spread(g.successors, nil, &work)
	furtherAhead, furtherBehind := ahead, behind
	if tier >= c2 {
		furtherAhead, furtherBehind = room.spread(g.predecessors, ahead, &work), room.spread(g.successors, behind, &work)
	}
	extra := believe(records, len(safepoints), g, body.Start)
	for i := range g {
		in := &g[i]
		guess, known := estimate(in, furtherAhead[i], furtherBehind[i], root)
		if in.flow == calls {
			guess, known = estimate(in, ahead[i], behind[i], root)
		}
		estimated := true
		if extra != nil {
			guess, known = extra.improve(in, known, root)
			estimated = extra.catchAll[guess.position]
		}
		work.spend(guess.depth)
		if work.spent() {
			return nil
		}
		t.add(in.start, guess, known, estimated)
		if in.isTarget {
			t.targets = append(t.targets, in.start)
		}
	}
	t.add(offset(len(body.Instructions)), root, root.call, true)
	return t
}

// estimate infers an instruction's place from the safepoint records, which every JVM keeps.
func estimate(in *instruction, ahead, behind evidence, root *record) (guess *record, known *call) {
	if in.own != nil {
		return in.own, in.own.call
	}
	guess = cmp.Or(in.nullCheck, ahead.nearest, root)
	if in.flow == calls {
		// A leaf call, such as an array copy, comes after the checks of its arguments.
		guess = cmp.Or(behind.nearest, guess)
	}
	return guess, shared(shared(guess.call, ahead.shared), cmp.Or(behind.shared, root.call))
}

func (t *Table) add(start offset, guess *record, known *call, estimated bool) {
	next := span{start: start, record: noRecord, guessed: int16(guess.depth - known.depth), estimated: estimated}
	if guess.pc != 0 {
		next.record = offset(guess.pc - t.start)
	}
	if last := len(t.spans) - 1; last < 0 || (span{t.spans[last].start, next.record, next.guessed, estimated}) != t.spans[last] {
		t.spans = append(t.spans, next)
	}
}

// Instruction returns an address inside the instruction that a frame's time belongs to. That is normally the one before
// the pc: an interrupt is taken after the slow instruction ends, and a return address follows its call. But if a jump
// may have led to the pc, the instruction before it need not have run.
func (t *Table) Instruction(pc remote.Address, interrupted bool) remote.Address {
	if _, target := slices.BinarySearch(t.targets, offset(pc-t.start)); target && interrupted {
		return pc
	}
	return pc - 1
}

// At returns the place of a frame.
func (t *Table) At(pc remote.Address, interrupted bool) Place {
	if _, stopped := slices.BinarySearch(t.safepoints, offset(pc-t.start)); stopped && !interrupted {
		return Place{Record: pc}
	}
	at := offset(t.Instruction(pc, interrupted) - t.start)
	next := sort.Search(len(t.spans), func(i int) bool { return t.spans[i].start > at })
	if next == 0 {
		return Place{Estimated: true}
	}
	s := t.spans[next-1]
	if s.record == noRecord {
		return Place{Estimated: s.estimated}
	}
	return Place{Record: t.start + remote.Address(s.record), Guessed: int(s.guessed), Estimated: s.estimated}
}

// Size is the memory that the table takes, in bytes.
func (t *Table) Size() int {
	const spanBytes, offsetBytes = 12, 4
	if t == nil {
		return 0
	}
	return spanBytes*cap(t.spans) + offsetBytes*(cap(t.targets)+cap(t.safepoints))
}
