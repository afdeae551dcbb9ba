package tracer

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jvmtap/jvmtap/hotspot"
)

// Why a JVM gives no ids.
var (
	ErrNoTracer      = errors.New("it has not started a span with the OpenTelemetry Java agent or SDK")
	ErrUnknownTracer = errors.New("its tracer is not one that jvmtap knows, so its samples get no trace ids; the OpenTelemetry Java agent and SDK are known")
)

// maxFound bounds the classes that a Search remembers.
const maxFound = 256

// Search follows the classes of one JVM. Each look reads only those that were loaded since the last.
type Search struct {
	vm *hotspot.VM
	// objects stands for java.lang.Object.
	objects found
	found   []*found
}

type found struct {
	hotspot.Class
	klass hotspot.Klass
	// name is unshaded.
	name string
	// newest is the subclass at which the next look can stop.
	newest subclass
	// hash is set once a storage's class is initialised.
	hash *Hash
}

type subclass struct {
	klass hotspot.Klass
	name  string
}

// NewSearch has not looked yet.
func NewSearch(vm *hotspot.VM) *Search { return &Search{vm: vm} }

// Look reports whether the layout may have changed.
func (s *Search) Look() (changed bool) {
	before := len(s.found)
	s.lookBelow(&s.objects)
	// The list grows meanwhile.
	for i := 0; i < len(s.found); i++ {
		if parents[s.found[i].name] {
			s.lookBelow(s.found[i])
		}
	}
	for _, storage := range s.all(storageClass) {
		if storage.hash != nil {
			continue
		}
		if hash, err := s.vm.StaticInt(storage.Statics, storage.Fields[storageField], s.field(localClass, "threadLocalHashCode")); err == nil {
			storage.hash, changed = new(Hash(hash)), true
		}
	}
	return changed || len(s.found) > before
}

func (s *Search) lookBelow(parent *found) {
	last, first := parent.newest, true
	for klass, name := range s.vm.Subclasses(parent.klass) {
		if (subclass{klass, name}) == last {
			return
		}
		if first {
			parent.newest, first = subclass{klass, name}, false
		}
		name = unshaded(name)
		if !isWanted(name) || len(s.found) == maxFound || slices.ContainsFunc(s.found, func(f *found) bool { return f.klass == klass }) {
			continue
		}
		if class, err := s.vm.Class(klass); err == nil {
			s.found = append(s.found, &found{Class: class, klass: klass, name: name})
		}
	}
}

// ForgetUnloaded drops the tracer's classes whose addresses are now those of others, and reports whether it did.
func (s *Search) ForgetUnloaded() bool {
	before := len(s.found)
	s.found = slices.DeleteFunc(s.found, func(f *found) bool {
		if !strings.HasPrefix(f.name, standardPackages) {
			return false
		}
		class, err := s.vm.Class(f.klass)
		return err != nil || class.Name != f.Name || class.Statics != f.Statics
	})
	return len(s.found) < before
}

// all returns the copies of a class, newest first.
func (s *Search) all(name string) (classes []*found) {
	for _, f := range slices.Backward(s.found) {
		if f.name == name {
			classes = append(classes, f)
		}
	}
	return classes
}

// field returns 0, which is no field's place, for one that is missing.
func (s *Search) field(class, name string) hotspot.Offset {
	for _, f := range s.all(class) {
		return f.Fields[name]
	}
	return 0
}

// Layout says where the ids are, or why that is not known.
func (s *Search) Layout() (*Layout, error) {
	l := &Layout{
		Locals: s.field(threadClass, "threadLocals"), Table: s.field(mapClass, "table"), StringValue: s.field(stringClass, "value"),
		Referent: s.field(entryClass, "referent"), EntryValue: s.field(entryClass, "value"), LocalHash: s.field(localClass, "threadLocalHashCode"),
	}
	for _, storage := range s.all(storageClass) {
		if storage.hash != nil && len(l.Storages) < MaxCopies {
			l.Storages = append(l.Storages, *storage.hash)
		}
	}
	for _, key := range s.all(keyClass) {
		if field := key.Fields[keyField]; field != 0 && len(l.Keys) < MaxCopies {
			l.Keys = append(l.Keys, Key{key.Statics, field})
		}
	}
	var unknown error
	for _, f := range slices.Backward(s.found) {
		step := steps[f.name]
		class := Class{Klass: f.klass, Role: step.role}
		for _, name := range step.fields {
			class.Fields = append(class.Fields, f.Fields[name])
		}
		switch {
		case otherTracers[f.name] != "":
			unknown = fmt.Errorf("%w (it has %s)", ErrUnknownTracer, otherTracers[f.name])
		case slices.Contains(class.Fields, 0):
			unknown = fmt.Errorf("%w (%s has other fields)", ErrUnknownTracer, f.Name)
		case step.role != 0 && len(l.Classes) < MaxClasses:
			l.Classes = append(l.Classes, class)
		}
	}
	l.StorageCount = len(l.Storages)
	has := func(role Role) bool {
		return slices.ContainsFunc(l.Classes, func(c Class) bool { return c.Role == role })
	}
	switch {
	case l.StorageCount > 0 && len(l.Keys) > 0 && has(Context) && has(Span) && has(SpanContext) &&
		!slices.Contains([]hotspot.Offset{l.Locals, l.Table, l.StringValue, l.Referent, l.EntryValue}, 0):
		return l, nil
	case unknown != nil:
		return nil, unknown
	case len(l.Keys) > 0 && has(Span) && len(s.all(storageClass)) == 0:
		return nil, fmt.Errorf("%w (it has a ContextStorage of its own)", ErrUnknownTracer)
	}
	return nil, ErrNoTracer
}
