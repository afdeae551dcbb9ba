package metrics

import (
	"cmp"
	"sync/atomic"
	"time"

	"github.com/jvmtap/jvmtap/hotspot"
	"github.com/jvmtap/jvmtap/hotspot/vthread"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
)

// countedThreads is the most virtual threads that are counted one by one. Past it, the thread containers' own counts
// are used.
const countedThreads = 256

// virtualReader reads the metrics of virtual threads, once a JVM has run one.
type virtualReader struct {
	vm                          *hotspot.VM
	layout                      vthread.ContinuationLayout
	threads                     *vthread.Reader
	since                       time.Time
	readFailures, countFailures signal.ReadFailures
	// pinned is in nanoseconds.
	pinned  atomic.Int64
	sampler *signal.Sampler
}

func startVirtual(jvm *observed.JVM) *virtualReader {
	v := &virtualReader{vm: jvm.VM, layout: jvm.Layout.Continuation, threads: jvm.VM.NewVirtualThreads(), since: time.Now()}
	v.readFailures = signal.ReadFailures{Logger: jvm.Logger, What: "jvm.thread.virtual.mounted or .queued", Tolerated: 3}
	v.countFailures = signal.ReadFailures{Logger: jvm.Logger, What: "jvm.thread.virtual.count", Tolerated: 3}
	v.sampler = signal.SampleVirtualThreads(jvm, "jvm.thread.virtual.pinned.time", func(period time.Duration) error {
		_, pinned, err := v.vm.JavaThreads.Carriers(v.layout.Entry)
		v.pinned.Add(pinned * int64(period))
		return err
	}, nil)
	return v
}

func (v *virtualReader) read(m *model.Metrics) {
	if !v.layout.HasRun(v.vm.VM) {
		return
	}
	v.sampler.Reported()
	m.Virtual = &model.VirtualThreads{Since: v.since, Pinned: time.Duration(v.pinned.Load())}
	mounted, _, mountedErr := v.vm.JavaThreads.Carriers(v.layout.Entry)
	if mountedErr == nil {
		m.Virtual.Mounted = &mounted
	}
	queued, queuedErr := v.threads.Queued()
	if queuedErr == nil {
		m.Virtual.Queued = &queued
	}
	sample, err := v.threads.Sample(countedThreads)
	if err = cmp.Or(err, sample.Gap); err == nil {
		m.Virtual.Count = &sample.Total
	}
	v.countFailures.Note(err)
	v.readFailures.Note(cmp.Or(mountedErr, queuedErr))
}
