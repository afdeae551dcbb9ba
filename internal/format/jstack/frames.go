package jstack

import (
	"fmt"
	"path"

	"github.com/jvmtap/jvmtap/internal/jvm/threaddump"
	"github.com/jvmtap/jvmtap/internal/model"
)

// frames formats each of a location's lines. A native frame shows its library where a Java frame shows its file.
func frames(location *model.Location, signatures bool) []string {
	var library string
	if location.Mapping != nil {
		library = "(" + path.Base(location.Mapping.File) + ")"
	}
	if len(location.Lines) == 0 {
		return []string{fmt.Sprintf("%#x%s", uint64(location.Address), library)}
	}
	texts := make([]string, len(location.Lines))
	for i, line := range location.Lines {
		if signatures && line.Function.Java {
			signed := *line.Function
			signed.Name, line.Function = signed.SystemName, &signed
		}
		texts[i] = line.String() + library
	}
	return texts
}

func stackFrames(stack model.Stack, signatures bool) []string {
	all := []string{}
	for _, location := range stack {
		all = append(all, frames(location, signatures)...)
	}
	return all
}

// frameIndex returns the index, in the result of stackFrames, of the frame that holds a monitor.
func frameIndex(t *threaddump.Thread, held threaddump.Held) int {
	index := held.Line
	for _, location := range t.Stack[:held.Location] {
		index += max(len(location.Lines), 1)
	}
	return index
}
