package codecache

import (
	"errors"
	"math"

	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// TrapNames holds the names of the reasons for a deoptimization, and of the actions taken, by number.
type TrapNames struct {
	reasons, actions []string
}

// TrapNames reads the names from libjvm. It needs its symbol table.
func (cc *CodeCache) TrapNames() (TrapNames, error) {
	const actions, maxReasons = 5, 32
	r, need := &remote.Reader{Memory: remote.NewPageCache(cc.vm.Memory)}, cc.vm.Tables.Require()
	read := func(symbol string, count int64) (names []string) {
		table, _ := cc.vm.Symbols.Lookup(symbol)
		for i := range int(count) {
			names = append(names, remote.Intern(r.CString(r.Pointer(table.Word(i)))))
		}
		return names
	}
	names := TrapNames{
		reasons: read("_ZN14Deoptimization17_trap_reason_nameE", min(need.Constant("Deoptimization::Reason_LIMIT"), maxReasons)),
		actions: read("_ZN14Deoptimization17_trap_action_nameE", actions),
	}
	if r.Err != nil {
		return names, r.Err
	}
	return names, need.Err()
}

// Decode returns the reason and the action in the request that compiled code passes to an uncommon trap.
func (n TrapNames) Decode(request int32) (reason, action string) {
	if request >= 0 {
		// Such a request is the constant pool index of a class that is not loaded.
		return "unloaded", "reinterpret"
	}
	name := func(names []string, index int32) string {
		if int(index) < len(names) {
			return names[index]
		}
		return "unknown"
	}
	return name(n.reasons, ^request>>3&31), name(n.actions, ^request&7)
}

// TrapCount is one of the JVM's counters of deoptimizations. It wraps around.
type TrapCount uint32

// Since returns the increase from an earlier reading. Threads do not add atomically, so a counter can fall a little, which
// counts as no increase.
func (c TrapCount) Since(earlier TrapCount) int64 {
	const mostLost = 1 << 24
	if increase := c - earlier; increase <= math.MaxUint32-mostLost {
		return int64(increase)
	}
	return 0
}

// TrapCounters reads the JVM's own counts of deoptimized frames.
type TrapCounters struct {
	vm      *vmstructs.VM
	table   remote.Address
	reasons []string
}

// trapRowSize is the size of a reason's row in the table: its total, and a count for each of the five actions. The row
// of the reason "none" has the total of all.
const trapRowSize = 6 * 4

// TrapCounters finds the counters. It needs libjvm's symbol table.
func (cc *CodeCache) TrapCounters() (*TrapCounters, error) {
	table, ok := cc.vm.Symbols.Lookup("_ZN14Deoptimization20_deoptimization_histE")
	if !ok {
		return nil, errors.New("libjvm has no symbol for its counts of deoptimisations")
	}
	names, err := cc.TrapNames()
	if err != nil {
		return nil, err
	}
	return &TrapCounters{vm: cc.vm, table: table, reasons: names.reasons}, nil
}

// Total reads the count of all deoptimizations.
func (t *TrapCounters) Total() (TrapCount, error) {
	r := t.vm.NewReader()
	total := TrapCount(r.U32(t.table))
	return total, r.Err
}

// ByReason reads the count of each reason that has occurred.
func (t *TrapCounters) ByReason() (map[string]TrapCount, error) {
	r, size := t.vm.NewReader(), len(t.reasons)*trapRowSize
	table, counts := r.Block(t.table, size, size), map[string]TrapCount{}
	for i, reason := range t.reasons {
		if count := table.U32(remote.Offset(i * trapRowSize)); i > 0 && count > 0 {
			counts[reason] = TrapCount(count)
		}
	}
	return counts, r.Err
}
