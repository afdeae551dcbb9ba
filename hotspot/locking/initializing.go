package locking

import (
	"slices"

	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// Initialization is a class for which a thread is running the static initializer, or that of a superclass.
type Initialization struct {
	Klass oops.Klass
	Class string
	Owner javathread.Thread
}

// initializer returns the thread that is initializing a class. It returns 0 if the address is not that of such a class.
func (l *Locks) initializer(klass remote.Address) javathread.Thread {
	r, tables := l.vm.NewReader(), l.vm.Tables
	owner := javathread.Thread(r.Pointer(klass.Add(tables.Optional("InstanceKlass::_init_thread"))))
	if owner == 0 || !slices.Contains(l.listed, owner) ||
		int64(r.U8(klass.Add(tables.Optional("InstanceKlass::_init_state")))) != tables.Constants["InstanceKlass::being_initialized"] {
		return 0
	}
	return owner
}

// AwaitedClass returns the class that a blocked thread is waiting for another thread to initialize. thread is 0 for an
// unmounted virtual thread. waiting is the monitor that it waits on, or 0.
func (l *Locks) AwaitedClass(thread javathread.Thread, waiting Monitor) (Initialization, bool) {
	// From JDK 11 a JavaThread points to that class. vmStructs does not list the field, so all its words are tried.
	if thread != 0 {
		fields := l.vm.NewReader().Block(remote.Address(thread), int(l.vm.Tables.Sizes["JavaThread"]), vmstructs.MaxStructSize)
		for at := remote.Offset(0); int(at) < len(fields); at += remote.WordSize {
			word := fields.Pointer(at)
			if word < remote.PageSize || word%remote.WordSize != 0 {
				continue
			}
			if owner := l.initializer(word); owner != 0 && owner != thread {
				r := l.vm.NewReader()
				// This confirms that it is a class: only a class is the holder of its own constant pool.
				if r.Pointer(r.Pointer(word.Add(l.objects.Classes.Constants)).Add(l.objects.Classes.PoolHolder)) == word {
					return Initialization{oops.Klass(word), l.objects.ClassName(r, oops.Klass(word)), owner}, r.Err == nil
				}
			}
		}
	}
	if waiting == 0 {
		return Initialization{}, false
	}
	return l.classLockedBy(waiting)
}

// classLockedBy finds the class that uses a monitor as its initialization lock. That lock is an int[] in a hidden field
// of the java.lang.Class.
func (l *Locks) classLockedBy(monitor Monitor) (Initialization, bool) {
	lock, err := l.Monitor(monitor)
	field, known := l.vm.Symbols.Lookup("_ZN15java_lang_Class17_init_lock_offsetE")
	if err != nil || lock.Class != "int[]" || !known {
		return Initialization{}, false
	}
	for _, begun := range l.initializations() {
		r := l.vm.NewReader()
		if l.objects.Reference(r, l.objects.RootAt(r, l.objects.MirrorSlot(r, begun.Klass)), remote.Offset(r.I32(field))) == lock.Object && r.Err == nil {
			return begun, true
		}
	}
	return Initialization{}, false
}

// initializations lists the classes that are being initialized. It reads every loaded class, so it caches the result.
func (l *Locks) initializations() []Initialization {
	if l.initializing != nil {
		return l.initializing
	}
	l.initializing = []Initialization{}
	classes := []oops.Klass{0}
	for next := 0; next < len(classes); next++ {
		for klass, name := range l.objects.Subclasses(classes[next]) {
			if klass == 0 || len(classes) == oops.MaxSubclasses {
				break
			}
			classes = append(classes, klass)
			if l.initializer(remote.Address(klass)) != 0 {
				l.initializing = append(l.initializing, Initialization{klass, name, l.initializer(remote.Address(klass))})
			}
		}
	}
	return l.initializing
}
