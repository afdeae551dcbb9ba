package naming

import (
	"bytes"
	"strings"

	"github.com/jvmtap/jvmtap/hotspot"
	"github.com/jvmtap/jvmtap/internal/bounded"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

type threadKey struct {
	tid    hotspot.TID
	thread hotspot.Thread
}

type threadName struct {
	name  string
	epoch int
}

type threadNames struct {
	known *bounded.Cache[threadKey, threadName]
	epoch int
}

// ExpireThreadNames makes each thread's name be read again on its next use, as Java can change it.
func (n *Namer) ExpireThreadNames() { n.threads.epoch++ }

// Thread names a record's thread.
func (n *Namer) Thread(record *unwinder.Record) model.Thread {
	key := threadKey{record.Key.TID, record.Thread}
	cached, ok := n.threads.known.Get(key)
	if !ok || cached.epoch != n.threads.epoch {
		name, final := n.readThreadName(record, cached.name)
		if cached = (threadName{name: name, epoch: n.threads.epoch}); !final {
			cached.epoch--
		}
		n.threads.known.Put(key, cached)
	}
	thread := model.Thread{ID: model.ThreadID(key.tid), Name: cached.name}
	if id := record.Key.VirtualID; id != 0 {
		thread.VirtualID, thread.Carrier, thread.Name = id, cached.name, n.vm.VirtualThreadName(record.VirtualThread, id)
	}
	return thread
}

// readThreadName falls back on the kernel's name, which is cut at 15 bytes, for a thread that has ended.
// That is not final for a Java thread, which may be starting and still have the name of its parent.
func (n *Namer) readThreadName(record *unwinder.Record, previous string) (name string, final bool) {
	raw, _, _ := bytes.Cut(record.Comm[:], []byte{0})
	comm := strings.ToValidUTF8(string(raw), "")
	if record.JavaThread {
		if name, err := n.vm.ThreadName(record.Thread, record.Key.TID); err == nil {
			// The launcher renames its thread when main returns. Names are read late, so main's last work would go with it.
			if name == "DestroyJavaVM" {
				name = "main"
			}
			return name, true
		}
	} else if name := n.vm.VMThreadName(record.Thread, record.Key.TID); name != "" {
		// The kernel's name confirms this one, except under JDK 8, whose threads all have the launcher's.
		const confirming = 7
		if strings.HasPrefix(name, comm[:min(len(comm), confirming)]) || !n.vm.NamesThreads() {
			return name, true
		}
	}
	if previous != "" {
		return previous, !record.JavaThread
	}
	return comm, !record.JavaThread
}
