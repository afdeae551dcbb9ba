package setup

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/model"
)

const (
	// These are shares of the time of the one thread that runs finalize methods. Once it is never idle, its queue can only grow.
	finalizerAlarm, finalizerNote = 0.85, 0.5
	// leastFinalizing is the time that tells a backlog from the work after one GC.
	leastFinalizing = 4 * time.Second
)

func isFinalizing(s *check.Sample) bool {
	return s.Thread.Name == "Finalizer" && slices.ContainsFunc(s.Stack, func(location *model.Location) bool {
		return slices.ContainsFunc(location.Lines, func(line model.Line) bool {
			return strings.HasPrefix(line.Function.Name, "java.lang.ref.Finalizer.runFinalizer")
		})
	})
}

func judgeFinalizers(ctx context.Context, s *check.Subject) (*check.Finding, error) {
	var busy check.Samples
	var share, most float64
	var look *check.Pointer
	for _, profileType := range []model.ProfileType{model.CPU, model.OffCPU} {
		profile, err := s.Profile(ctx, profileType)
		if err != nil {
			return nil, err
		}
		samples := profile.Where(isFinalizing)
		busy, share = append(busy, samples...), share+profile.Mean(samples)
		if samples.Total() > most {
			most, look = samples.Total(), s.Look(profileType)
		}
	}
	if share < finalizerNote || busy.Total() < float64(leastFinalizing) {
		return nil, nil
	}
	title := "the Finalizer thread is busy for " + check.Percent(min(share, 1)) + " of the time, and objects stay in the heap until it reaches them"
	finding := check.AtLevel(share/finalizerAlarm, title, s.Command("heap"))
	finding.Look, look.Thread = look, "Finalizer"
	finding.CausedBy = []check.Claim{{Check: check.Stopped}, {Check: check.Stall}, {Check: check.Deadlock}, {Check: check.Starvation}, {Check: check.Throttling}}
	busy.Describe(finding)
	return finding, nil
}
