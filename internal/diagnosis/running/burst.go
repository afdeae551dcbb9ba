package running

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/frames"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query/bursts"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const (
	// A burst ranks between these levels, by its length up to largeBurst. So it comes before a light steady load.
	minBurstLevel, maxBurstLevel = 0.5, 0.95
	largeBurst                   = time.Second
	// startUp is how long after its start a JVM does most things for the first time.
	startUp = 5 * time.Second
)

func judgeBurst(ctx context.Context, s *check.Subject) (*check.Finding, error) {
	q := s.Query()
	q.Type, q.Range = model.CPU, s.Life()
	heat, err := bursts.Heat(ctx, s.Reader, q)
	if err != nil {
		return nil, err
	}
	if len(heat.Observed) == 0 {
		_, err := s.End().Profile(ctx, model.CPU)
		return nil, err
	}
	found := slices.DeleteFunc(heat.Bursts, func(b index.Burst) bool { return b.From.Time().Before(s.Resource.StartTime.Add(startUp)) })
	if len(found) == 0 {
		return nil, nil
	}
	first := found[0]
	length, during := check.Duration(first.Length()), s.During(first.Range)
	title := fmt.Sprintf("a burst of %s in %s, at %s", check.Span(length), first.Method, first.From.Time().Format("15:04:05.000 UTC"))
	finding := check.AtLevel(minBurstLevel+(maxBurstLevel-minBurstLevel)*min(length.Seconds()/largeBurst.Seconds(), 1), title, s.View(model.CPU))
	finding.Range, finding.Look = first.Range, during.Look(model.CPU)
	finding.Look.Thread, finding.Look.Search = first.Thread, first.Method
	finding.Evidence = []string{fmt.Sprintf("in and below %s, on %s", lineIn(ctx, during, first.Method), check.Quoted(first.Thread))}
	var others []string
	for _, other := range found[1:] {
		if other.Method == first.Method && len(others) < check.Shown {
			others = append(others, check.Span(check.Duration(other.Length()))+" at "+check.Clock(other.From.Time()))
		}
	}
	if len(others) > 0 {
		finding.Evidence = append(finding.Evidence, "the same method also took "+strings.Join(others, ", "))
	}
	finding.Estimates = []string{"a guess from " + check.Counted(first.Ticks, "sample") + " in a row, in a method that is otherwise rare"}
	return finding, nil
}

// lineIn returns the line at which a method is in a subject's first sample of it.
func lineIn(ctx context.Context, s *check.Subject, method string) string {
	cpu, err := s.Profile(ctx, model.CPU)
	if err != nil {
		return method
	}
	for _, sample := range cpu.Samples {
		for call := range frames.Calls(sample.Stack) {
			if call.Method() == method {
				return call.String()
			}
		}
	}
	return method
}
