package unwinder

import (
	"errors"
	"fmt"
	"os"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
	"golang.org/x/sys/unix"
)

func kernelRelease() string {
	var name unix.Utsname
	_ = unix.Uname(&name) // It fails only for a bad pointer.
	return unix.ByteSliceToString(name.Release[:])
}

// privileged is asked because a feature test that is not permitted looks like a missing feature.
func privileged() bool {
	var sets [2]unix.CapUserData
	_ = unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0]) // A failure leaves them empty.
	has := func(bit int) bool { return sets[bit/32].Effective&(1<<(bit%32)) != 0 }
	return has(unix.CAP_SYS_ADMIN) || has(unix.CAP_BPF) && has(unix.CAP_PERFMON)
}

// explain turns a failure to load into one message with the cause and the remedy. The version only
// words the message: an older kernel with the features backported is not refused.
func explain(err error, release string, privileged bool) error {
	var major, minor int
	_, _ = fmt.Sscanf(release, "%d.%d", &major, &minor) // An unreadable version counts as old.
	var rejected *ebpf.VerifierError
	switch {
	case !privileged, errors.Is(err, unix.EPERM), errors.Is(err, os.ErrPermission) && !errors.As(err, &rejected):
		return errors.New("not permitted to load BPF programs: run as root (sudo), or with the capabilities that docs/deployment.md lists")
	case major < 6 || major == 6 && minor < 1:
		return fmt.Errorf("this kernel is Linux %s, and 6.1 or newer is needed: upgrade it (%w)", release, err)
	case errors.Is(err, btf.ErrNotSupported):
		if _, missing := os.Stat("/sys/kernel/btf/vmlinux"); missing != nil {
			return errors.New("there is no /sys/kernel/btf/vmlinux: boot a kernel built with CONFIG_DEBUG_INFO_BTF=y, and mount /sys")
		}
	}
	return fmt.Errorf("load the BPF programs on Linux %s (please report this): %w", release, err)
}
