package convert

import (
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/google/pprof/profile"
	"go.opentelemetry.io/collector/pdata/pprofile"
)

// placeLabel follows a sample through a merge, which makes new ones.
const placeLabel = "jvmtap.place"

// Join converts batches of one process and period, and gives one profile of each type, even of one that was
// split to fit gRPC.
func Join(batches iter.Seq[pprofile.Profiles]) ([]Profile, error) {
	var types []string
	parts := map[string][]Profile{}
	for batch := range batches {
		for part, err := range Convert(batch) {
			if err != nil {
				return nil, err
			}
			if parts[part.Type] = append(parts[part.Type], part); !slices.Contains(types, part.Type) {
				types = append(types, part.Type)
			}
		}
	}
	whole := make([]Profile, len(types))
	for i, name := range types {
		var err error
		if whole[i], err = join(parts[name]); err != nil {
			return nil, err
		}
	}
	return whole, nil
}

func join(parts []Profile) (Profile, error) {
	whole := parts[0]
	if len(parts) == 1 {
		return whole, nil
	}
	var profiles []*profile.Profile
	var times [][]time.Time
	for _, part := range parts {
		profiles = append(profiles, part.Pprof)
		for sample, at := range part.Times {
			sample.NumLabel = maps.Clone(sample.NumLabel)
			sample.NumLabel[placeLabel], times = []int64{int64(len(times))}, append(times, at)
		}
	}
	merged, err := profile.Merge(profiles)
	if err != nil {
		return whole, err
	}
	merged.DurationNanos = whole.Pprof.DurationNanos
	whole.Pprof, whole.Times = merged, map[*profile.Sample][]time.Time{}
	for _, sample := range merged.Sample {
		for _, place := range sample.NumLabel[placeLabel] {
			whole.Times[sample] = times[place]
		}
	}
	merged.RemoveNumLabel(placeLabel)
	return whole, nil
}
