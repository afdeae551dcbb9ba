package otlp

import (
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
)

const (
	timeBytes = 8
	waitBytes = timeBytes + 10
	// maxTimes is the most times that enter a batch at once.
	maxTimes = 8192
)

func hasTimes(sample *model.Sample) bool { return int64(len(sample.Times)) == sample.Count }

// lacksTimes reports whether a column needs times that a sample does not have.
func (c column) lacksTimes(sample *model.Sample) bool {
	return c.measure == times && !hasTimes(sample) || c.measure == waits && len(sample.Times) != 1
}

// addWait adds a wait. All samples of a profile must have one shape, so one without a time gets the profile's start.
func (m *mergedSample) addWait(sample *model.Sample, start time.Time) {
	end := start
	if len(sample.Times) == 1 {
		end = sample.Times[0]
	}
	m.waits, m.times = append(m.waits, sample.Value), append(m.times, uint64(timestamp(end)))
}

// appendTimes appends one time for each count. A back end counts the times, so none may be left out.
func appendTimes(to []uint64, sample *model.Sample, start time.Time) []uint64 {
	for i := range sample.Count {
		at := start
		if hasTimes(sample) {
			at = sample.Times[i]
		}
		to = append(to, uint64(timestamp(at)))
	}
	return to
}

// inPieces cuts up the samples that have more than maxTimes, so that a batch can end within one.
// Only the pieces' counts and times are right, not their values.
func inPieces(samples []model.Sample) []model.Sample {
	pieces := make([]model.Sample, 0, len(samples))
	for _, sample := range samples {
		for from := int64(0); from < sample.Count; from += maxTimes {
			piece := sample
			piece.Count, piece.Times = min(sample.Count-from, maxTimes), nil
			if hasTimes(&sample) {
				piece.Times = sample.Times[from : from+piece.Count]
			}
			pieces = append(pieces, piece)
		}
	}
	return pieces
}
