package hotspot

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
	// argument is a Location, an index of the compilation's objects from 1, or the id of an object that escape
	// analysis has removed.
	argument uint32
}

// scopeMonitor is a monitor that a compiled frame has entered.
type scopeMonitor struct {
	owner      scopeValue
	eliminated bool
}

// maxMonitors bounds those of one frame.
const maxMonitors = 256

// monitors decodes a scope's monitors, oldest first. A list that is cut gives none.
func (s *stream) monitors() []scopeMonitor {
	count := s.unsigned()
	if count > maxMonitors {
		return nil
	}
	list := make([]scopeMonitor, count)
	for i := range list {
		s.unsigned() // This is the place of its lock record.
		list[i].owner = scopeValue{kind: s.unsigned(), argument: s.unsigned()}
		list[i].eliminated = s.byte() != 0
		if kind := list[i].owner.kind; s.short || kind != locationValue && kind != constantValue && kind != objectIDValue {
			return nil
		}
	}
	return list
}

// removedObjects decodes the objects that escape analysis has removed at one pc. It gives, for the id of each, the
// index of its class among the compilation's objects.
type removedObjects struct {
	stream
	// hasProperties says that each object has one more value, which came with value classes.
	hasProperties bool
	classes       map[uint32]uint32
}

func (o *removedObjects) list(depth int) {
	for count := o.unsigned(); count > 0 && !o.short; count-- {
		o.value(depth)
	}
}

func (o *removedObjects) value(depth int) (value scopeValue) {
	const maxNesting = 64
	if value.kind = o.unsigned(); value.kind == markerValue {
		return value
	}
	value.argument = o.unsigned()
	switch {
	case depth == maxNesting || value.kind > mergeValue:
		o.short = true
	case value.kind == longValue || value.kind == doubleValue:
		o.unsigned()
	case value.kind == objectValue || value.kind == boxValue:
		// From JDK 21 a boolean comes first. The class that follows starts with a larger byte.
		if len(o.data) > 0 && o.data[0] <= 1 {
			o.byte()
		}
		if class := o.value(depth + 1); class.kind == constantValue && !o.short {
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
