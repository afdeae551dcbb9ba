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

// These say why a JVM has no trace ids.
var (
	ErrNoTracer      = errors.New("it has not started a span with the OpenTelemetry Java agent or SDK")
	ErrUnknownTracer = errors.New("its tracer is not one that jvmtap knows, so its samples get no trace ids; the OpenTelemetry Java agent and SDK are known")
)

const (
	// maxFound bounds the classes that a Search remembers.
	maxFound = 256
	// maxEffort limits the classes that one Update visits. Reading a class's fields counts as classEffort visits.
	maxEffort, classEffort = 1 << 18, 256
	// After an Update, the search backs off for about fifty times as long as that took.
	minBackOff, backOffPerVisit = 200 * time.Millisecond, 150 * time.Microsecond
	// recheckInterval is the time between two checks for classes that have been unloaded.
	recheckInterval = 30 * time.Second
)

// Classes is the part of oops.Objects that a Search uses.
type Classes interface {
	Subclasses(oops.Klass) iter.Seq2[oops.Klass, string]
	Class(oops.Klass) (oops.Class, error)
	StaticInt(statics remote.Address, object, field remote.Offset) (int32, error)
}

// Search finds a tracer's classes in one JVM. Each Update reads only the classes that were loaded since the last.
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
	// name is the class's name in the API, as unshaded returns it.
	name string
	// newest is the newest subclass at the last Update. The next can stop when it reaches that class.
	newest subclass
	// hash is set for a context storage, once its class is initialized.
	hash *Hash
}

type subclass struct {
	klass oops.Klass
	name  string
}

// NewSearch returns a Search that has read nothing yet.
func NewSearch(vm Classes) *Search { return &Search{vm: vm} }

// Update reads the newly loaded classes, and reports whether the layout may have changed. It does nothing while it backs
// off from the last call.
func (s *Search) Update() (changed bool) {
	if time.Now().Before(s.next) {
		return false
	}
	s.effort = 0
	defer func() { s.next = time.Now().Add(max(minBackOff, time.Duration(s.effort)*backOffPerVisit)) }()
	if time.Since(s.rechecked) > recheckInterval {
		s.rechecked, changed = time.Now(), s.forgetUnloaded()
	}
	before := len(s.found)
	s.searchBelow(&s.objects)
	// The list grows during this loop.
	for i := 0; i < len(s.found); i++ {
		if parents[s.found[i].name] {
			s.searchBelow(s.found[i])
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

// searchBelow reads a class's new subclasses. It records how far it got only if it missed none.
func (s *Search) searchBelow(parent *found) {
	var newest subclass
	for klass, name := range s.vm.Subclasses(parent.klass) {
		s.effort++
		if klass == 0 || s.effort > maxEffort {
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

// forgetUnloaded drops the classes that have been unloaded, and reports whether there were any. All lists are then read
// again, since a new copy of a class may have been skipped because it has the old one's address.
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
		// A new copy may even reuse the root's address, and then only the hash differs.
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

// field returns a field's offset, or 0 if it is missing. No field has that offset.
func (s *Search) field(class, name string) remote.Offset {
	for _, f := range s.all(class) {
		return f.Fields[name]
	}
	return 0
}

// Layout returns the path to the ids, or an error that says why it is not known.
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
