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
	ErrNoTracer      = errors.New("it has not used OpenTelemetry, Micrometer Tracing, Brave or Datadog's agent")
	ErrUnknownTracer = errors.New("its tracer is not one that jvmtap knows, so its samples get no trace ids")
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
	StaticInt(statics remote.Address, static remote.Offset, path []string) (int32, error)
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
	// constants has each of its constants that could be read, which is once the class is initialized.
	constants map[constant]int32
}

func (f *found) isShaded() bool { return f.name != f.Name }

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
		if superclasses[s.found[i].name] {
			s.searchBelow(s.found[i])
		}
	}
	for _, f := range s.found {
		for _, name := range wantedClasses[f.name] {
			if _, known := f.constants[name]; known {
				continue
			}
			if value, err := s.read(f, name); err == nil {
				f.constants[name], changed = value, true
			}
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
		if _, wanted := wantedClasses[name]; !wanted || len(s.found) == maxFound || s.has(klass) {
			continue
		}
		s.effort += classEffort
		class, err := s.vm.Class(klass)
		if err != nil {
			return
		}
		s.found = append(s.found, &found{Class: class, klass: klass, name: name, constants: map[constant]int32{}})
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
		// A new copy may even reuse the root's address, and then only its constants differ.
		for name, known := range f.constants {
			if value, err := s.read(f, name); err == nil && value != known {
				return true
			}
		}
		return false
	})
	if len(s.found) == before {
		return false
	}
	for _, parent := range append(slices.Clip(s.found), &s.objects) {
		parent.newest = subclass{}
	}
	return true
}

func (s *Search) read(holder *found, name constant) (int32, error) {
	_, fields := name.split()
	static, ok := holder.Fields[fields[0]]
	if !ok {
		return 0, fmt.Errorf("%s has no field %s", holder.Name, fields[0])
	}
	s.effort += classEffort * (len(fields) - 1)
	return s.vm.StaticInt(holder.Statics, static, fields[1:])
}

// Layout returns the program that reads what is wanted, or nil if the JVM has nothing of that. The error says why no ids are
// read, if they are wanted. Endpoints may be read even so.
func (s *Search) Layout(wanted Wanted) (*Layout, error) {
	classes := map[string][]*found{}
	for _, f := range slices.Backward(s.found) {
		classes[f.name] = append(classes[f.name], f)
	}
	layout := compile(classes, wanted)
	if !wanted.Spans || layout != nil && len(layout.Tracers) > 0 {
		return layout, nil
	}
	for _, f := range s.found {
		if name := otherTracers[f.name]; name != "" {
			return layout, fmt.Errorf("%w (it has %s)", ErrUnknownTracer, name)
		}
	}
	if len(classes[otelSpanKey]) > 0 && len(classes[otelStorage]) == 0 {
		return layout, fmt.Errorf("%w (it has a ContextStorage of its own)", ErrUnknownTracer)
	}
	return layout, ErrNoTracer
}

// Awaits reports whether a class is one that the rows name, and that no Update has come across yet.
func (s *Search) Awaits(klass oops.Klass, name string) bool {
	_, wanted := wantedClasses[unshaded(name)]
	return wanted && !s.has(klass)
}

func (s *Search) has(klass oops.Klass) bool {
	return slices.ContainsFunc(s.found, func(f *found) bool { return f.klass == klass })
}
