package triage

import (
	"slices"
	"strings"

	"github.com/jvmtap/jvmtap/internal/marker"
	"github.com/jvmtap/jvmtap/internal/model"
)

// frame is a call of a Java method, be it inlined or not.
type frame struct {
	model.Line
	guessed bool
	// mayHide is set for the running frame of compiled code, which may contain inlined methods that the JIT did not
	// record.
	mayHide bool
}

func (f frame) String() string { return f.Line.String() }

// framesOf returns the Java frames, leaf first.
func framesOf(stack model.Stack) (frames []frame) {
	for _, location := range stack {
		guesses := location.Guessed()
		for i, line := range location.Lines {
			if line.Function.Java {
				frames = append(frames, frame{line, i < guesses, len(frames) == 0 && (location.Kind == model.C1 || location.Kind == model.C2)})
			}
		}
	}
	return frames
}

var jdkPackages = []string{"java.", "javax.", "jdk.", "sun.", "com.sun."}

// isOwn reports whether a method belongs to the application or a library, rather than the JDK.
func isOwn(method string) bool {
	inPackage := func(prefix string) bool { return strings.HasPrefix(method, prefix) }
	return !slices.ContainsFunc(jdkPackages, inPackage) && !strings.Contains(method, "$$Lambda")
}

// blamed returns the innermost frame outside the JDK, or else the innermost.
func blamed(frames []frame) (f frame, ok bool) {
	if len(frames) == 0 {
		return f, false
	}
	return frames[max(slices.IndexFunc(frames, func(f frame) bool { return isOwn(f.Function.Name) }), 0)], true
}

func marked(text string, guessed bool) string {
	if guessed {
		return text + " " + marker.Approximate.Name()
	}
	return text
}

// at describes a stack's location, as a phrase to follow a thread's name.
func at(stack model.Stack) string {
	if f, ok := blamed(framesOf(stack)); ok {
		return " at " + marked(f.String(), f.guessed)
	}
	return ""
}

// atPrinted is at, for the code.stacktrace of an event.
func atPrinted(attributes []model.Attribute) string {
	for line := range strings.Lines(attribute(attributes, "code.stacktrace").Text) {
		if call, _ := strings.CutPrefix(strings.TrimSpace(line), "at "); isOwn(call) && !strings.HasPrefix(call, "[") {
			return " at " + call
		}
	}
	return ""
}
