package javathread

import (
	"slices"
	"strings"

	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// Status is a java.lang.Thread.State, in lower case.
type Status string

// The statuses.
const (
	StatusNew          Status = "new"
	StatusRunnable     Status = "runnable"
	StatusBlocked      Status = "blocked"
	StatusWaiting      Status = "waiting"
	StatusTimedWaiting Status = "timed_waiting"
	StatusTerminated   Status = "terminated"
)

// StatusOf decodes JVMTI's thread state bits.
func StatusOf(bits uint32) Status {
	switch {
	case bits&0x4 != 0:
		return StatusRunnable
	case bits&0x400 != 0:
		return StatusBlocked
	case bits&0x10 != 0:
		return StatusWaiting
	case bits&0x20 != 0:
		return StatusTimedWaiting
	case bits&0x2 != 0:
		return StatusTerminated
	case bits&0x1 != 0:
		return StatusRunnable
	}
	return StatusNew
}

// State is HotSpot's JavaThreadState, which says what kind of code a thread is running.
type State string

// The states. A thread in transition is reported in the state that it is leaving.
const (
	StateNew      State = "new"
	StateInNative State = "in_native"
	StateInVM     State = "in_vm"
	StateInJava   State = "in_Java"
	StateBlocked  State = "blocked"
)

type threadStateCode struct {
	State   State
	leaving bool
}

// threadStateCodes reads the numbers of the states. JDK 28 removed the transition states, which had the odd numbers.
func threadStateCodes(need *vmstructs.Requirements) map[uint32]threadStateCode {
	codes := map[uint32]threadStateCode{}
	for _, state := range []State{StateNew, StateInNative, StateInVM, StateInJava, StateBlocked} {
		codes[uint32(need.Constant("_thread_"+string(state)))] = threadStateCode{State: state}
		if code, ok := need.Constants["_thread_"+string(state)+"_trans"]; ok {
			codes[uint32(code)] = threadStateCode{State: state, leaving: true}
		}
	}
	return codes
}

// DecodeState decodes a JavaThread's _thread_state. leaving says that the thread is in transition from that state. The
// state is empty if the code is unknown.
func (ts *Threads) DecodeState(code uint32) (state State, leaving bool) {
	known := ts.Fields.States[code]
	return known.State, known.leaving
}

// These are substrings of the names that the VM gives to threads of its own subclasses of JavaThread.
var (
	shownThreadNames  = []string{"Notification Thread", "Attach Listener", "JFR Recorder Thread"}
	hiddenThreadNames = []string{
		"CompilerThread", "Service Thread", "Sweeper thread", "Monitor Deflation Thread", "StringDedupThread",
		"Surrogate Locker Thread", "TrainingReplayThread",
	}
)

// isHidden reports whether a thread is hidden from Java code. It tells the VM's subclasses of JavaThread apart by the
// thread's name, which needs no symbols.
func (ts *Threads) isHidden(thread Thread, vtable remote.Address) bool {
	d := &ts.details
	if vtable == d.layout.plain {
		return false
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if hidden, known := d.hidden[vtable]; known {
		return hidden
	}
	name, _ := ts.Name(thread, ts.TID(thread))
	hidden, sure := hiddenByName(name)
	if d.hidden == nil {
		d.hidden = map[remote.Address]bool{}
	}
	if sure && len(d.hidden) < MaxVTables {
		d.hidden[vtable] = hidden
	}
	return hidden
}

// hiddenByName decides by its name whether a thread of a subclass of JavaThread is hidden. An unknown name counts as
// hidden, as nearly all subclasses are, but sure is false. It may be an agent's thread or, under a ZGC whose forwarding
// tables were not found, another string that now has the name's address.
func hiddenByName(name string) (hidden, sure bool) {
	inName := func(part string) bool { return strings.Contains(name, part) }
	if slices.ContainsFunc(shownThreadNames, inName) {
		return false, true
	}
	return true, slices.ContainsFunc(hiddenThreadNames, inName)
}
