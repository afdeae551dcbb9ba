// Package reduce makes less of profiles: it merges them, and thins what is still too large.
package reduce

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/jvmtap/jvmtap/internal/pprof/convert"
)

// The labels of a sample that views know.
const (
	ThreadLabel   = "thread.name"
	ThreadIDLabel = "thread.id"
	StateLabel    = "thread.state"
	PIDLabel      = "process.pid"
	// VirtualThreadLabel differs for each request, in a server that runs them on virtual threads.
	VirtualThreadLabel = "jvm.thread.virtual.id"
)

const maxComments = 200

// IsSnapshot reports whether each profile of a type is a state, which must not be added to an earlier one.
func IsSnapshot(profileType string) bool {
	return slices.Contains([]string{"heap", "heap_objects", "holders", "holders_objects", "native", "native_blocks", "inuse_space", "inuse_objects"}, profileType)
}

// Merge adds up profiles, in the sample types that all of them have. It changes them.
func Merge(profiles []*profile.Profile) (*profile.Profile, error) {
	for _, p := range profiles {
		p.PeriodType = profiles[0].PeriodType // Values add up whatever triggered the samples.
	}
	var merged *profile.Profile
	err := profile.CompatibilizeSampleTypes(profiles)
	if err == nil {
		merged, err = profile.Merge(profiles)
	}
	if err != nil {
		return nil, fmt.Errorf("these profiles measure different things (%w); choose one process", err)
	}
	merged.Comments = merged.Comments[:min(len(merged.Comments), maxComments)]
	return merged, nil
}

// JoinRequests removes the labels that keep the samples of different requests from being added up.
func JoinRequests(p *profile.Profile) {
	p.RemoveLabel(convert.TraceLabel)
	p.RemoveLabel(convert.SpanLabel)
	for _, s := range p.Sample {
		if id, virtual := s.NumLabel[VirtualThreadLabel]; virtual && slices.Equal(id, s.NumLabel[ThreadIDLabel]) {
			delete(s.NumLabel, ThreadIDLabel)
			delete(s.NumUnit, ThreadIDLabel)
		}
	}
	p.RemoveNumLabel(VirtualThreadLabel)
}

// ThreadPattern makes a filter of a thread's name, in which * matches any text.
func ThreadPattern(name string) (*regexp.Regexp, error) {
	pattern, err := regexp.Compile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(name), `\*`, ".*") + "$")
	if err != nil {
		return nil, errors.New("the thread filter is not usable; give a thread's name, with * for any text")
	}
	return pattern, nil
}

// MainColumn is the index of the sample type that pprof shows first.
func MainColumn(p *profile.Profile) int {
	index, _ := p.SampleIndexByName("") // The empty name cannot fail.
	return index
}

// Total adds up the main column.
func Total(p *profile.Profile) (sum int64) {
	column := MainColumn(p)
	for _, s := range p.Sample {
		sum += s.Value[column]
	}
	return sum
}

// Depth counts a sample's frames, the inlined ones too.
func Depth(s *profile.Sample) (frames int) {
	for _, location := range s.Location {
		frames += max(1, len(location.Line))
	}
	return frames
}

// Frames counts a profile's frames, and perSample more for each sample.
func Frames(p *profile.Profile, perSample int) (frames int) {
	for _, s := range p.Sample {
		frames += perSample + Depth(s)
	}
	return frames
}

// Heaviest returns so many keys, those with the largest values first.
func Heaviest[K, V cmp.Ordered](weights map[K]V, count int) []K {
	keys := slices.AppendSeq([]K{}, maps.Keys(weights))
	slices.SortFunc(keys, func(a, b K) int { return cmp.Or(cmp.Compare(weights[b], weights[a]), cmp.Compare(a, b)) })
	return keys[:min(len(keys), count)]
}
