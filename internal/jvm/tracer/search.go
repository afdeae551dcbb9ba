package tracer

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
)

// Why a JVM gives no ids.
var (
	ErrNoTracer      = errors.New("it has not started a span with the OpenTelemetry Java agent or SDK")
	ErrUnknownTracer = errors.New("its tracer is not one that jvmtap knows, so its samples get no trace ids; the OpenTelemetry Java agent and SDK are known")
)

const (
	// maxFound bounds the classes that a Search remembers.
	maxFound = 256
	// maxEffort bounds one look, in classes passed. Reading a class's fields counts as classEffort of those.
	maxEffort, classEffort = 1 << 18, 256
	// The rest after a look is about fifty times what the look took.
	shortestRest, restForEffort = 200 * time.Millisecond, 150 * time.Microsecond
	// recheckInterval is the time between two looks for classes that have been unloaded.
	recheckInterval = 30 * time.Second
)

// Classes is a hotspot.VM.
type Classes interface {
	Subclasses(oops.Klass) iter.Seq2[oops.Klass, string]
	Class(oops.Klass) (oops.Class, error)
	StaticInt(statics remote.Address, object, field remote.Offset) (int32, error)
}

// Search follows the classes of one JVM. Each look reads only those that were loaded since the last.
type Search struct {
	vm              Classes
	effort          int
	next, rechecked time.Time
	// objects stands for java.lang.Object.
	objects found
	found   []*found
}

type found struct {
	oops.Class
	klass oops.Klass
	// name is unshaded.
	name string
	// newest is the subclass at which the next look can stop.
	newest subclass
	// hash is set once a storage's class is initialised.
	hash *Hash
}

type subclass struct {
	klass oops.Klass
	name  string
}

// NewSearch has not looked yet.
func NewSearch(vm Classes) *Search { return &Search{vm: vm} }

// Look reports whether the layout may have changed. It does nothing while it rests from the last look.
func (s *Search) Look() (changed bool) {
	if time.Now().Before(s.next) {
		return false
	}
	s.effort = 0
	defer func() { s.next = time.Now().Add(max(shortestRest, time.Duration(s.effort)*restForEffort)) }()
	if time.Since(s.rechecked) > recheckInterval {
		s.rechecked, changed = time.Now(), s.forgetUnloaded()
	}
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
		if hash, err := s.hashOf(storage); err == nil {
			storage.hash, changed = &hash, true
		}
	}
	return changed || len(s.found) > before
}

// lookBelow marks a list as read only if it missed nothing.
func (s *Search) lookBelow(parent *found) {
	var newest subclass
	for klass, name := range s.vm.Subclasses(parent.klass) {
		if s.effort++; klass == 0 || s.effort > maxEffort {
			return
		}
		if newest.klass == 0 {
			newest = subclass{klass, name}
		}
		if (subclass{klass, name}) == parent.newest {
			break
		}
		name = unshaded(name)
		if !isWanted(name) || len(s.found) == maxFound || slices.ContainsFunc(s.found, func(f *found) bool { return f.klass == klass }) {
			continue
		}
		s.effort += classEffort
		class, err := s.vm.Class(klass)
		if err != nil {
			return
		}
		s.found = append(s.found, &found{Class: class, klass: klass, name: name})
	}
	parent.newest = newest
}

// forgetUnloaded reports whether it dropped a class. All lists are then read anew, since a new copy of the
// class may have been passed over for having the old one's address.
func (s *Search) forgetUnloaded() bool {
	before := len(s.found)
	s.found = slices.DeleteFunc(s.found, func(f *found) bool {
		if strings.HasPrefix(f.name, "java.") {
			return false
		}
		s.effort += classEffort
		class, err := s.vm.Class(f.klass)
		if err != nil || class.Name != f.Name || class.Statics != f.Statics {
			return true
		}
		// Even the root can be used again, and then only the hash differs.
		hash, err := s.hashOf(f)
		return f.hash != nil && err == nil && hash != *f.hash
	})
	if len(s.found) == before {
		return false
	}
	for _, parent := range append(slices.Clip(s.found), &s.objects) {
		parent.newest = subclass{}
	}
	return true
}

func (s *Search) hashOf(storage *found) (Hash, error) {
	if storage.name != storageClass {
		return 0, nil
	}
	hash, err := s.vm.StaticInt(storage.Statics, storage.Fields[storageField], s.field(localClass, "threadLocalHashCode"))
	return Hash(hash), err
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
func (s *Search) field(class, name string) remote.Offset {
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
		!slices.Contains([]remote.Offset{l.Locals, l.Table, l.StringValue, l.Referent, l.EntryValue}, 0):
		return l, nil
	case unknown != nil:
		return nil, unknown
	case len(l.Keys) > 0 && has(Span) && len(s.all(storageClass)) == 0:
		return nil, fmt.Errorf("%w (it has a ContextStorage of its own)", ErrUnknownTracer)
	}
	return nil, ErrNoTracer
}
