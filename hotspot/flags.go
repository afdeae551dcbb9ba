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

// read returns where each -XX flag's value is.
func (l flagLayout) read(memory io.ReaderAt) (map[string]Address, error) {
	r := &reader{memory: newPageCache(memory)}
	table, count := r.pointer(l.table), r.i64(l.count)
	if count > maxTableEntries {
		r.fail("%d flags", count)
	}
	flags := map[string]Address{}
	for i := Offset(0); int64(i) < count && r.err == nil; i++ {
		flag := table.Add(i * l.size)
		if name := r.pointer(flag.Add(l.name)); name != 0 {
			flags[intern(r.cString(name))] = r.pointer(flag.Add(l.value))
		}
	}
	return flags, r.err
}

// Enabled reports whether the JVM has a boolean -XX flag, and it is on.
func (vm *VM) Enabled(flag string) bool { return vm.reader().u8(vm.flags[flag]) != 0 }
