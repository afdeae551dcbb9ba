package javathread

import (
	"github.com/jvmtap/jvmtap/hotspot/remote"
)

// TLAB is a thread's allocation buffer at one moment. Start, Top and End are 0 if the thread has none.
type TLAB struct {
	Start, Top, End remote.Address
	// Retired counts the bytes in the thread's earlier TLABs and outside any.
	Retired remote.Size
}

// Allocated returns all the heap memory that the thread has allocated.
func (t TLAB) Allocated() remote.Size { return t.Retired + remote.Size(t.Top-t.Start) }

// TLAB reads a thread's buffer in one read. It fails if the thread was replacing the buffer, or has ended.
func (ts *Threads) TLAB(thread Thread, l *AllocationLayout) (TLAB, error) {
	const maxSpan = 4096
	first := min(l.Retired, l.TLABStart, l.TLABTop, l.TLABEnd)
	last := max(l.Retired, l.TLABStart, l.TLABTop, l.TLABEnd)
	r := ts.vm.NewReader()
	fields := r.Block(remote.Address(thread).Add(first), int(last-first)+remote.WordSize, maxSpan)
	tlab := TLAB{
		Start: fields.Pointer(l.TLABStart - first), Top: fields.Pointer(l.TLABTop - first), End: fields.Pointer(l.TLABEnd - first),
		Retired: remote.Size(fields.I64(l.Retired - first)),
	}
	if tlab.Retired < 0 || tlab.Start > tlab.Top || tlab.Top > tlab.End || tlab.Start == 0 && tlab.Top != 0 {
		r.Fail("the TLAB of thread %s is changing", remote.Address(thread))
	}
	return tlab, r.Err
}
