package frames

import (
	"iter"
	"strings"

	"github.com/jvmtap/jvmtap/internal/marker"
	"github.com/jvmtap/jvmtap/internal/model"
)

// Call is a call of a Java method, be it inlined or not. Its zero value is none.
type Call struct {
	model.Line
	// Guessed is set for an inlined frame that is approximate.
	Guessed bool
	// MayHide is set for the running frame of compiled code, which may contain inlined methods that the JIT did not
	// record.
	MayHide bool
}

// Method returns the method's name, or nothing if there is no call.
func (c Call) Method() string {
	if c.Function == nil {
		return ""
	}
	return c.Function.Name
}

// String formats the call with its line, and marks a guess.
func (c Call) String() string {
	switch {
	case c.Function == nil:
		return "[no Java frame]"
	case c.Guessed:
		return c.Line.String() + " " + marker.Approximate.Name()
	default:
		return c.Line.String()
	}
}

// Calls yields a stack's Java frames, leaf first.
func Calls(stack model.Stack) iter.Seq[Call] {
	return func(yield func(Call) bool) {
		running := true
		for _, location := range stack {
			guesses, compiled := location.Guessed(), location.Kind == model.C1 || location.Kind == model.C2
			for i, line := range location.Lines {
				if !line.Function.Java {
					continue
				}
				if !yield(Call{line, i < guesses, running && compiled}) {
					return
				}
				running = false
			}
		}
	}
}

// Origins remembers the origins of functions, for a caller that looks at many stacks. A nil one remembers nothing.
type Origins map[*model.Function]Origin

// Of is OriginOf.
func (o Origins) Of(function *model.Function) Origin {
	origin, known := o[function]
	if !known {
		origin = OriginOf(function.Name)
		if o != nil {
			o[function] = origin
		}
	}
	return origin
}

// Blamed returns the innermost call in the application's code, or else in a library's, or else in the JDK's.
func (o Origins) Blamed(stack model.Stack) (blamed Call) {
	var best Origin
	for call := range Calls(stack) {
		if origin := o.Of(call.Function); origin > best {
			blamed, best = call, origin
		}
		if best == Application {
			break
		}
	}
	return blamed
}

// Blamed is Origins.Blamed for a single stack.
func Blamed(stack model.Stack) Call { return Origins(nil).Blamed(stack) }

// BlamedInText is Blamed for a stack in the format of printStackTrace. It returns the frame's text, or nothing.
func BlamedInText(stacktrace string) (blamed string) {
	var best Origin
	for line := range strings.Lines(stacktrace) {
		call, isFrame := strings.CutPrefix(strings.TrimSpace(line), "at ")
		if isFrame && !strings.HasPrefix(call, "[") && OriginOf(call) > best {
			blamed, best = call, OriginOf(call)
		}
	}
	return blamed
}

// ClassOf returns the class that is the leaf of a sample of allocation, waiting or exceptions, or nothing.
func ClassOf(stack model.Stack) string {
	if len(stack) == 0 || stack[0].Kind != model.Class {
		return ""
	}
	return NameOf(stack[0])
}
