package observed

import (
	"fmt"

	"github.com/prometheus/procfs"

	"github.com/jvmtap/jvmtap/hotspot/javathread"
)

// OuterTIDs translates a JVM's thread ids into our own PID namespace. Its zero value is ready to use.
type OuterTIDs struct {
	known map[javathread.TID]int
}

// Of returns a thread's id in our namespace. It reads the status of every thread if the JVM is in a namespace of its own
// and this thread is new.
func (o *OuterTIDs) Of(j *JVM, tid javathread.TID) (int, error) {
	process, err := j.Process.Proc()
	if err != nil {
		return 0, err
	}
	for _, outer := range [...]int{int(tid), o.known[tid]} {
		thread, err := process.Thread(outer)
		if err == nil && innermostTID(thread) == tid {
			return outer, nil
		}
	}
	threads, err := procfs.AllThreads(process.PID)
	if err != nil {
		return 0, err
	}
	o.known = make(map[javathread.TID]int, len(threads))
	for _, thread := range threads {
		o.known[innermostTID(thread)] = thread.PID
	}
	if o.known[tid] == 0 {
		return 0, fmt.Errorf("thread %d has ended", tid)
	}
	return o.known[tid], nil
}

func innermostTID(thread procfs.Proc) javathread.TID {
	status, err := thread.NewStatus()
	if err != nil || len(status.NSpids) == 0 {
		return 0
	}
	return javathread.TID(status.NSpids[len(status.NSpids)-1])
}
