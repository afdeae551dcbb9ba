package main

import (
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

type capability struct {
	name string
	bit  int
	// adminCovers says that CAP_SYS_ADMIN will do in its place.
	adminCovers bool
}

var (
	toRead = []capability{
		{"CAP_SYS_PTRACE", unix.CAP_SYS_PTRACE, false}, {"CAP_DAC_READ_SEARCH", unix.CAP_DAC_READ_SEARCH, false},
		{"CAP_CHECKPOINT_RESTORE", unix.CAP_CHECKPOINT_RESTORE, true},
	}
	toSample = slices.Concat(toRead, []capability{{"CAP_BPF", unix.CAP_BPF, true}, {"CAP_PERFMON", unix.CAP_PERFMON, true}})
)

func missingCapabilities(needed []capability) []string {
	var sets [2]unix.CapUserData
	_ = unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0]) // A failure leaves all of them missing.
	has := func(bit int) bool { return sets[bit/32].Effective&(1<<(bit%32)) != 0 }
	var missing []string
	for _, c := range needed {
		covered := c.adminCovers && has(unix.CAP_SYS_ADMIN) || c.bit == unix.CAP_DAC_READ_SEARCH && has(unix.CAP_DAC_OVERRIDE)
		if !has(c.bit) && !covered {
			missing = append(missing, c.name)
		}
	}
	return missing
}

func requireCapabilities(needed []capability) error {
	if missing := missingCapabilities(needed); len(missing) > 0 {
		return failure(exitNotPermitted, "not permitted: run it with sudo, or grant %s", strings.Join(missing, ", "))
	}
	return nil
}
