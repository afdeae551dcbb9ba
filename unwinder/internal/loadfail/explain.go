// Package loadfail says why the BPF programs could not be loaded.
package loadfail

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
	"golang.org/x/sys/unix"
)

// host holds the facts about the machine that can stop the programs from loading. The kernel's version is not one of
// them, since distributions backport features.
type host struct {
	release                string
	privileged, lockedDown bool
	hasBTF                 bool
	lackedHelpers          []string
}

// newestHelpers are those that the programs call and Linux 5.15 lacks, by their names in the kernel's BTF.
var newestHelpers = []string{"bpf_loop", "bpf_copy_from_user_task"}

func inspectHost() host {
	var name unix.Utsname
	_ = unix.Uname(&name)                                       // It fails only for a bad pointer.
	lockdown, _ := os.ReadFile("/sys/kernel/security/lockdown") // Without the file, lockdown is off or cannot be seen.
	h := host{release: unix.ByteSliceToString(name.Release[:]), privileged: privileged(), lockedDown: strings.Contains(string(lockdown), "[confidentiality]")}
	types, err := btf.LoadKernelSpec()
	h.hasBTF = err == nil
	if h.hasBTF {
		h.lackedHelpers = lackedHelpers(types)
	}
	return h
}

func lackedHelpers(types *btf.Spec) (lacked []string) {
	for _, name := range newestHelpers {
		if _, err := types.AnyTypesByName(name); errors.Is(err, btf.ErrNotFound) {
			lacked = append(lacked, name)
		}
	}
	return lacked
}

// privileged is checked because a feature test that lacks permission looks like a missing feature.
func privileged() bool {
	var sets [2]unix.CapUserData
	_ = unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0]) // A failure leaves them empty.
	has := func(bit int) bool { return sets[bit/32].Effective&(1<<(bit%32)) != 0 }
	return has(unix.CAP_SYS_ADMIN) || has(unix.CAP_BPF) && has(unix.CAP_PERFMON)
}

// Explain turns a failure to load into one message with the cause and the remedy.
func Explain(err error) error { return inspectHost().explain(err) }

func (h host) explain(err error) error {
	var rejected *ebpf.VerifierError
	switch {
	case h.privileged && h.lockedDown:
		return errors.New("kernel lockdown is set to confidentiality, which keeps BPF from reading kernel memory: boot with lockdown=integrity")
	case !h.privileged, errors.Is(err, unix.EPERM), errors.Is(err, os.ErrPermission) && !errors.As(err, &rejected):
		return errors.New("not permitted to load BPF programs: run as root (sudo), or with the capabilities that docs/deployment.md lists")
	case !h.hasBTF:
		return errors.New("there is no /sys/kernel/btf/vmlinux: boot a kernel built with CONFIG_DEBUG_INFO_BTF=y, and mount /sys")
	case len(h.lackedHelpers) > 0:
		return fmt.Errorf("this kernel, Linux %s, lacks %s: upgrade to 6.1 or newer, or to one with its BPF backported (%w)",
			h.release, strings.Join(h.lackedHelpers, " and "), err)
	}
	return fmt.Errorf("load the BPF programs on Linux %s (please report this): %w", h.release, err)
}
