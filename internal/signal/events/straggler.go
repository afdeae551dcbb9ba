package events

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jvmtap/jvmtap/internal/jvm/naming"
	"github.com/jvmtap/jvmtap/internal/model"
)

// stragglers finds the threads that safepoints had to wait for. By the second half of such a wait all other Java threads
// have stopped, so the CPU samples of that time show who had not, and where. A probe could only show where it stopped at
// last, which is after the code to blame.
type stragglers struct {
	// waits are this interval's slow times to safepoint.
	waits []model.Span
	// earlier has the CPU samples from the end of the previous interval, in which a wait may have begun.
	earlier []model.Sample
}

func (s *stragglers) note(wait model.Span) {
	const maxWaits = 128
	if wait.Duration() >= model.SlowSafepoint && len(s.waits) < maxWaits {
		s.waits = append(s.waits, wait)
	}
}

// logStragglers adds a record for each slow safepoint whose straggler is in a report's samples.
func (s *source) logStragglers(report *model.Report) {
	var samples []model.Sample
	for _, profile := range report.Profiles {
		if profile.Type == model.CPU {
			samples = profile.Samples
		}
	}
	for _, wait := range s.stragglers.waits {
		if sample, found := findStraggler(wait, slices.Concat(s.stragglers.earlier, samples)); found {
			s.out.AddLog(describeStraggler(wait, sample))
		}
	}
	s.stragglers = stragglers{}
	for _, sample := range samples {
		if count := len(sample.Times); count > 0 && report.End.Sub(sample.Times[count-1]) < time.Second {
			s.stragglers.earlier = append(s.stragglers.earlier, sample)
		}
	}
}

// findStraggler returns the sample that was taken most often in the second half of a wait, among those that can delay it.
func findStraggler(wait model.Span, samples []model.Sample) (straggler model.Sample, found bool) {
	// The shortest waits get a little more than half, which at the default 19 Hz holds a sample.
	const leastWindow = 60 * time.Millisecond
	from, most := wait.End.Add(-max(wait.Duration()/2, leastWindow)), 0
	for _, sample := range samples {
		count := 0
		for _, at := range sample.Times {
			if at.After(from) && at.Before(wait.End) {
				count++
			}
		}
		if count > most && delaysSafepoints(sample.Stack) {
			straggler, most = sample, count
		}
	}
	return straggler, most > 0
}

// delaysSafepoints reports whether a thread with this stack has to stop for a safepoint, and has not. One in a native
// method need not, unless that is a part of the JVM, like System.arraycopy.
func delaysSafepoints(stack model.Stack) bool {
	inJVM := false
	for _, location := range stack {
		for _, line := range location.Lines {
			switch name := line.Function.Name; {
			case line.Function.Java:
				return inJVM || !line.Function.Native
			case strings.HasPrefix(name, "SafepointSynchronize::"), strings.HasPrefix(name, "SafepointMechanism::"), strings.HasPrefix(name, "VMThread::"):
				return false
			case strings.HasPrefix(name, "JVM_"), strings.HasPrefix(name, "Unsafe_"):
				inJVM = true
			}
		}
	}
	return false
}

func describeStraggler(wait model.Span, sample model.Sample) model.Log {
	attributes := append(sample.Thread.Attributes(""), model.Int("jvm.safepoint.sync.time_ns", int64(wait.Duration())))
	return model.Log{
		Name: model.SlowSafepointLog, Time: wait.End, Severity: model.Warning, Link: sample.Link,
		Message:    fmt.Sprintf("A safepoint waited %s for the thread %q to stop", wait.Duration().Round(time.Millisecond), sample.Thread.Name),
		Attributes: known(attributes, "code.stacktrace", naming.FormatStackForSpan(sample.Stack)),
	}
}
