// Package collapsed writes the model as collapsed stacks, the text that flame graph tools read.
package collapsed

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/terminal"
)

// Write writes a line for each stack, root first. The figure is in
// samples for cpu and wall, and else in the profile's own unit. The leaf of an
// off_cpu stack is its cause, with its peer or folder. The root of a
// stack in a request is its endpoint.
func Write(w io.Writer, report model.Report) error {
	totals := map[string]int64{}
	for _, p := range report.Profiles {
		for _, sample := range p.Samples {
			if sample.Endpoint != "" {
				sample.Stack = append(slices.Clip(sample.Stack), model.Synthetic(model.Stub, "["+sample.Endpoint+"]"))
			}
			if p.Type == model.OffCPU {
				cause := strings.TrimSpace(string(sample.Wait.Cause) + " " + sample.Wait.Subject())
				totals[collapse(append(model.Stack{model.Synthetic(model.Stub, "["+cause+"]")}, sample.Stack...))] += sample.Value
			} else if p.Period > 0 {
				totals[collapse(sample.Stack)] += sample.Count
			} else {
				totals[collapse(sample.Stack)] += sample.Value
			}
		}
	}
	out := bufio.NewWriter(w)
	for _, stack := range slices.Sorted(maps.Keys(totals)) {
		fmt.Fprintln(out, stack, totals[stack])
	}
	return out.Flush()
}

func collapse(stack model.Stack) string {
	var names []string
	add := func(name string) { names = append(names, terminal.Safe(strings.ReplaceAll(name, ";", ":"))) }
	for _, location := range stack {
		if len(location.Lines) == 0 {
			add("[" + path.Base(location.Mapping.File) + "]")
		}
		for _, line := range location.Lines {
			add(line.Function.Name)
		}
	}
	if len(names) == 0 {
		return "[no frames]"
	}
	slices.Reverse(names)
	return strings.Join(names, ";")
}
