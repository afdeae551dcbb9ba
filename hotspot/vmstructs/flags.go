package vmstructs

import (
	"io"

	"github.com/jvmtap/jvmtap/hotspot/remote"
)

type flagLayout struct {
	table, count      remote.Address
	size, name, value remote.Offset
}

func newFlagLayout(need *Requirements) flagLayout {
	owner := "JVMFlag"
	if _, ok := need.Sizes["Flag"]; ok {
		owner = "Flag"
	}
	return flagLayout{
		table: need.Static(owner + "::flags"), count: need.Static(owner + "::numFlags"),
		size: need.Size(owner), name: need.Offset(owner + "::_name"), value: need.Offset(owner + "::_addr"),
	}
}

// each visits the entries of the table of -XX flags.
func (l flagLayout) each(memory io.ReaderAt, visit func(name string, entry, value remote.Address)) error {
	r := &remote.Reader{Memory: remote.NewPageCache(memory)}
	table, count := r.Pointer(l.table), r.I64(l.count)
	if count > maxTableEntries {
		r.Fail("%d flags", count)
	}
	for i := remote.Offset(0); int64(i) < count && r.Err == nil; i++ {
		entry := table.Add(i * l.size)
		if name := r.Pointer(entry.Add(l.name)); name != 0 {
			visit(r.CString(name), entry, r.Pointer(entry.Add(l.value)))
		}
	}
	return r.Err
}

// ReadFlags fills Flags. Call it once, before the VM is shared between goroutines.
func (vm *VM) ReadFlags() error {
	need := vm.Tables.Require()
	table := newFlagLayout(need)
	if err := need.Err(); err != nil {
		return err
	}
	vm.Flags = map[string]remote.Address{}
	return table.each(vm.Memory, func(name string, _, value remote.Address) { vm.Flags[remote.Intern(name)] = value })
}

// FlagEntry returns the addresses of the pointers to a -XX flag's name and value in the JVM's flag table, and the
// address of the value itself. All are 0 if the JVM has no such flag.
func (vm *VM) FlagEntry(flag string) (nameAt, valueAt, value remote.Address, err error) {
	l := newFlagLayout(vm.Tables.Require())
	err = l.each(vm.Memory, func(name string, entry, address remote.Address) {
		if name == flag {
			nameAt, valueAt, value = entry.Add(l.name), entry.Add(l.value), address
		}
	})
	return nameAt, valueAt, value, err
}

// Enabled reports whether the JVM has a boolean -XX flag, and it is on.
func (vm *VM) Enabled(flag string) bool { return vm.NewReader().U8(vm.Flags[flag]) != 0 }
