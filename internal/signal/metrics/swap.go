package metrics

import (
	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/internal/model"
)

// hostSwaps reports whether any of the host's swap space is in use. It is far cheaper than a process's files in /proc.
func hostSwaps() bool {
	var info unix.Sysinfo_t
	err := unix.Sysinfo(&info)
	return err != nil || info.Freeswap < info.Totalswap
}

func readSwap(proc procfs.Proc, m *model.Metrics) error {
	status, err := proc.NewStatus()
	if err != nil {
		return err
	}
	stat, err := proc.Stat()
	if err == nil {
		m.Swap = &model.Swap{Bytes: int64(status.VmSwap), MajorFaults: int64(stat.MajFlt)}
	}
	return err
}
