package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jvmtap/jvmtap/internal/model"
)

// Heaviest returns a table's keys by falling weight.
func Heaviest[K cmp.Ordered, V any, W cmp.Ordered](table map[K]V, weight func(V) W) []K {
	weights := make(map[K]W, len(table))
	for key, value := range table {
		weights[key] = weight(value)
	}
	return slices.SortedFunc(maps.Keys(table), func(a, b K) int { return cmp.Or(cmp.Compare(weights[b], weights[a]), cmp.Compare(a, b)) })
}

// Group is some samples that have something in common.
type Group struct {
	Key string
	Samples
}

// By divides samples into groups, the heaviest first.
func (s Samples) By(key func(*Sample) string) []Group {
	byKey := map[string]Samples{}
	for _, sample := range s {
		name := key(sample)
		byKey[name] = append(byKey[name], sample)
	}
	groups := make([]Group, 0, len(byKey))
	for _, name := range Heaviest(byKey, Samples.Total) {
		groups = append(groups, Group{name, byKey[name]})
	}
	return groups
}

// Top returns the heaviest group of By, which is empty if there are no samples.
func (s Samples) Top(key func(*Sample) string) Group {
	if groups := s.By(key); len(groups) > 0 {
		return groups[0]
	}
	return Group{}
}

// Where returns the samples that pass a test.
func (s Samples) Where(passes func(*Sample) bool) (passed Samples) {
	for _, sample := range s {
		if passes(sample) {
			passed = append(passed, sample)
		}
	}
	return passed
}

// Of returns the waits with a cause.
func (s Samples) Of(cause model.WaitCause) Samples {
	return s.Where(func(sample *Sample) bool { return sample.Wait.Cause == cause })
}

// Total adds up the samples' values.
func (s Samples) Total() (total float64) {
	for _, sample := range s {
		total += sample.Value
	}
	return total
}

// Count adds up the samples' counts.
func (s Samples) Count() (count float64) {
	for _, sample := range s {
		count += sample.Count
	}
	return count
}

// ByPool is a key for By, as are the next four.
func ByPool(s *Sample) string { return s.Label.Pool }

// ByThread tells apart threads with one name, and the virtual threads of one carrier.
func ByThread(s *Sample) string {
	if s.Thread.VirtualID != 0 {
		return fmt.Sprint("v", s.Thread.VirtualID)
	}
	return fmt.Sprint(s.Thread.ID)
}

// ByClass is the class of a lock, an allocation or an exception.
func ByClass(s *Sample) string { return s.Class }

// ByMethod is the method of the sample's site.
func ByMethod(s *Sample) string { return s.Site.Method() }

// ByLine is the sample's site, with its line.
func ByLine(s *Sample) string { return s.Site.String() }

// Threads names the samples' threads by their pools, such as `8 threads of "work-*"`, and a lone thread by its name.
func (s Samples) Threads() string {
	var names []string
	for i, pool := range s.By(ByPool) {
		if i == Shown {
			names = append(names, "and more")
			break
		}
		if threads := len(pool.By(ByThread)); threads > 1 {
			names = append(names, Counted(threads, "thread")+" of "+Quoted(pool.Key))
		} else {
			names = append(names, Quoted(cmp.Or(pool.Samples[0].Thread.Name, pool.Key)))
		}
	}
	return strings.Join(names, ", ")
}
