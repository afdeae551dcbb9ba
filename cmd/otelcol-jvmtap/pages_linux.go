//go:build ocb

package main

import (
	"os"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// Most of the program file is read only while the collector starts, or only because it lies beside something that is. So its
// pages are given back once, and come back one by one until all regular work has been done a few times.
func init() {
	// Only the file's owner can have them freed. Anybody else can still unmap them, which leaves them in the page cache.
	const started, settled = 5 * time.Second, 5 * time.Minute
	time.AfterFunc(started, func() { adviseOnProgram(unix.MADV_RANDOM, unix.MADV_PAGEOUT, unix.MADV_DONTNEED) })
	// Under MADV_RANDOM, a kernel that is short of memory would take the pages that are in use as readily as any.
	time.AfterFunc(settled, func() { adviseOnProgram(unix.MADV_NORMAL) })
}

// adviseOnProgram ignores failures, which only leave the pages where they are.
func adviseOnProgram(advice ...uintptr) {
	file, _ := os.Executable()
	self, _ := procfs.Self()
	mappings, _ := self.ProcMaps()
	for _, mapping := range mappings {
		if mapping.Pathname != file || mapping.Perms.Write {
			continue
		}
		for _, each := range advice {
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, mapping.StartAddr, mapping.EndAddr-mapping.StartAddr, each)
		}
	}
}
