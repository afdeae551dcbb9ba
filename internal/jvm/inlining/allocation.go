package inlining

import (
	"encoding/binary"
	"sort"

	"github.com/jvmtap/jvmtap/hotspot/codecache"
	"github.com/jvmtap/jvmtap/hotspot/remote"
)

// AllocationCall finds the allocation whose object the instruction before pc initialises, and returns the return address
// of its slow path's call, whose frames the JVM records exactly. tlabTop is the offset of that field in a JavaThread.
//
//	cmp   r10, [r15+tlab_end]
//	jae   slow                  ; slow: ...; call new_array
//	mov   [r15+tlab_top], r10
//	...                         ; header and fields
func AllocationCall(body *codecache.Body, tier codecache.Tier, pc remote.Address, tlabTop remote.Offset) (remote.Address, bool) {
	root, safepoints := &record{}, make([]record, len(body.Safepoints))
	for i, at := range body.Safepoints {
		safepoints[i].pc = at
	}
	g := newGraph(nil, body, tier, safepoints, root)
	// A trap in the middle of "rep stos" leaves the pc at that instruction, which is as good as the one before.
	writer := index(sort.Search(len(g), func(i int) bool { return g[i].start >= offset(pc-body.Start) })) - 1
	if writer < 0 {
		return 0, false
	}
	bump := g.searchBack(writer, func(i, _ index) bool { return storesInThread(body.Instructions[g[i].start:], tlabTop) })
	if bump == none {
		return 0, false
	}
	var slow *record
	g.searchBack(bump, func(i, fast index) bool {
		switch in := &g[i]; {
		case in.flow != branches:
			return false
		case in.target == none: // It leads to one of C1's stubs.
			slow = in.own
		case in.target == fast:
			slow, _ = g.straightTo(i + 1)
		default:
			slow, _ = g.straightTo(in.target)
		}
		return true
	})
	if slow == nil || slow == root {
		return 0, false
	}
	return slow.pc, true
}

// searchBack returns the nearest instruction that leads to one and passes a test, or none. The test also gets the next
// instruction on that way.
func (g graph) searchBack(from index, test func(i, next index) bool) index {
	const maxVisited = 1024
	next, queue := map[index]index{from: none}, []index{from}
	for ; len(queue) > 0 && len(next) < maxVisited; queue = queue[1:] {
		i := queue[0]
		if test(i, next[i]) {
			return i
		}
		g.predecessors(i, func(earlier index) {
			if _, visited := next[earlier]; !visited {
				next[earlier], queue = i, append(queue, earlier)
			}
		})
	}
	return none
}

// storesInThread reports whether code starts with "mov [r15+field], reg64".
func storesInThread(code []byte, field remote.Offset) bool {
	const rexR, register, withByte, withInt = 0x04, 0x38, 0x47, 0x87
	if len(code) < 7 || code[0]&^rexR != 0x49 || code[1] != 0x89 {
		return false
	}
	operand := code[2] &^ register
	return operand == withByte && remote.Offset(int8(code[3])) == field ||
		operand == withInt && remote.Offset(int32(binary.LittleEndian.Uint32(code[3:]))) == field
}
