package running

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/marker"
	"github.com/jvmtap/jvmtap/internal/model"
)

const (
	// busyAlarm is the share of a core for one Java thread, and of its processors for the JVM.
	busyAlarm = 0.9
	// minAlarmSamples prevents a very short recording from mistaking a moment's work for a fully busy core.
	minAlarmSamples = 50
	// busyNote is the CPU use, in cores, from which a finding is listed without an alarm.
	busyNote = 0.05
	// maxUnsampled is the most CPU time that can pass without a sample by chance.
	maxUnsampled = 500 * time.Millisecond
)

// processors returns how many the JVM may use, or 0 if that is not known.
func processors(ctx context.Context, s *check.Subject) float64 {
	if count, _ := s.Metric(ctx, "jvm.cpu.count"); count != nil {
		return count.Last.Value
	}
	return 0
}

// cores returns how many the JVM used on average, or 0 if that is not known.
func cores(ctx context.Context, s *check.Subject) float64 {
	if cpu, err := s.Profile(ctx, model.CPU); err == nil {
		return cpu.Mean(cpu.Samples)
	}
	return 0
}

// unsampled tells a JVM that could not be sampled from one that was idle.
func unsampled(ctx context.Context, s *check.Subject, cpu *check.Profile) error {
	if len(cpu.Samples) > 0 {
		return nil
	}
	clock, err := s.Metric(ctx, "jvm.cpu.time")
	if clock != nil && clock.Increase > max(maxUnsampled.Seconds(), busyNote*cpu.Length().Seconds()) {
		return fmt.Errorf("the JVM used %.1fs of CPU time, but gave no sample; see `jvmtap doctor`", clock.Increase)
	}
	return err
}

func runsJava(s *check.Sample) bool { return s.Site.Function != nil }

func judgeCPU(ctx context.Context, s *check.Subject) (*check.Finding, error) {
	cpu, err := s.Profile(ctx, model.CPU)
	if err != nil {
		return nil, err
	}
	used, available := cpu.Mean(cpu.Samples), processors(ctx, s)
	if used < busyNote {
		return nil, unsampled(ctx, s, cpu)
	}
	// A busy compiler thread is not a runaway thread.
	busiest := cpu.Where(runsJava).Top(func(s *check.Sample) string { return fmt.Sprint(s.Thread.ID) })
	threadShare, jvmShare := min(cpu.Mean(busiest.Samples), 1), check.Ratio(used, available)
	title := fmt.Sprintf("it uses %.2f cores", used)
	if available > 0 {
		title += fmt.Sprintf(" of %.0f", available)
	}
	if threadShare >= busyAlarm {
		title = "a thread takes a whole core; " + title
	}
	hottest := cpu.Sites()[0]
	method := hottest.Samples[0].Site.Method()
	switch {
	case method == "":
		title += ", most of all in " + hottest.Place()
	case hottest.IsGuess():
		title += ", most of all in " + method + " " + marker.Approximate.Name()
	default:
		title += ", most of all in " + method
	}
	finding := check.AtLevel(min(max(threadShare, jvmShare)/busyAlarm, cpu.Count()/minAlarmSamples), title, s.Command("top"))
	finding.Look = s.Look(model.CPU)
	finding.Look.Search = method
	if !s.Running {
		finding.Next = s.View(model.CPU)
	}
	cpu.Describe(finding)
	if hottest.Where(func(s *check.Sample) bool { return s.Site.MayHide }).Total() > check.MaxUnmarked*hottest.Total() {
		finding.Estimates = append(finding.Estimates, "the time may be that of a method inlined there, if it was compiled without -XX:+DebugNonSafepoints")
	}
	basis := "from " + check.Counted(int64(cpu.Count()), "sample")
	if threadShare > 0 {
		name := busiest.Samples[0].Thread.Name
		thread := check.Quoted(name)
		if slices.ContainsFunc(busiest.Samples, func(s *check.Sample) bool { return s.Thread.Name != name }) {
			thread += " among other names"
		}
		basis += fmt.Sprintf("; the busiest Java thread, %s, ran for %s of the time", thread, check.Percent(threadShare))
	}
	finding.Evidence = append(finding.Evidence, basis)
	if q, err := readRunQueue(ctx, s); err == nil && q.threads >= starvedAlarm && q.isOwn() {
		finding.Evidence = append(finding.Evidence, fmt.Sprintf("%s more threads wait for a CPU, behind its own", check.Average(q.threads)))
	}
	return finding, nil
}
