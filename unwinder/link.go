package unwinder

import (
	"unsafe"

	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"
)

// createLink is BPF_LINK_CREATE, for the attributes that package link cannot set.
func createLink[Attributes any](attributes *Attributes) (link.Link, error) {
	fd, _, errno := unix.Syscall(unix.SYS_BPF, unix.BPF_LINK_CREATE, uintptr(unsafe.Pointer(attributes)), unsafe.Sizeof(*attributes))
	if errno != 0 {
		return nil, errno
	}
	return link.NewFromFD(int(fd))
}
