package codecache

import (
	"slices"

	"github.com/jvmtap/jvmtap/hotspot/internal/unsigned5"
	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
)

// Storage says where a compiled frame keeps a locked object.
type Storage uint8

const (
	// OnStack is a slot of the frame, Monitor.Index bytes above its stack pointer.
	OnStack Storage = iota
	// InRegister is the register with the number Monitor.Index.
	InRegister
	// InConstant means that the object is a constant of the compiled code: Monitor.Constant.
	InConstant
	// ScalarReplaced means that escape analysis removed the object. Monitor.Constant is its java.lang.Class.
	ScalarReplaced
)

// Monitor describes a monitor that compiled code holds at some pc.
type Monitor struct {
	// Method entered the monitor. It is inlined Depth calls deep.
	Method *Method
	Depth  int
	// Eliminated says that the compiler removed the locking, because no other thread could notice it.
	Eliminated bool

	Storage Storage
	Index   uint32
	// Narrow says that the slot or register holds a compressed reference.
	Narrow bool
	// Constant is 0 if it cannot be read.
	Constant oops.Object
}

// Monitors returns the monitors that compiled code holds at a pc, newest first. It returns none for a pc without debug
// information.
func (c *Resolver) Monitors(n *NMethod, pc remote.Address) (held []Monitor) {
	next, excluded := n.recordFrom(pc), c.objects.Classes.Excluded
	if next == len(n.records) || n.code.Add(remote.Offset(n.records[next].offset)) != pc {
		return nil
	}
	records, _ := decodeScopes(n.scopes, n.records[next].scope, excluded)
	for i, record := range records {
		if record.monitors == 0 || int(record.monitors) >= len(n.scopes) {
			continue
		}
		list := unsigned5.Stream{Data: n.scopes[record.monitors:], Excluded: excluded}
		for _, entered := range slices.Backward(decodeMonitors(&list)) {
			monitor := c.locate(n, entered.owner, n.records[next])
			monitor.Method, monitor.Depth, monitor.Eliminated = c.Scopes(n, pc)[i].Method, len(records)-1-i, entered.eliminated
			held = append(held, monitor)
		}
	}
	return held
}

// locate decodes where a monitor's object is kept.
func (c *Resolver) locate(n *NMethod, object scopeValue, record pcRecord) Monitor {
	switch object.kind {
	case constantValue:
		return Monitor{Storage: InConstant, Constant: c.constant(n, object.argument)}
	case objectIDValue:
		removed := removedObjects{classes: map[uint32]uint32{}, hasProperties: c.objects.HasValueClasses()}
		removed.Stream = unsigned5.Stream{Data: n.scopes[min(int(record.objects), len(n.scopes)):], Excluded: c.objects.Classes.Excluded}
		removed.list(0)
		return Monitor{Storage: ScalarReplaced, Constant: c.constant(n, removed.classes[object.argument])}
	}
	// A Location packs a type, a bit that means "in a register", and a number. That is twice the register's number, or
	// the distance from the stack pointer in units of 4 bytes.
	const typeMask, inRegister, numberShift = 0xf, 0x10, 5
	number, narrow := object.argument>>numberShift, int64(object.argument&typeMask) == c.vm.Tables.Constants["Location::narrowoop"]
	if object.argument&inRegister != 0 {
		return Monitor{Storage: InRegister, Index: number / 2, Narrow: narrow}
	}
	return Monitor{Storage: OnStack, Index: number * 4, Narrow: narrow}
}

// constant reads an entry of a compilation's table of objects, counting from 1. The table starts the blob's data
// section, unless the nmethod has an offset for it.
func (c *Resolver) constant(n *NMethod, index uint32) oops.Object {
	r := c.vm.NewReader()
	table := n.blob.Add(remote.Offset(r.I32(n.blob.Add(c.vm.Tables.Optional("nmethod::_oops_offset", "CodeBlob::_data_offset")))))
	if slot := table.Word(int(index) - 1); index > 0 && slot < n.end {
		return oops.Object(r.Pointer(slot))
	}
	return 0
}

// These are the kinds of value in a compilation's debug data.
const (
	locationValue = iota
	intValue
	constantValue
	longValue
	doubleValue
	objectValue
	objectIDValue
	boxValue
	markerValue
	mergeValue
)

// scopeValue is where a compiled frame keeps an object.
type scopeValue struct {
	kind uint32
	// argument depends on kind. It is a Location, an index into the compilation's objects counting from 1, or the id of
	// an object that escape analysis has removed.
	argument uint32
}

// scopeMonitor is a monitor that a compiled frame has entered.
type scopeMonitor struct {
	owner      scopeValue
	eliminated bool
}

// MaxMonitors limits the monitors of one frame.
const MaxMonitors = 256

// decodeMonitors decodes a scope's monitors, oldest first. It returns nil for a truncated list.
func decodeMonitors(s *unsigned5.Stream) []scopeMonitor {
	count := s.Unsigned()
	if count > MaxMonitors {
		return nil
	}
	list := make([]scopeMonitor, count)
	for i := range list {
		s.Unsigned() // Skip the location of its lock record.
		list[i].owner = scopeValue{kind: s.Unsigned(), argument: s.Unsigned()}
		list[i].eliminated = s.Byte() != 0
		if kind := list[i].owner.kind; s.Truncated || kind != locationValue && kind != constantValue && kind != objectIDValue {
			return nil
		}
	}
	return list
}

// removedObjects decodes the objects that escape analysis has removed at one pc. classes maps the id of each to the
// index of its class among the compilation's objects.
type removedObjects struct {
	unsigned5.Stream
	// hasProperties says that each object has one more value, which was added for value classes.
	hasProperties bool
	classes       map[uint32]uint32
}

func (o *removedObjects) list(depth int) {
	for count := o.Unsigned(); count > 0 && !o.Truncated; count-- {
		o.value(depth)
	}
}

func (o *removedObjects) value(depth int) (value scopeValue) {
	const maxNesting = 64
	value.kind = o.Unsigned()
	if value.kind == markerValue {
		return value
	}
	value.argument = o.Unsigned()
	switch {
	case depth == maxNesting || value.kind > mergeValue:
		o.Truncated = true
	case value.kind == longValue || value.kind == doubleValue:
		o.Unsigned()
	case value.kind == objectValue || value.kind == boxValue:
		// From JDK 21 a boolean comes first. It can be told from the class that follows, whose first byte is above 1.
		if len(o.Data) > 0 && o.Data[0] <= 1 {
			o.Byte()
		}
		if class := o.value(depth + 1); class.kind == constantValue && !o.Truncated {
			o.classes[value.argument] = class.argument
		}
		if o.hasProperties {
			o.value(depth + 1)
		}
		o.list(depth + 1)
	case value.kind == mergeValue:
		o.value(depth + 1)
		o.value(depth + 1)
		o.list(depth + 1)
	}
	return value
}
