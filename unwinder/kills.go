package unwinder

// KilledForMemory reports whether the kernel's OOM killer ended the JVM. It returns true only once. It needs
// Options.Kills, and also works after Close.
func (t *Target) KilledForMemory() bool { return t.unwinder.bpf.Killed.Delete(t.config.Id) == nil }
