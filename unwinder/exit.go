package unwinder

import "golang.org/x/sys/unix"

// Exit is how a JVM has ended.
type Exit struct {
	Status unix.WaitStatus
	// KilledForMemory says that the kernel's OOM killer sent the signal.
	KilledForMemory bool
}

// Exit returns how the JVM has ended, or nil if it has not. It needs Options.Exits. After Close the answer is final.
func (t *Target) Exit() *Exit {
	var ended bpfExitStatus
	if !t.closed && t.unwinder.bpf.Exits.Lookup(t.config.Id, &ended) == nil {
		t.exit = &Exit{Status: unix.WaitStatus(ended.Status), KilledForMemory: ended.KilledForMemory != 0}
	}
	return t.exit
}

// keepExit moves the JVM's exit out of the kernel's map.
func (t *Target) keepExit() {
	if t.Exit() != nil {
		_ = t.unwinder.bpf.Exits.Delete(t.config.Id) // It fails only if it is gone already.
	}
	t.closed = true
}
