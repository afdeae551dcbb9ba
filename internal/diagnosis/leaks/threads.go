package leaks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const (
	// manyExecutors of one name are a leak even if they were not seen to grow.
	manyExecutors = 500
	// Threads that have not grown for this long, nor for as long as they grew, may have been a slow start.
	settled = 2 * time.Minute
	// A leak goes on if the JVM has gained this many threads since it was last logged.
	leastRise = 50
)

func judgeThreads(ctx context.Context, s *check.Subject) (*check.Finding, error) {
	leaked, err := s.Metric(ctx, "jvm.thread.leak.count")
	if err != nil {
		return nil, err
	}
	logs, inRange, err := s.Logs(ctx, model.ThreadLeakLog)
	if err == nil && inRange == 0 && leaked != nil && leaked.Max.Value > 0 {
		logs, _, err = s.Since(check.Lookback).Logs(ctx, model.ThreadLeakLog)
	}
	switch {
	case err != nil:
		return nil, err
	case len(logs) > 0:
		last := index.At(logs[len(logs)-1].Time)
		since, err := s.During(index.Range{From: last, To: s.Range.To}).Metric(ctx, "jvm.thread.count")
		return describeThreads(s, logs, since != nil && since.Increase >= leastRise), err
	case leaked == nil:
		return nil, errors.New("jvm.thread.leak.count was not recorded; events::thread_leak::enabled turns it on")
	case leaked.Max.Value > 0:
		return check.AtLevel(1, fmt.Sprintf("a thread leak: %.0f threads have one name", leaked.Max.Value), s.Command("trace", string(model.ThreadLeak))), nil
	default:
		return nil, nil
	}
}

func describeThreads(s *check.Subject, logs []query.Log, stillRising bool) *check.Finding {
	last := logs[len(logs)-1]
	leak := func(key string) model.Attribute { return check.Attribute(last.Attributes, "jvm.thread.leak."+key) }
	executors, growth, period := leak("executors").Number, leak("growth").Number, time.Duration(leak("period_ms").Number)*time.Millisecond
	title := fmt.Sprintf("a thread leak: %d threads are named %s", leak("count").Number, check.Quoted(leak("name").Text))
	finding := check.AtLevel(1, title, s.Command("trace", string(model.ThreadLeak)))
	if growth > 0 && period > 0 {
		finding.Evidence = append(finding.Evidence, fmt.Sprintf("%d more in the %s up to %s", growth, check.Span(period), check.Clock(last.Time)))
	}
	finding.Evidence = append(finding.Evidence, describeStarter(logs, leak("name").Text))
	if executors > 0 {
		finding.Evidence = append(finding.Evidence, fmt.Sprintf("they belong to %d executors that were not shut down", executors))
	}
	quiet := check.Duration(s.Life().To - index.At(last.Time))
	if executors < manyExecutors && !stillRising && (growth == 0 || quiet > max(settled, period)) {
		finding.Alarm, finding.Level = false, noteLevel
		finding.Title = fmt.Sprintf("%d threads were named %s", leak("count").Number, check.Quoted(leak("name").Text))
		finding.Estimates = []string{"they were not seen to go on growing, so this may be no leak"}
	}
	return finding
}

func describeStarter(logs []query.Log, name string) string {
	for _, log := range slices.Backward(logs) {
		if place := check.AtPrinted(log.Attributes); place != "" && check.Attribute(log.Attributes, "jvm.thread.leak.name").Text == name {
			return "started by " + check.Quoted(cmp.Or(check.Attribute(log.Attributes, model.ThreadNameKey).Text, "a thread")) + place
		}
	}
	return "none was seen to start"
}
