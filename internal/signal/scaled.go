package signal

import (
	"math"
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
)

// ScaledProfile gathers the samples of a probe that the budget may attach for only parts of the time, and scales them
// up to the whole.
type ScaledProfile struct {
	Type model.ProfileType
	// Start is when the next profile begins, and Samples are those that it has so far.
	Start   time.Time
	Samples []model.Sample

	// reported are the probe's totals at Start.
	reported observed.Totals
	// previous holds the most recent samples since sampling began. They are reused for an interval that has none.
	previous []model.Sample
}

// Sampled reports whether the probe was detached for part of the time since Start, given its current totals.
func (p *ScaledProfile) Sampled(probe *observed.Probe, now observed.Totals) bool {
	return now.Windows != p.reported.Windows || probe.Phase() != observed.Continuous
}

// Since returns the probe's totals since Start.
func (p *ScaledProfile) Since(now observed.Totals) observed.Sums {
	return now.Sum().Minus(p.reported.Sum())
}

// Finish ends a profile whose probe has seen everything.
func (p *ScaledProfile) Finish(end time.Time, now observed.Totals) model.Profile {
	p.previous = nil
	return p.take(end, now)
}

func (p *ScaledProfile) take(end time.Time, now observed.Totals) model.Profile {
	profile := model.Profile{Type: p.Type, Start: p.Start, Duration: end.Sub(p.Start), Samples: p.Samples}
	p.Start, p.Samples, p.reported = end, nil, now
	return profile
}

// FinishScaled ends a profile of a sampled probe, with its values scaled to add up to a total. If there have been
// no samples since sampling began, the total goes to the stack unknown.
func (p *ScaledProfile) FinishScaled(end time.Time, now observed.Totals, total int64, unknown model.Stack) model.Profile {
	watched := now.Observed - p.reported.Observed
	profile := p.take(end, now)
	if len(profile.Samples) > 0 {
		p.previous = slices.Clone(profile.Samples)
	} else if total > 0 {
		profile.Samples = slices.Clone(p.previous)
		for i := range profile.Samples {
			profile.Samples[i].Link = model.Link{}
		}
	}
	var sum int64
	for _, sample := range profile.Samples {
		sum += sample.Value
	}
	if sum == 0 && total > 0 {
		profile.Samples = []model.Sample{{Stack: unknown, Value: total}}
	} else if sum > 0 {
		factor := float64(total) / float64(sum)
		for i := range profile.Samples {
			sample := &profile.Samples[i]
			sample.Count, sample.Value = int64(math.Round(factor*float64(sample.Count))), int64(math.Round(factor*float64(sample.Value)))
		}
	}
	const least, most = 0.0001, 0.9999 // A share of 0 or 1 would read as no scaling.
	share := min(max(watched.Seconds()/profile.Duration.Seconds(), least), most)
	profile.Attributes = append(profile.Attributes, model.Double(model.SampledShareKey, share))
	return profile
}
