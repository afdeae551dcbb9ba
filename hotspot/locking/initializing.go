package locking

import (
	"slices"

	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// Initialization is a class whose static initialiser, or a superclass's, a thread is running.
type Initialization struct {
	Klass oops.Klass
	Class string
	Owner javathread.Thread
}

// initializer returns the thread that is initialising a class, if the address is that of such a class.
func (l *Locks) initializer(klass remote.Address) javathread.Thread {
	r, tables := l.vm.NewReader(), l.vm.Tables
	owner := javathread.Thread(r.Pointer(klass.Add(tables.Optional("InstanceKlass::_init_thread"))))
	if owner == 0 || !slices.Contains(l.listed, owner) ||
		int64(r.U8(klass.Add(tables.Optional("InstanceKlass::_init_state")))) != tables.Constants["InstanceKlass::being_initialized"] {
		return 0
	}
	return owner
}

// AwaitedClass returns the class that a blocked thread needs another to finish initialising. The thread is 0 for
// an unmounted virtual one, and the monitor is the one that it waits on, if any.
func (l *Locks) AwaitedClass(thread javathread.Thread, waiting Monitor) (Initialization, bool) {
	// From JDK 11 the thread has a note of the class, in a field that is in no table.
	if thread != 0 {
		fields := l.vm.NewReader().Block(remote.Address(thread), int(l.vm.Tables.Sizes["JavaThread"]), vmstructs.MaxStructSize)
		for at := remote.Offset(0); int(at) < len(fields); at += remote.WordSize {
			word := fields.Pointer(at)
			if word < remote.PageSize || word%remote.WordSize != 0 {
				continue
			}
			if owner := l.initializer(word); owner != 0 && owner != thread {
				r := l.vm.NewReader()
				// Only a class is the holder of its own constant pool.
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

// classLockedBy finds the class whose object refers to a monitor's int[], as the lock of its initialisation.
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

// initializations looks at every loaded class, once.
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
