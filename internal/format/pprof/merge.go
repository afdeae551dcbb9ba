package pprof

import (
	"fmt"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/jvmtap/jvmtap/internal/model"
)

const maxComments = 200

// Merge adds up profiles, in the sample types that all of them have. It changes them. Samples of the result may share their label maps.
func Merge(profiles []*profile.Profile) (*profile.Profile, error) {
	for _, p := range profiles {
		p.PeriodType = profiles[0].PeriodType // Values add up whatever triggered the samples.
	}
	var merged *profile.Profile
	err := profile.CompatibilizeSampleTypes(profiles)
	if err == nil {
		merged, err = mergeSharingLabels(profiles)
	}
	if err != nil {
		return nil, fmt.Errorf("these profiles measure different things (%w); choose one JVM", err)
	}
	// Each interval has a share of its own. The lowest stands for all, and comes first so that it is never cut.
	if share := SampledShare(merged); share < 1 {
		merged.Comments = slices.DeleteFunc(merged.Comments, func(comment string) bool { return strings.HasPrefix(comment, SharePrefix) })
		merged.Comments = slices.Insert(merged.Comments, 0, fmt.Sprint(SharePrefix, share))
	}
	merged.Comments = merged.Comments[:min(len(merged.Comments), maxComments)]
	return merged, nil
}

// joinRequests removes the labels that keep the samples of different requests from being added up.
func joinRequests(p *profile.Profile) {
	p.RemoveLabel(TraceLabel)
	p.RemoveLabel(SpanLabel)
	for _, s := range p.Sample {
		if id, virtual := s.NumLabel[model.VirtualThreadIDKey]; virtual && slices.Equal(id, s.NumLabel[model.ThreadIDKey]) {
			delete(s.NumLabel, model.ThreadIDKey)
			delete(s.NumUnit, model.ThreadIDKey)
		}
	}
	p.RemoveNumLabel(model.VirtualThreadIDKey)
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
