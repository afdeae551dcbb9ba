package naming

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/internal/bounded"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

type threadKey struct {
	tid    javathread.TID
	thread javathread.Thread
}

// platformThread is what is known of a platform thread, for the records that come without its id and name.
type platformThread struct {
	javaID int64
	// name is the thread's only name. If the thread was renamed, it is the prefix that all its names share.
	name    string
	renamed bool
	// epoch is when it was last read from the JVM.
	epoch int
}

// observe notes an id and a name that the thread has had.
func (t *platformThread) observe(javaID int64, name string) {
	if javaID != t.javaID {
		t.javaID, t.name, t.renamed = javaID, name, false
	} else if name != t.name {
		t.name, t.renamed = commonPrefix(t.name, name), true
	}
}

// pattern returns a name that holds for every moment at which the thread was observed.
func (t *platformThread) pattern() string {
	if t.renamed {
		return t.name + "*"
	}
	return t.name
}

func commonPrefix(a, b string) string {
	size := 0
	for size < min(len(a), len(b)) && a[size] == b[size] {
		size++
	}
	return strings.ToValidUTF8(a[:size], "")
}

type threadNames struct {
	known *bounded.Cache[threadKey, *platformThread]
	epoch int
}

// ExpireThreadNames makes each thread's name be read again on its next use, as Java can change it.
func (n *Namer) ExpireThreadNames() { n.threads.epoch++ }

// Thread names a record's thread. A Java thread has the name that the kernel read with the stack. Where the kernel
// could not, as during a GC pause, a thread that has been renamed gets a pattern of its names, such as "task-*".
func (n *Namer) Thread(record *unwinder.Record) model.Thread {
	key := threadKey{record.Key.TID, record.Thread}
	platform, ok := n.threads.known.Get(key)
	if !ok {
		platform = &platformThread{epoch: -1}
		n.threads.known.Put(key, platform)
	}
	thread := model.Thread{ID: model.ThreadID(key.tid), VirtualID: record.Key.VirtualID}
	identified := record.Key.Identity != 0
	if identified && thread.VirtualID == 0 {
		platform.observe(record.JavaID, record.ThreadName)
		thread.JavaID, thread.Name = record.JavaID, record.ThreadName
		return thread
	}
	if platform.epoch != n.threads.epoch {
		n.readThread(record, platform)
	}
	switch {
	case thread.VirtualID == 0:
		thread.JavaID, thread.Name = platform.javaID, platform.pattern()
	case identified:
		thread.Carrier, thread.Name = platform.pattern(), cmp.Or(record.ThreadName, fmt.Sprintf("VirtualThread[#%d]", thread.VirtualID))
	default:
		thread.Carrier, thread.Name = platform.pattern(), n.vm.JavaThreads.VirtualName(record.VirtualThread, thread.VirtualID)
	}
	return thread
}

// readThread reads a thread from the JVM. For a thread that has ended, it falls back on the kernel's name, which is cut
// at 15 bytes. That is not final for a Java thread, which may be starting and still have the name of its parent.
func (n *Namer) readThread(record *unwinder.Record, platform *platformThread) {
	raw, _, _ := bytes.Cut(record.Comm[:], []byte{0})
	comm := strings.ToValidUTF8(string(raw), "")
	if record.JavaThread {
		info, infoErr := n.vm.JavaThreads.Info(record.Thread)
		name, err := n.vm.JavaThreads.Name(record.Thread, record.Key.TID)
		if err == nil && infoErr == nil {
			platform.observe(info.JavaID, name)
			platform.epoch = n.threads.epoch
		} else if platform.javaID == 0 {
			platform.name = cmp.Or(name, platform.name, comm)
		}
		return
	}
	platform.epoch = n.threads.epoch
	// The kernel's name confirms the VM's, except under JDK 8, whose threads all have the launcher's.
	const confirming = 7
	name := n.vm.JavaThreads.NativeName(record.Thread, record.Key.TID)
	if !strings.HasPrefix(name, comm[:min(len(comm), confirming)]) && n.vm.JavaThreads.NamedInKernel() {
		name = ""
	}
	platform.name = cmp.Or(name, platform.name, comm)
}
