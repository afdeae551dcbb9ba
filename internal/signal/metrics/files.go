package metrics

import (
	"math"
	"time"

	"github.com/prometheus/procfs"

	"github.com/jvmtap/jvmtap/internal/model"
)

// maxListedFiles is where listing the descriptors costs more than an exact count is worth.
const maxListedFiles = 1000

// fileLimitLifetime is how long the limit is trusted. It costs more to read than the count, and hardly ever changes.
const fileLimitLifetime = time.Minute

type fileReader struct {
	proc      procfs.Proc
	limit     int64
	limitTime time.Time
}

func (f *fileReader) read(m *model.Metrics) error {
	if m.Time.Sub(f.limitTime) >= fileLimitLifetime {
		limits, err := f.proc.Limits()
		if err != nil {
			return err
		}
		f.limit, f.limitTime = int64(min(limits.OpenFiles, math.MaxInt64)), m.Time
	}
	// The kernel's own count is cheap, but has one more than the JVM's for each accept that waits.
	count, err := f.proc.FileDescriptorsLen()
	if err == nil && count <= maxListedFiles {
		var open []uintptr
		open, err = f.proc.FileDescriptors()
		count = len(open)
	}
	if err == nil {
		m.Files = &model.FileDescriptors{Count: int64(count), Limit: f.limit}
	}
	return err
}
