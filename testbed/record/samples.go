package record

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jvmtap/jvmtap/internal/marker"
	"github.com/jvmtap/jvmtap/internal/model"
)

// Samples are some of a profile's samples.
type Samples []model.Sample

// Where keeps the samples that pass a test.
func (s Samples) Where(keep func(model.Sample) bool) Samples {
	return slices.DeleteFunc(slices.Clone(s), func(sample model.Sample) bool { return !keep(sample) })
}

// OfThreads keeps the samples of threads whose names start with a prefix.
func (s Samples) OfThreads(prefix string) Samples {
	return s.Where(func(sample model.Sample) bool { return strings.HasPrefix(sample.Thread.Name, prefix) })
}

// With keeps the samples that have a frame of this function.
func (s Samples) With(function string) Samples {
	return s.Where(func(sample model.Sample) bool { return slices.Contains(Names(sample.Stack), function) })
}

// Count adds up the counts.
func (s Samples) Count() (count int64) {
	for _, sample := range s {
		count += sample.Count
	}
	return count
}

// Value adds up the nanoseconds or bytes.
func (s Samples) Value() (value int64) {
	for _, sample := range s {
		value += sample.Value
	}
	return value
}

// Percent is part's share of s by value. It is NaN without samples, which fails every comparison.
func (s Samples) Percent(part Samples) float64 {
	return 100 * float64(part.Value()) / float64(s.Value())
}

var roots = []string{"java.lang.Thread.run", "jdk.internal.vm.Continuation.enter"}

// IsWhole reports whether a stack is complete: it has no marker, and ends where a platform or virtual thread starts.
func IsWhole(sample model.Sample) bool {
	names := Names(sample.Stack)
	return len(names) > 0 && slices.Contains(roots, names[len(names)-1]) && sample.Stack.Failure() == marker.None
}

// Whole is the percentage of whole stacks.
func (s Samples) Whole() float64 { return s.Percent(s.Where(IsWhole)) }

// Broken describes the commonest stacks that are not whole.
func (s Samples) Broken() string {
	return s.Where(func(sample model.Sample) bool { return !IsWhole(sample) }).String()
}

// String describes the commonest stacks.
func (s Samples) String() string {
	const stacks, ends = 12, 5
	counts := map[string]int64{}
	for _, sample := range s {
		names := Names(sample.Stack)
		if len(names) > 2*ends {
			names = slices.Concat(names[:ends], []string{"..."}, names[len(names)-ends:])
		}
		counts[strings.TrimSpace(string(sample.Wait.Cause)+" "+strings.Join(names, " < "))] += sample.Count
	}
	sorted := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Compare(counts[b], counts[a]) })
	var text strings.Builder
	for _, stack := range sorted[:min(len(sorted), stacks)] {
		fmt.Fprintf(&text, "%6d %s\n", counts[stack], stack)
	}
	return text.String()
}

// Names returns a stack's functions, leaf first, inlined ones included. A frame without a symbol has its file's name.
// The marker of a guess stands for no frame, and is left out.
func Names(stack model.Stack) []string {
	var names []string
	for _, location := range stack {
		if len(location.Lines) == 0 {
			names = append(names, location.Mapping.File[strings.LastIndex(location.Mapping.File, "/")+1:])
		}
		for _, line := range location.Lines {
			if line.Function.Marker != marker.Approximate {
				names = append(names, line.Function.Name)
			}
		}
	}
	return names
}

// JavaLines returns a stack's Java frames, leaf first.
func JavaLines(stack model.Stack) []model.Line {
	var lines []model.Line
	for _, location := range stack {
		for _, line := range location.Lines {
			if line.Function.Java {
				lines = append(lines, line)
			}
		}
	}
	return lines
}
