package unwinder

// KilledForMemory reports, once, that the kernel's OOM killer has ended the JVM. It needs Options.Kills, and
// works after Close too.
func (t *Target) KilledForMemory() bool { return t.unwinder.bpf.Killed.Delete(t.config.Id) == nil }
