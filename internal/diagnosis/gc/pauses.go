package gc

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const (
	pauseSignal = check.Signal(model.Safepoint)
	// Pauses are an alarm when one lasts for longPause, or when together they take that long and pausedAlarm of the time.
	pausedAlarm = 0.1
	longPause   = 500 * time.Millisecond
	// longRoutinePause replaces longPause for RMI's hourly System.gc().
	longRoutinePause = 5 * time.Second
	// From a tenth of those thresholds, pauses are listed without an alarm.
	noteLevel = 0.1
	// minCauseShare is the least share for which a cause is listed, after the first.
	minCauseShare = 0.05
)

var errNoPauses = errors.New("pauses were not recorded; `jvmtap doctor` says whether the JVM can give them, and events::safepoint::enabled turns them on")

// pauses is a subject's pauses, of which the counter may have more than are stored one by one.
type pauses struct {
	query.Pauses
	// length is the time for which they were observed.
	length time.Duration
}

func readPauses(ctx context.Context, s *check.Subject) (pauses, error) {
	all, err := s.Pauses(ctx)
	if err != nil {
		return pauses{}, err
	}
	if len(all) == 0 {
		return pauses{}, errNoPauses
	}
	// The probes are attached a little after the JVM is first seen. Their counter cannot be read after its exit, but the
	// pauses up to that are stored.
	probed := s.Range
	if observed := all[0].Observed; len(observed) > 0 {
		probed.From = observed[0].From
	}
	return pauses{all[0], max(s.During(probed).Length(), check.Duration(all[0].Observed.Length()))}, nil
}

func (p pauses) share(total time.Duration) float64 { return min(check.Ratio(total, p.length), 1) }

func (p pauses) longest() (longest query.PauseCause) {
	for _, cause := range p.Causes {
		if cause.Longest > longest.Longest {
			longest = cause
		}
	}
	return longest
}

// level measures the pauses against the thresholds of an alarm, with the higher one for a routine cause.
func (p pauses) level(routine query.PauseCause) float64 {
	total := p.Total - routine.Total
	level := max(min(p.share(total)/pausedAlarm, check.Ratio(total, longPause)), check.Ratio(routine.Longest, longRoutinePause))
	for _, cause := range p.Causes {
		if cause.Cause != routine.Cause {
			level = max(level, check.Ratio(cause.Longest, longPause))
		}
	}
	return level
}

// areMostly reports whether one thing accounts for most of the paused time, or for most of a long pause that is the only
// reason for an alarm. total and longest are its parts of those.
func (p pauses) areMostly(total, longest time.Duration) bool {
	return 2*total > p.Total || p.share(p.Total) < pausedAlarm && 2*longest > p.longest().Longest
}

// longestPause returns when the longest pause of a range was, if that is an alarm.
func longestPause(ctx context.Context, s *check.Subject) (index.Millis, error) {
	at, length, err := s.Reader.LongestPause(ctx, s.Query())
	if length < longPause {
		return 0, err
	}
	return at, err
}

func judgePauses(ctx context.Context, s *check.Subject) (*check.Finding, error) {
	p, err := readPauses(ctx, s)
	if err != nil {
		return nil, err
	}
	calls, err := readSystemGCs(ctx, s, p)
	if err != nil {
		return nil, err
	}
	level := p.level(calls.routine())
	if level < noteLevel {
		return nil, nil
	}
	title := fmt.Sprintf("it was paused for %s of the time, %s in all", check.Percent(p.share(p.Total)), check.Span(p.Total))
	finding := check.AtLevel(level, title, s.Command("trace", "safepoint vm_operation gc --stack"))
	finding.Lost = p.share(p.Total)
	if len(p.Estimated) > 0 {
		finding.Estimates = []string{"the probes were over the budget, so the paused time is scaled up from parts of the time"}
	}
	p.describe(finding)
	return finding, addFullGCs(ctx, s, finding)
}

func (p pauses) describe(finding *check.Finding) {
	if len(p.Causes) == 0 {
		return
	}
	for i, cause := range p.Causes[:min(len(p.Causes), check.Shown)] {
		if share := check.Ratio(cause.Total, p.stored()); i == 0 || share >= minCauseShare {
			finding.Evidence = append(finding.Evidence, check.Percent(share)+" "+describeCause(cause))
		}
	}
	longest := p.longest()
	text := fmt.Sprintf("the longest took %s, at %s", check.Span(longest.Longest), check.Clock(longest.LongestAt.Time()))
	if len(p.Causes) > 1 {
		text += ": " + describeCause(longest)
	}
	finding.Evidence = append(finding.Evidence, text)
	for prefix, cause := range causingChecks {
		if strings.HasPrefix(p.Causes[0].Cause, prefix) {
			finding.CausedBy = append(finding.CausedBy, check.Claim{Check: cause})
		}
	}
}

// causingChecks has the check that explains the pauses of a GC cause, by the start of its name.
var causingChecks = map[string]check.Name{
	"Metadata GC": check.Metaspace, "Last ditch": check.Metaspace, "CodeCache GC": check.CodeCache,
	"Allocation Failure": check.Allocation, "G1 Evacuation": check.Allocation, "G1 Humongous": check.Allocation,
}

func describeCause(cause query.PauseCause) string {
	pause := cause.Whole
	if pause == nil {
		return cause.Cause
	}
	if pause.GCCause() != "" && pause.Collector() != "" {
		return fmt.Sprintf("%s GC, caused by %s", pause.Collector(), pause.GCCause())
	}
	// A collection is asked for by whichever thread happens to allocate next, so only other requesters mean something.
	if requester := pause.Requester(); requester != "" && len(pause.Collections) == 0 {
		return cause.Cause + ", asked for by " + check.Quoted(requester) + check.AtPrinted(pause.Operations[0].Attributes)
	}
	return cause.Cause
}

// fullCollectors are those that compact the whole heap in one pause.
var fullCollectors = map[string]bool{"G1 Old Generation": true, "PS MarkSweep": true, "MarkSweepCompact": true}

func addFullGCs(ctx context.Context, s *check.Subject, finding *check.Finding) error {
	counts, err := s.Series(ctx, "jvm.gc.duration.count", "jvm.gc.name")
	for _, series := range counts {
		if count := int(series.Increase + 0.5); count > 0 && fullCollectors[series.Attributes["jvm.gc.name"]] {
			finding.Evidence = append(finding.Evidence, fmt.Sprintf("%s in %s", check.Counted(count, "full GC"), check.Span(check.Duration(series.Observed.Length()))))
		}
	}
	return err
}

// scaled converts the time of some stored pauses to a part of Total, since of frequent pauses only some are stored.
func (p pauses) scaled(part time.Duration) time.Duration {
	return time.Duration(check.Ratio(part, p.stored()) * float64(p.Total))
}

func (p pauses) stored() (total time.Duration) {
	for _, cause := range p.Causes {
		total += cause.Total
	}
	return total
}
