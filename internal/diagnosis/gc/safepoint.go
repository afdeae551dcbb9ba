package gc

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
)

// judgeTimeToSafepoint is never an alarm by itself. It takes the rank of the pauses that it explains.
func judgeTimeToSafepoint(ctx context.Context, s *check.Subject) (*check.Finding, error) {
	p, err := readPauses(ctx, s)
	if err != nil {
		return nil, err
	}
	counter, err := s.Metric(ctx, "jvm.safepoint.sync.time")
	if err != nil {
		return nil, err
	}
	logs, _, err := s.Logs(ctx, model.SlowSafepointLog)
	if err != nil {
		return nil, err
	}
	var total, longest time.Duration
	for _, log := range logs {
		total += waitOf(log)
	}
	if counter != nil {
		total = max(total, time.Duration(counter.Increase*float64(time.Second)))
	}
	if p.SlowestToStop != nil {
		longest = p.SlowestToStop.TimeToSafepoint()
		total = max(total, longest)
	}
	if longest < model.SlowSafepoint && (total < longPause || p.share(total) < pausedAlarm/2) {
		if counter == nil && longest == 0 && len(p.Observed) > 0 {
			return nil, errors.New("the time to safepoint was not recorded; it needs libjvm's symbols")
		}
		return nil, nil
	}
	title := fmt.Sprintf("safepoints waited %s for threads to stop", check.Span(total))
	if longest > 0 {
		title += ", and one " + check.Span(longest)
	}
	finding := check.AtLevel(noteLevel, title, s.Command("trace", "safepoint --stack"))
	describeStragglers(finding, logs)
	if p.areMostly(total, longest) {
		finding.Explains = []check.Claim{{Check: check.Pauses, Shown: true}}
	}
	return finding, nil
}

func waitOf(log query.Log) time.Duration {
	return time.Duration(check.Attribute(log.Attributes, "jvm.safepoint.sync.time_ns").Number)
}

func describeStragglers(finding *check.Finding, logs []query.Log) {
	if len(logs) == 0 {
		finding.Estimates = []string{"no CPU sample shows the thread; it may have waited for a CPU, or for a page of memory"}
		return
	}
	waits := map[string]time.Duration{}
	for _, log := range logs {
		waits[check.Quoted(check.Attribute(log.Attributes, model.ThreadNameKey).Text)+check.AtPrinted(log.Attributes)] += waitOf(log)
	}
	places := check.Heaviest(waits, func(wait time.Duration) time.Duration { return wait })
	for _, place := range places[:min(len(places), check.Shown)] {
		finding.Evidence = append(finding.Evidence, fmt.Sprintf("%s for %s", check.Span(waits[place]), place))
	}
	finding.Evidence = append(finding.Evidence, "split that loop or copy; -XX:+UseCountedLoopSafepoints lets a thread stop in a long int loop")
}
