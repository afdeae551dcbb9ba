// Package naming turns the kernel's raw frames and thread ids into names, for one JVM.
package naming

import (
	"sync/atomic"
	"time"

	"github.com/jvmtap/jvmtap/hotspot"
	"github.com/jvmtap/jvmtap/hotspot/codecache"
	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/internal/bounded"
	"github.com/jvmtap/jvmtap/internal/jvm/inlining"
	"github.com/jvmtap/jvmtap/internal/marker"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

// Namer names each distinct frame once. It is not safe for concurrent use.
type Namer struct {
	vm        *hotspot.VM
	code      *codecache.Resolver
	maxDepth  int
	modules   map[codecache.Cookie]Module
	locations *bounded.Cache[unwinder.Frame, *model.Location]
	functions *bounded.Cache[*codecache.Method, *model.Function]
	// tables holds nil for a compilation whose code could not be followed.
	tables *bounded.Cache[codecache.Cookie, *inlining.Table]
	places *bounded.Cache[placeKey, *model.Location]
	// graal says that the Graal JIT stands in for C2. guesses then holds what allGuessed has made.
	graal   bool
	guesses *bounded.Cache[*model.Location, *model.Location]
	threads threadNames
	limits  limits
}

// New returns a Namer whose stacks hold maxDepth frames at most, inlined ones included.
func New(vm *hotspot.VM, maxDepth int) (*Namer, error) {
	code, err := vm.Code.NewResolver()
	return &Namer{
		vm: vm, code: code, maxDepth: maxDepth, modules: map[codecache.Cookie]Module{}, limits: limits{held: new(atomic.Int64)},
		locations: bounded.New[unwinder.Frame, *model.Location](maxCached),
		functions: bounded.New[*codecache.Method, *model.Function](maxCached),
		tables:    bounded.NewSized[codecache.Cookie](maxCached, maxTableBytes, (*inlining.Table).Size),
		places:    bounded.New[placeKey, *model.Location](maxCached),
		graal:     vm.Enabled("UseJVMCICompiler"),
		guesses:   bounded.New[*model.Location, *model.Location](maxCached),
		threads:   threadNames{known: bounded.New[threadKey, *platformThread](maxCached)},
	}, err
}

var (
	truncated = model.Mark(marker.Truncated)
	// stale is the placeholder for a method that was unloaded, or whose JVM exited, before its name was read.
	stale = model.Mark(marker.StaleMethod)
)

// Stack resolves raw frames to a stack of named locations.
func (n *Namer) Stack(frames []unwinder.Frame) model.Stack {
	stack := make(model.Stack, 0, len(frames))
	room, belowJava := n.maxDepth, false
	for _, frame := range frames {
		location := n.location(frame)
		if n.graal && !belowJava && location.Kind == model.C2 {
			location = n.allGuessed(location)
		}
		belowJava = belowJava || frame.Kind == unwinder.Compiled || frame.Kind == unwinder.Interpreted
		if size := max(len(location.Lines), 1); size <= room {
			stack, room = append(stack, location), room-size
			continue
		}
		if room > 0 {
			stack = append(stack, innermost(location, room))
		}
		return append(stack, truncated)
	}
	return stack
}

func (n *Namer) location(frame unwinder.Frame) *model.Location {
	// An interrupt can come at any instruction, and there are too many of those to keep a location for each.
	anywhere := frame.Kind == unwinder.Compiled && frame.Interrupted
	if anywhere {
		if location, ok := n.placed(frame); ok {
			return location
		}
	} else if location, ok := n.locations.Get(frame); ok {
		return location
	}
	now := time.Now()
	if !n.limits.inTime(now) || !n.hasRoom(now) {
		return overLimit
	}
	var location *model.Location
	n.limits.spend(now, func() { location = n.name(frame) })
	if location != stale && frame.Kind != unwinder.Native && frame.Kind != unwinder.Compiled {
		n.limits.holdLocation(location)
	}
	if !anywhere {
		n.locations.Put(frame, location)
	}
	return location
}

func (n *Namer) name(frame unwinder.Frame) *model.Location {
	switch frame.Kind {
	case unwinder.Interpreted:
		return n.interpreted(frame)
	case unwinder.Compiled:
		return n.compiled(frame)
	case unwinder.Stub:
		name, err := n.code.StubName(frame.Address)
		if err != nil {
			// The kernel saw that it was one, so only the name is lost.
			name = "stub"
		}
		return model.Synthetic(model.Stub, name)
	case unwinder.Class:
		name, err := n.vm.Code.SampledClassName(oops.Klass(frame.Address), frame.Cookie)
		if err != nil {
			return model.Mark(marker.StaleClass)
		}
		return model.Synthetic(model.Class, name)
	case unwinder.Native:
		return n.native(frame)
	case unwinder.Kernel:
		return kernel(frame)
	default:
		return model.Mark(frame.Marker())
	}
}

func (n *Namer) interpreted(frame unwinder.Frame) *model.Location {
	method, err := n.code.Method(codecache.MethodAddress(frame.Address), frame.Cookie)
	if err != nil {
		return stale
	}
	scope := codecache.Scope{Method: method, BCI: codecache.BCI(frame.BCI), Located: frame.BCI != unwinder.UnknownBCI}
	return &model.Location{Kind: model.Interpreted, Lines: []model.Line{n.line(scope)}}
}

func (n *Namer) line(scope codecache.Scope) model.Line {
	method := scope.Method
	function, ok := n.functions.Get(method)
	if !ok {
		whole := method.Class + "." + method.Name + method.Descriptor
		function = &model.Function{
			Name: whole[:len(whole)-len(method.Descriptor)], SystemName: whole, File: method.SourceFile, Java: true, Native: method.Native,
		}
		hold(&n.limits, method, method.Size())
		hold(&n.limits, function, len(whole)+len(method.SourceFile))
		n.functions.Put(method, function)
	}
	if !scope.Located {
		return model.Line{Function: function}
	}
	return model.Line{Function: function, Number: method.Line(scope.BCI)}
}
