package hotspot

import (
	"slices"
	"strings"
)

// ThreadStatus is a java.lang.Thread.State, in lower case.
type ThreadStatus string

// The statuses.
const (
	ThreadNew          ThreadStatus = "new"
	ThreadRunnable     ThreadStatus = "runnable"
	ThreadBlocked      ThreadStatus = "blocked"
	ThreadWaiting      ThreadStatus = "waiting"
	ThreadTimedWaiting ThreadStatus = "timed_waiting"
	ThreadTerminated   ThreadStatus = "terminated"
)

// StatusOf decodes JVMTI's thread state bits.
func StatusOf(bits uint32) ThreadStatus {
	switch {
	case bits&0x4 != 0:
		return ThreadRunnable
	case bits&0x400 != 0:
		return ThreadBlocked
	case bits&0x10 != 0:
		return ThreadWaiting
	case bits&0x20 != 0:
		return ThreadTimedWaiting
	case bits&0x2 != 0:
		return ThreadTerminated
	case bits&0x1 != 0:
		return ThreadRunnable
	}
	return ThreadNew
}

// ThreadState is HotSpot's JavaThreadState: the sort of code that a thread is in.
type ThreadState string

// The states. A thread in transition has the one that it is leaving.
const (
	StateNew      ThreadState = "new"
	StateInNative ThreadState = "in_native"
	StateInVM     ThreadState = "in_vm"
	StateInJava   ThreadState = "in_Java"
	StateBlocked  ThreadState = "blocked"
)

type threadStateCode struct {
	state   ThreadState
	leaving bool
}

// threadStateCodes reads the states' numbers. JDK 28 dropped the transitions, which had the odd ones.
func threadStateCodes(need *requirements) map[uint32]threadStateCode {
	codes := map[uint32]threadStateCode{}
	for _, state := range []ThreadState{StateNew, StateInNative, StateInVM, StateInJava, StateBlocked} {
		codes[uint32(need.constant("_thread_"+string(state)))] = threadStateCode{state: state}
		if code, ok := need.constants["_thread_"+string(state)+"_trans"]; ok {
			codes[uint32(code)] = threadStateCode{state: state, leaving: true}
		}
	}
	return codes
}

// ThreadState decodes the field at WaitLayout.State. The state is empty if the code is unknown.
func (vm *VM) ThreadState(code uint32) (state ThreadState, leaving bool) {
	known := vm.threads.states[code]
	return known.state, known.leaving
}

// These are parts of the names that the VM gives to its subclasses of JavaThread.
var (
	shownThreadNames  = []string{"Notification Thread", "Attach Listener", "JFR Recorder Thread"}
	hiddenThreadNames = []string{
		"CompilerThread", "Service Thread", "Sweeper thread", "Monitor Deflation Thread", "StringDedupThread",
		"Surrogate Locker Thread", "TrainingReplayThread",
	}
)

// isHidden tells the VM's subclasses of JavaThread apart by name, which needs no symbols.
func (vm *VM) isHidden(thread Thread, vtable Address) bool {
	d := &vm.details
	if vtable == d.layout.plain {
		return false
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if hidden, known := d.hidden[vtable]; known {
		return hidden
	}
	name, _ := vm.ThreadName(thread, vm.TID(thread))
	hidden, sure := hiddenByName(name)
	if d.hidden == nil {
		d.hidden = map[Address]bool{}
	}
	if sure && len(d.hidden) < MaxThreadVTables {
		d.hidden[vtable] = hidden
	}
	return hidden
}

// hiddenByName takes an unknown name for a hidden thread's, as nearly all subclasses are. It may be
// an agent's, or under a ZGC without forwarding tables any string that has taken the name's place.
func hiddenByName(name string) (hidden, sure bool) {
	inName := func(part string) bool { return strings.Contains(name, part) }
	if slices.ContainsFunc(shownThreadNames, inName) {
		return false, true
	}
	return true, slices.ContainsFunc(hiddenThreadNames, inName)
}
