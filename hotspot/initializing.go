package hotspot

import "slices"

// Initialization is a class whose static initialiser, or a superclass's, a thread is running.
type Initialization struct {
	Klass Klass
	Class string
	Owner Thread
}

// initializer returns the thread that is initialising a class, if the address is that of such a class.
func (l *Locks) initializer(klass Address) Thread {
	r, tables := l.vm.reader(), l.vm.tables
	owner := Thread(r.pointer(klass.Add(tables.optional("InstanceKlass::_init_thread"))))
	if owner == 0 || !slices.Contains(l.threads, owner) ||
		int64(r.u8(klass.Add(tables.optional("InstanceKlass::_init_state")))) != tables.constants["InstanceKlass::being_initialized"] {
		return 0
	}
	return owner
}

// AwaitedClass returns the class that a blocked thread needs another to finish initialising. The thread is 0 for
// an unmounted virtual one, and the monitor is the one that it waits on, if any.
func (l *Locks) AwaitedClass(thread Thread, waiting Monitor) (Initialization, bool) {
	// From JDK 11 the thread has a note of the class, in a field that is in no table.
	if thread != 0 {
		fields := l.vm.reader().block(Address(thread), int(l.vm.tables.sizes["JavaThread"]), maxStructSize)
		for at := Offset(0); int(at) < len(fields); at += wordSize {
			word := fields.pointer(at)
			if word < pageSize || word%wordSize != 0 {
				continue
			}
			if owner := l.initializer(word); owner != 0 && owner != thread {
				r := l.vm.reader()
				// Only a class is the holder of its own constant pool.
				if r.pointer(r.pointer(word.Add(l.vm.classes.constants)).Add(l.vm.classes.poolHolder)) == word {
					return Initialization{Klass(word), l.vm.className(r, Klass(word)), owner}, r.err == nil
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
	field, known := l.vm.symbols.Lookup("_ZN15java_lang_Class17_init_lock_offsetE")
	if err != nil || lock.Class != "int[]" || !known {
		return Initialization{}, false
	}
	for _, begun := range l.initializations() {
		r := l.vm.reader()
		if l.vm.reference(r, l.vm.rootAt(r, l.vm.mirrorSlot(r, begun.Klass)), Offset(r.i32(field))) == lock.Object && r.err == nil {
			return begun, true
		}
	}
	return Initialization{}, false
}

// initializations looks at every loaded class, once.
func (l *Locks) initializations() []Initialization {
	if l.begun != nil {
		return l.begun
	}
	l.begun = []Initialization{}
	classes := []Klass{0}
	for next := 0; next < len(classes); next++ {
		for klass, name := range l.vm.Subclasses(classes[next]) {
			if klass == 0 || len(classes) == maxSubclasses {
				break
			}
			if classes = append(classes, klass); l.initializer(Address(klass)) != 0 {
				l.begun = append(l.begun, Initialization{klass, name, l.initializer(Address(klass))})
			}
		}
	}
	return l.begun
}
