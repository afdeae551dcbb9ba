package codecache

import "github.com/jvmtap/jvmtap/hotspot/remote"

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
