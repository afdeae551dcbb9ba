package hotspot

import "io"

type flagLayout struct {
	table, count      Address
	size, name, value Offset
}

func newFlagLayout(need *requirements) flagLayout {
	owner := "JVMFlag"
	if _, ok := need.sizes["Flag"]; ok {
		owner = "Flag"
	}
	return flagLayout{
		table: need.static(owner + "::flags"), count: need.static(owner + "::numFlags"),
		size: need.size(owner), name: need.offset(owner + "::_name"), value: need.offset(owner + "::_addr"),
	}
}

// each visits the entries of the table of -XX flags.
func (l flagLayout) each(memory io.ReaderAt, visit func(name string, entry, value Address)) error {
	r := &reader{memory: newPageCache(memory)}
	table, count := r.pointer(l.table), r.i64(l.count)
	if count > maxTableEntries {
		r.fail("%d flags", count)
	}
	for i := Offset(0); int64(i) < count && r.err == nil; i++ {
		entry := table.Add(i * l.size)
		if name := r.pointer(entry.Add(l.name)); name != 0 {
			visit(r.cString(name), entry, r.pointer(entry.Add(l.value)))
		}
	}
	return r.err
}

// read returns where each flag's value is.
func (l flagLayout) read(memory io.ReaderAt) (map[string]Address, error) {
	flags := map[string]Address{}
	err := l.each(memory, func(name string, _, value Address) { flags[intern(name)] = value })
	return flags, err
}

// FlagEntry returns where the JVM's table keeps its pointers to a -XX flag's name and value, and the latter
// pointer. All are 0 if it has no such flag.
func (vm *VM) FlagEntry(flag string) (nameAt, valueAt, value Address, err error) {
	l := newFlagLayout(vm.tables.require())
	err = l.each(vm.memory, func(name string, entry, address Address) {
		if name == flag {
			nameAt, valueAt, value = entry.Add(l.name), entry.Add(l.value), address
		}
	})
	return nameAt, valueAt, value, err
}

// Enabled reports whether the JVM has a boolean -XX flag, and it is on.
func (vm *VM) Enabled(flag string) bool { return vm.reader().u8(vm.flags[flag]) != 0 }
