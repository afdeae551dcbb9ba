package tracer

import (
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/jvmtap/jvmtap/hotspot/remote"
)

// A path leads from one object to another, reads something on its way, or fails. The functions in this file are the
// words in which rows are written.
//
// A field is named "field" in the row's own class, and "package.Class#field" where the Java type of the reference
// guarantees that class. A path that needs a class or field which the JVM lacks is left out of the program.
type path struct {
	// classes and constants are what it may need.
	classes   []string
	constants []constant
	// compile returns nil if the JVM lacks something. own is the row's class, or nil.
	compile func(c *compiler, own *found) code
}

// A constant is an int that never changes, and is reached from a static field: "package.Class#STATIC.field.field".
type constant string

func (c constant) split() (class string, fields []string) {
	class, rest, _ := strings.Cut(string(c), "#")
	return class, strings.Split(rest, ".")
}

// code is a part of a program. Each Next is relative to its own step.
type code []instruction

type instruction struct {
	Step
	// goal is what a Call leads to.
	goal *goal
}

func op(o Op) code                  { return code{{Step: Step{Op: o}}} }
func opWith(o Op, value int64) code { return code{{Step: Step{Op: o, Value: value}}} }
func jump(o Op, distance int) code  { return code{{Step: Step{Op: o, Next: distance}}} }
func fixed(parts ...code) path {
	return path{compile: func(*compiler, *found) code { return join(parts...) }}
}
func isMissing(part code) bool         { return part == nil }
func opAt(o Op, at remote.Offset) code { return code{{Step: Step{Op: o, Offset: at}}} }

// join returns nil if a part is missing.
func join(parts ...code) code {
	if slices.ContainsFunc(parts, isMissing) {
		return nil
	}
	return append(code{}, slices.Concat(parts...)...)
}

// firstOf tries each alternative that is not missing, and goes on from the first that succeeds.
func firstOf(alternatives ...code) (all code) {
	for _, one := range slices.Backward(alternatives) {
		if all == nil {
			all = one
		} else if one != nil {
			all = join(jump(Try, len(one)+2), one, jump(Keep, len(all)+1), all)
		}
	}
	return all
}

func combine(paths []path, how func(...code) code) (whole path) {
	for _, p := range paths {
		whole.classes, whole.constants = append(whole.classes, p.classes...), append(whole.constants, p.constants...)
	}
	whole.compile = func(c *compiler, own *found) code {
		parts := make([]code, len(paths))
		for i, p := range paths {
			parts[i] = p.compile(c, own)
		}
		return how(parts...)
	}
	return whole
}

// then follows each path from where the last one has ended.
func then(paths ...path) path { return combine(paths, join) }

// either follows the first path that succeeds.
func either(paths ...path) path { return combine(paths, firstOf) }

// with follows a path, which must succeed, and returns to where it began.
func with(paths ...path) path {
	return combine(paths, func(parts ...code) code {
		body := join(parts...)
		return join(jump(Try, len(body)+2), body, jump(Back, 2), op(Fail))
	})
}

// maybe is like with, but the path may fail or be missing.
func maybe(paths ...path) path {
	return combine(paths, func(parts ...code) code {
		body := join(parts...)
		if body == nil {
			return code{}
		}
		return join(jump(Try, len(body)+2), body, jump(Back, 1))
	})
}

// unless fails if a path succeeds, and otherwise stays where it is.
func unless(paths ...path) path {
	return combine(paths, func(parts ...code) code {
		body := join(parts...)
		if body == nil {
			return code{}
		}
		return join(jump(Try, len(body)+3), body, jump(Keep, 1), op(Fail))
	})
}

// to follows the row of a goal that applies to the current object.
func to(g *goal) path {
	return path{compile: func(c *compiler, _ *found) code {
		if !c.reaches(g) {
			return nil
		}
		return code{{Step: Step{Op: Call}, goal: g}}
	}}
}

// loaded stays where it is, and keeps its row out of the program of a JVM that lacks a class.
func loaded(class string) path {
	return path{classes: []string{class}, compile: func(c *compiler, _ *found) code {
		if len(c.classes[class]) == 0 {
			return nil
		}
		return code{}
	}}
}

func atField(name string, o Op, value int64) path {
	class, field, qualified := strings.Cut(name, "#")
	var p path
	if qualified {
		p.classes = []string{class}
	} else {
		field = name
	}
	p.compile = func(c *compiler, own *found) code {
		if qualified {
			own = first(c.copies(class, own))
		}
		if own == nil || own.Fields[field] == 0 {
			return nil
		}
		return code{{Step: Step{Op: o, Offset: own.Fields[field], Value: value}}}
	}
	return p
}

// field follows a reference.
func field(name string) path { return atField(name, Field, 0) }

// byteIn, intIn and longIn read a number, for the paths below.
func byteIn(name string) path { return atField(name, Number, 1) }
func intIn(name string) path  { return atField(name, Number, 4) }
func longIn(name string) path { return atField(name, Number, 8) }

// atLeast, hasBits and equals fail unless the number that was read last is so.
func atLeast(value int64) path { return fixed(opWith(AtLeast, value)) }
func hasBits(bits int64) path  { return fixed(opWith(HasBits, bits)) }
func equals(value int64) path {
	return fixed(code{{Step: Step{Op: IfEqual, Value: value, Next: 2}}}, op(Fail))
}

var (
	// nothing fails. It is the path of a class that is known to hold no span.
	nothing = fixed(op(Fail))

	// These take the number that was read last.
	asTraceHigh, asTraceLow, asSpan = fixed(op(TraceHigh)), fixed(op(TraceLow)), fixed(op(Span))
	// These take the current object, a String of hexadecimal digits.
	asTraceHex, asSpanHex = then(characters, fixed(op(TraceHex))), then(characters, fixed(op(SpanHex)))
	// isSampled notes that the span is exported.
	isSampled = fixed(op(Sampled))

	// These take the current object, if it is a String.
	asMethod, asRoute = then(to(text), fixed(op(Method))), then(to(text), fixed(op(Route)))
	// isRequest says that the current object is the same for all of a request's samples. Those that come before its route is
	// known then get it later.
	isRequest = fixed(op(Request))

	characters = then(field("java.lang.String#value"), fixed(op(Open)))
)

// byConstant tries some code with each copy's value of a constant as the key.
func byConstant(name constant, use path) path {
	class, _ := name.split()
	return path{append([]string{class}, use.classes...), []constant{name}, func(c *compiler, own *found) code {
		var alternatives []code
		for _, holder := range c.copies(class, own) {
			if value, known := holder.constants[name]; known {
				alternatives = append(alternatives, join(opWith(Key, int64(value)), use.compile(c, own)))
			}
		}
		return firstOf(alternatives...)
	}}
}

// threadLocal leads from a Thread to its value of the ThreadLocal at "package.Class#STATIC.field.field".
func threadLocal(name string) path { return localIn("threadLocals", name) }

// inheritedLocal does the same for an InheritableThreadLocal.
func inheritedLocal(name string) path { return localIn("inheritableThreadLocals", name) }

func localIn(locals, name string) path {
	const entry = "java.lang.ThreadLocal$ThreadLocalMap$Entry"
	isOurs := then(field(entry+"#referent"), intIn("java.lang.ThreadLocal#threadLocalHashCode"), fixed(op(SameHash)))
	// The table is probed in order from the hash, up to an empty slot.
	probe := combine([]path{isOurs}, func(parts ...code) code {
		test := parts[0]
		return join(op(Bucket), jump(Try, len(test)+2), test, jump(Back, 2), code{{Step: Step{Op: Advance, Value: 1, Next: -len(test) - 3}}})
	})
	return then(field("java.lang.Thread#"+locals), field("java.lang.ThreadLocal$ThreadLocalMap#table"), fixed(op(Open)),
		byConstant(constant(name+".threadLocalHashCode"), then(probe, field(entry+"#value"))))
}

// elementAt leads from an array to the element whose index is a constant.
func elementAt(index constant) path {
	return then(fixed(op(Open)), byConstant(index, fixed(op(Element))))
}

// isAt fails unless the number that was read last is a constant.
func isAt(index constant) path { return byConstant(index, fixed(op(SameHash))) }

// valueAfter leads from an array that has keys and values in turn to the value whose key is in "package.Class#STATIC".
func valueAfter(static string) path {
	class, name, _ := strings.Cut(static, "#")
	search := join(op(ObjectKey), op(Indexed), jump(IfKey, 2),
		code{{Step: Step{Op: Advance, Value: 2, Next: -2}}, {Step: Step{Op: Advance, Value: 1, Next: 1}}}, op(Indexed))
	return then(fixed(op(Open)), path{classes: []string{class}, compile: func(c *compiler, own *found) code {
		var alternatives []code
		for _, holder := range c.copies(class, own) {
			if offset := holder.Fields[name]; offset != 0 {
				alternatives = append(alternatives, join(opWith(Root, int64(holder.Statics)), opAt(Field, offset), search))
			}
		}
		return firstOf(alternatives...)
	}})
}

// valueOf leads from a HashMap or a ConcurrentHashMap to the value of a String. Keys are compared by their hash.
func valueOf(key string) path {
	var hash uint32
	for _, unit := range utf16.Encode([]rune(key)) {
		hash = 31*hash + uint32(unit)
	}
	return then(fixed(opWith(Key, int64(hash^hash>>16))), to(mapValue))
}

func first(copies []*found) *found {
	if len(copies) == 0 {
		return nil
	}
	return copies[0]
}
