package naming

import (
	"strings"

	"github.com/jvmtap/jvmtap/internal/marker"
	"github.com/jvmtap/jvmtap/internal/model"
)

// FormatStack formats a stack as Throwable.printStackTrace does, with a "\tat " line for each Java frame and each
// marker. Like Java, it leaves out lambda forms and the classes made for lambdas.
func FormatStack(stack model.Stack) string {
	var text strings.Builder
	for _, location := range stack {
		start := text.Len()
		for _, line := range location.Lines {
			// The guessed frames may all be hidden, and then nothing is left to mark.
			marks := line.Function.Marker == marker.Approximate && text.Len() > start
			if line.Function.Java && !isHidden(line.Function) || location.Kind == model.Marker || marks {
				text.WriteString("\tat " + line.String() + "\n")
			}
		}
	}
	return text.String()
}

func isHidden(function *model.Function) bool {
	return strings.HasPrefix(function.Name, "java.lang.invoke.LambdaForm$") || strings.Contains(function.Name, "$$Lambda.")
}

// FormatStackForSpan is FormatStack, cut at 64 KiB.
func FormatStackForSpan(stack model.Stack) string {
	room := 64 << 10
	for i, location := range stack {
		for _, line := range location.Lines {
			room -= len(line.Function.Name) + len(line.Function.File) + len("\tat (:1234)\n")
		}
		if room < 0 {
			return FormatStack(append(stack[:i:i], model.Mark(marker.Truncated)))
		}
	}
	return FormatStack(stack)
}
