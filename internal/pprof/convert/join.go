package convert

import (
	"iter"

	"github.com/google/pprof/profile"
	"go.opentelemetry.io/collector/pdata/pprofile"
)

// Join converts batches of one process and period, and gives one profile of each type, even of one that was
// split to fit gRPC.
func Join(batches iter.Seq[pprofile.Profiles]) ([]Profile, error) {
	var whole []Profile
	parts := map[string][]*profile.Profile{}
	for batch := range batches {
		for part, err := range Convert(batch) {
			if err != nil {
				return nil, err
			}
			if parts[part.Type] == nil {
				whole = append(whole, part)
			}
			parts[part.Type] = append(parts[part.Type], part.Pprof)
		}
	}
	for i, first := range whole {
		if len(parts[first.Type]) == 1 {
			continue
		}
		merged, err := profile.Merge(parts[first.Type])
		if err != nil {
			return nil, err
		}
		merged.DurationNanos, whole[i].Pprof = first.Pprof.DurationNanos, merged
	}
	return whole, nil
}
