package jfr

import (
	"cmp"
	"path"
	"strings"

	"github.com/jvmtap/jvmtap/internal/model"
)

// frameKind is the key of a frame's type. async-profiler's converter goes by the number, and other readers by the name.
type frameKind key

const (
	interpretedFrame frameKind = iota
	compiledFrame
	inlinedFrame
	nativeFrame
	cppFrame
	kernelFrame
)

var frameKindNames = [...]string{
	interpretedFrame: "Interpreted", compiledFrame: "JIT compiled", inlinedFrame: "Inlined", nativeFrame: "Native", cppFrame: "C++", kernelFrame: "Kernel",
}

const (
	// Every method needs a class and a descriptor, even one that is not Java's.
	markerClass  = "jvmtap"
	stubClass    = "stub"
	kernelClass  = "kernel"
	unknownClass = "(unknown class)"
	noDescriptor = "()V"

	nativeModifier = 0x100
)

// stacks turns stacks into one chunk's constants.
type stacks struct {
	*constants
	locations map[*model.Location]encoded
}

func newStacks(c *constants) stacks {
	for kind, name := range frameKindNames {
		c.put(frameKindType, key(kind), encoded{}.text(name))
	}
	return stacks{c, map[*model.Location]encoded{}}
}

func (s stacks) stack(stack model.Stack) key {
	count := 0
	for _, location := range stack {
		count += max(len(location.Lines), 1)
	}
	// The marker stays as a frame too, since it says why the root is missing.
	truncated := len(stack) > 0 && stack[len(stack)-1].Kind == model.Marker && len(stack[len(stack)-1].Lines) == 1
	value := make(encoded, 0, 8*count).bool(truncated).int(count)
	for _, location := range stack {
		frames, ok := s.locations[location]
		if !ok {
			frames = s.frames(location)
			// The key keeps the location alive.
			s.locations[location], s.size = frames, s.size+2*entryOverhead+len(frames)
		}
		value = append(value, frames...)
	}
	return s.intern(stackType, value)
}

func (s stacks) frames(location *model.Location) (frames encoded) {
	const unknownBytecodeIndex = 0
	lines := location.Lines
	if len(lines) == 0 {
		lines = []model.Line{{Function: &model.Function{Name: "[" + path.Base(location.Mapping.File) + "]"}}}
	}
	for i, line := range lines {
		var method key
		var kind frameKind
		if line.Function.Java {
			method, kind = s.javaMethod(line.Function), javaFrameKind(location.Kind, i < len(lines)-1)
		} else {
			var owner string
			owner, kind = foreignFrame(location, line.Function)
			method = s.method(s.classIn(noKey, owner), line.Function.Name, noDescriptor, 0)
		}
		frames = frames.key(method).int(line.Number).int(unknownBytecodeIndex).key(key(kind))
	}
	return frames
}

// javaFrameKind never says Native, even of a native method, since the converter would drop the name of its class.
func javaFrameKind(kind model.FrameKind, inlined bool) frameKind {
	switch {
	case inlined:
		return inlinedFrame
	case kind == model.Interpreted:
		return interpretedFrame
	default:
		return compiledFrame
	}
}

// foreignFrame returns what stands for the class of a function that is not Java's.
func foreignFrame(location *model.Location, function *model.Function) (owner string, kind frameKind) {
	switch location.Kind {
	case model.Kernel:
		return kernelClass, kernelFrame
	case model.Stub:
		return stubClass, nativeFrame
	case model.Native:
		// A leading bracket, as in [vdso], would mean an array.
		owner = cmp.Or(strings.Trim(path.Base(location.Mapping.File), "[]"), unknownClass)
		if strings.HasPrefix(function.SystemName, "_Z") {
			return owner, cppFrame
		}
		return owner, nativeFrame
	default:
		return markerClass, nativeFrame
	}
}

func (s stacks) javaMethod(function *model.Function) key {
	dot := strings.LastIndexByte(function.Name, '.')
	descriptor := strings.TrimPrefix(function.SystemName, function.Name)
	if !strings.HasPrefix(descriptor, "(") || !strings.Contains(descriptor, ")") {
		descriptor = noDescriptor
	}
	modifiers := 0
	if function.Native {
		modifiers = nativeModifier
	}
	return s.method(s.class(function.Name[:max(dot, 0)]), function.Name[dot+1:], descriptor, modifiers)
}

func (s stacks) method(class key, name, descriptor string, modifiers int) key {
	const hidden = false
	return s.intern(methodType, encoded{}.key(class).key(s.symbol(name)).key(s.symbol(descriptor)).int(modifiers).bool(hidden))
}

var primitiveCodes = map[string]string{"boolean": "Z", "byte": "B", "char": "C", "short": "S", "int": "I", "long": "J", "float": "F", "double": "D"}

// class takes a name as in source, such as java.lang.String[], and stores it as the JVM spells it.
func (s stacks) class(source string) key {
	element, brackets, isArray := strings.Cut(source, "[")
	if element == "" {
		return s.classIn(noKey, unknownClass)
	}
	name, inPackage := strings.ReplaceAll(element, ".", "/"), noKey
	if slash := strings.LastIndexByte(name, '/'); slash > 0 {
		inPackage = s.intern(packageType, encoded{}.key(s.symbol(name[:slash])))
	}
	if isArray {
		name = strings.Repeat("[", 1+strings.Count(brackets, "[")) + cmp.Or(primitiveCodes[name], "L"+name+";")
	}
	return s.classIn(inPackage, name)
}

func (s stacks) classIn(inPackage key, name string) key {
	const loader, modifiers = noKey, 0
	return s.intern(classType, encoded{}.key(loader).key(s.symbol(name)).key(inPackage).int(modifiers))
}
