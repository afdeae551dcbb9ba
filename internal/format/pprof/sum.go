package pprof

import (
	"slices"

	"github.com/google/pprof/profile"

	"github.com/jvmtap/jvmtap/internal/model"
)

const (
	// batchFrames is how much is parsed between two merges.
	batchFrames = 800_000
	// tableCost is the memory of a location and its function, expressed in frames.
	tableCost = 16
)

// Sum adds up any number of profiles in bounded memory. Past its limit it thins the rare stacks, and keeps the total of each
// JVM, version, endpoint and cause of waiting.
type Sum struct {
	// Limit is the most frames in the result.
	Limit int
	// JoinRequests adds up the samples of different requests. It may be set at any time.
	JoinRequests bool
	// Thinned reports whether the size limit was reached, so that rare stacks were sampled and are estimates.
	Thinned bool

	profiles []*profile.Profile
	pending  int
}

// Add takes over a profile.
func (s *Sum) Add(p *profile.Profile) error {
	s.profiles = append(s.profiles, p)
	s.pending += Frames(p, SampleCost) + tableCost*len(p.Location)
	if s.pending < batchFrames {
		return nil
	}
	return s.merge(s.Limit + min(s.Limit, batchFrames))
}

// Profile returns the sum, or nil if nothing was added.
func (s *Sum) Profile() (*profile.Profile, error) {
	if len(s.profiles) == 0 {
		return nil, nil
	}
	if err := s.merge(s.Limit); err != nil {
		return nil, err
	}
	sum := s.profiles[0]
	if s.Thinned && !slices.Contains(sum.Comments, ThinnedNote) {
		sum.Comments = append(sum.Comments, ThinnedNote)
	}
	return sum, nil
}

func (s *Sum) merge(limit int) error {
	if s.JoinRequests {
		for _, p := range s.profiles {
			joinRequests(p)
		}
	}
	merged, err := Merge(s.profiles)
	if err != nil {
		return err
	}
	type group struct {
		jvm               model.JVMID
		cause             model.WaitCause
		version, endpoint string
	}
	groups := map[group]int64{}
	merged, thinned := Thin(merged, limit, func(sample *profile.Sample) int64 {
		id := group{SampleJVM(sample), CauseOf(sample), SampleVersion(sample), EndpointOf(sample)}
		if _, known := groups[id]; !known {
			groups[id] = int64(len(groups))
		}
		return groups[id]
	})
	s.profiles, s.pending, s.Thinned = []*profile.Profile{merged}, 0, s.Thinned || thinned
	return nil
}
