package vmstructs

import "github.com/jvmtap/jvmtap/hotspot/remote"

// SafepointPhase says how far the JVM is in stopping its threads.
type SafepointPhase string

// The phases.
const (
	// SafepointUnknown is the phase of a JVM whose libjvm has no symbols.
	SafepointUnknown       SafepointPhase = "unknown"
	SafepointNone          SafepointPhase = "none"
	SafepointSynchronizing SafepointPhase = "synchronizing"
	SafepointReached       SafepointPhase = "reached"
)

// SafepointState is the JVM's safepoint phase. Two values are equal only if no safepoint has begun, been reached or
// ended between them.
type SafepointState struct {
	Phase   SafepointPhase
	counter uint32
}

// SafepointState reads the current state.
func (vm *VM) SafepointState() SafepointState {
	phases := []SafepointPhase{SafepointNone, SafepointSynchronizing, SafepointReached}
	r := vm.NewReader()
	state := r.U32(vm.StaticOrSymbol("SafepointSynchronize::_state", "_ZN20SafepointSynchronize6_stateE"))
	counter := r.U32(vm.SafepointCounter())
	if r.Err != nil || int(state) >= len(phases) {
		return SafepointState{Phase: SafepointUnknown}
	}
	return SafepointState{Phase: phases[state], counter: counter}
}

// SafepointCounter returns the address of a number whose low four bytes change with each safepoint. It is 0 if libjvm has no symbols.
func (vm *VM) SafepointCounter() remote.Address {
	return vm.StaticOrSymbol("SafepointSynchronize::_safepoint_counter", "_ZN20SafepointSynchronize18_safepoint_counterE")
}
