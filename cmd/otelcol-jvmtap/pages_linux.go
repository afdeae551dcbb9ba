//go:build ocb

package main

import (
	"os"
	"runtime/debug"
	"slices"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// Most of the program file is read only while the collector starts, or only because it lies beside something that is. So its
// pages are given back once, and come back one by one until all regular work has been done a few times. A failure only leaves the
// pages where they are.
func init() {
	if !isUnrelocated() {
		return
	}
	const started, settled = 5 * time.Second, 5 * time.Minute
	time.AfterFunc(started, freeProgram)
	// Under MADV_RANDOM, a kernel that is short of memory would take the pages that are in use as readily as any.
	time.AfterFunc(settled, func() { adviseOnProgram(unix.MADV_NORMAL) })
}

// isUnrelocated reports whether the program's read-only pages are as in its file. Otherwise unmapping them would lose data.
func isUnrelocated() bool {
	build, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-buildmode", Value: "exe"}) &&
		slices.Contains(build.Settings, debug.BuildSetting{Key: "CGO_ENABLED", Value: "0"})
}

// freeProgram unmaps the pages, and then drops them from the page cache. MADV_PAGEOUT would do both, but only for the file's owner.
func freeProgram() {
	file, err := os.Open("/proc/self/exe")
	if err != nil {
		return
	}
	defer file.Close()
	adviseOnProgram(unix.MADV_RANDOM, unix.MADV_DONTNEED)
	_ = unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED)
}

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
