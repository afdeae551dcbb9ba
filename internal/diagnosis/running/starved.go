package running

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const (
	// Starvation is an alarm when starvedAlarm threads wait for a CPU on average, and more than run.
	starvedAlarm, starvedNote = 0.5, 0.1
	// A JVM that uses ownShare of its processors while its threads queue is in its own way.
	ownShare = 0.6
	// Throttling is an alarm, or is listed, when the quota runs out in this share of the periods.
	throttledAlarm, throttledNote = 0.25, 0.01
	// heldAlarm is the share of the time for which the quota must hold threads back to be an alarm, whatever the periods are.
	heldAlarm = 0.2
	// usualPeriod is that of nearly every quota.
	usualPeriod = 100 * time.Millisecond
	// minPausesHeld is for how long the JVM's own threads must have lacked a CPU to explain its pauses.
	minPausesHeld = 250 * time.Millisecond
	// maxOtherPauses is the share of the time that pauses may take besides, for the lack of a CPU to be their cause.
	maxOtherPauses = 0.1
	// queueStep is the time within which a wait for a CPU and a CPU sample count as simultaneous.
	queueStep index.Millis = 10
)

// runQueue is how a JVM's threads waited for a CPU.
type runQueue struct {
	waits, cpu *check.Profile
	queued     check.Samples
	// threads is the mean number that waited. meanwhile is how many cores the JVM used while one did, of available.
	threads, meanwhile, available float64
}

// compiles reports whether a thread is the JIT's, which holds nobody up.
func compiles(s *check.Sample) bool { return strings.Contains(s.Thread.Name, "CompilerThre") }

func readRunQueue(ctx context.Context, s *check.Subject) (q runQueue, err error) {
	q.waits, err = s.Profile(ctx, model.OffCPU)
	if err != nil {
		return q, err
	}
	q.cpu, err = s.Profile(ctx, model.CPU)
	if err != nil {
		return q, err
	}
	q.queued = q.waits.Of(model.CauseRunQueue).Where(func(s *check.Sample) bool { return !compiles(s) })
	q.threads, q.available = q.waits.Mean(q.queued), processors(ctx, s)
	// Averages would hide threads that all wake at once, so each CPU sample is weighted by the queue at its moment.
	queue := index.NewGrid(s.Life(), max(queueStep, s.Life().Length()/check.MaxStretch*queueStep))
	spread(queue, q.queued)
	running := index.NewGrid(s.Life(), queue.Step)
	spread(running, q.cpu.Samples)
	for i, waited := range queue.Cells {
		q.meanwhile += check.Ratio(waited, q.queued.Total()) * running.Cells[i] / float64(check.Duration(queue.Step))
	}
	return q, nil
}

// spread adds samples to a grid at their times, or else evenly over their intervals.
func spread(grid index.Grid, samples check.Samples) {
	for _, s := range samples {
		var length index.Millis
		for _, when := range s.Times {
			length += when.Length()
		}
		for _, when := range s.Times {
			grid.Add(when, s.Value*check.Ratio(when.Length(), length))
		}
		if length == 0 {
			grid.Add(s.Interval, s.Value)
		}
	}
}

func (q runQueue) isOwn() bool { return q.meanwhile >= ownShare*max(q.available, 1) }

// claimPauses makes a finding the cause of the pauses, if the JVM's own threads waited for a CPU longer than they ran, and for
// most of the paused time. It reports whether they did.
func claimPauses(ctx context.Context, s *check.Subject, finding *check.Finding, held, cpu check.Samples) bool {
	inVM := func(s *check.Sample) bool { return !runsJava(s) && !compiles(s) }
	waited, paused := held.Where(inVM).Total(), 0.0
	if counter, _ := s.Metric(ctx, "jvm.safepoint.time"); counter != nil {
		paused = counter.Increase * float64(time.Second)
	}
	// Pauses that would be too long even with a CPU have a cause of their own.
	if paused-waited > maxOtherPauses*float64(s.Length()) {
		return false
	}
	finding.Explains = append(finding.Explains, check.Claim{Check: "safepoint"})
	if waited < max(float64(minPausesHeld), cpu.Where(inVM).Total(), paused/2) {
		return false
	}
	finding.Explains = append(finding.Explains, check.Claim{Check: check.Pauses, Shown: true})
	finding.Evidence = append(finding.Evidence, "the JVM's own threads, such as the GC's, lost "+check.Span(time.Duration(waited))+" to it")
	return true
}

// addVictims says which threads lacked a CPU.
func addVictims(finding *check.Finding, held check.Samples) {
	if site := held.Where(runsJava).Top(check.ByMethod); len(site.Samples) > 0 {
		finding.Evidence = append(finding.Evidence, fmt.Sprintf("%s at %s, on %s", check.Percent(check.Ratio(site.Total(), held.Total())), site.Place(), site.Threads()))
	}
}

// lostTo returns the share of the working threads' time that some waits took.
func lostTo(held check.Samples, waits, cpu *check.Profile) float64 {
	return check.Ratio(held.Total(), waits.Total()-waits.Of(model.CauseIdle).Total()+cpu.Total())
}

func judgeStarvation(ctx context.Context, s *check.Subject) (*check.Finding, error) {
	q, err := readRunQueue(ctx, s)
	if err != nil || q.threads < starvedNote || q.isOwn() {
		return nil, err
	}
	used := q.cpu.Mean(q.cpu.Samples)
	title := fmt.Sprintf("other processes take the CPUs: %s threads wait for one, while %s run", check.Average(q.threads), check.Average(used))
	finding := check.AtLevel(q.threads/max(starvedAlarm, used), title, "top -o %CPU")
	finding.Lost, finding.Look = lostTo(q.queued, q.waits, q.cpu), s.Look(model.OffCPU)
	finding.Look.Cause = model.CauseRunQueue
	addVictims(finding, q.queued)
	// Any JVM with work has some waits for a CPU.
	explainsPauses := claimPauses(ctx, s, finding, q.queued, q.cpu.Samples)
	if !explainsPauses && q.threads < used {
		return nil, nil
	}
	if q.available > 0 {
		finding.Estimates = []string{fmt.Sprintf("the others are inferred: while its threads queued, the JVM used only %s of its %.0f CPUs", check.Average(q.meanwhile), q.available)}
	}
	return finding, nil
}

func judgeThrottling(ctx context.Context, s *check.Subject) (*check.Finding, error) {
	hit, err := s.Metric(ctx, "jvm.container.cpu.throttled.periods")
	if err != nil {
		return nil, err
	}
	finding := &check.Finding{Next: s.Command("top")}
	// In a range within one interval, the counters would tell of the time around it too.
	if periods, _ := s.Metric(ctx, "jvm.container.cpu.periods"); hit != nil && periods != nil && len(periods.Points) > 2 {
		// The kernel counts only the periods in which the group ran, and in an idle one a single hit would be a large share of those.
		all := max(periods.Increase, check.Ratio(check.Duration(periods.Observed.Length()), usualPeriod))
		share := check.Ratio(hit.Increase, all)
		finding.Level, finding.Title = share/throttledAlarm, fmt.Sprintf("the container's CPU quota ran out in %s of the periods", check.Percent(share))
		finding.Evidence = []string{fmt.Sprintf("%.0f of %.0f periods", hit.Increase, all)}
	}
	waits, waitsErr := s.Profile(ctx, model.OffCPU)
	cpu, cpuErr := s.Profile(ctx, model.CPU)
	err = cmp.Or(waitsErr, cpuErr)
	if err == nil {
		addHeldBack(ctx, finding, s, waits, cpu)
	} else if finding.Title != "" {
		err = nil
	}
	if finding.Level < throttledNote/throttledAlarm {
		return nil, err
	}
	finding.Alarm = finding.Level >= 1
	use := fmt.Sprintf("the JVM used %.2f cores", cores(ctx, s))
	if quota, _ := s.Metric(ctx, "jvm.container.cpu.limit"); quota != nil && len(quota.Points) > 1 {
		use = fmt.Sprintf("the quota is %.2f cores, and %s", quota.Min.Value, use)
	}
	if cpuErr == nil {
		finding.Evidence = append(finding.Evidence, use)
	}
	return finding, nil
}

// addHeldBack adds the time for which the quota kept threads from running.
func addHeldBack(ctx context.Context, finding *check.Finding, s *check.Subject, waits, cpu *check.Profile) {
	held := waits.Of(model.CauseThrottled)
	if len(held) == 0 {
		// The quota held back only the cgroup's other processes, or only outside the range.
		finding.Level = 0
		return
	}
	var times index.Ranges
	for _, sample := range held {
		for _, when := range sample.Times {
			times = times.Add(when)
		}
	}
	share := check.Ratio(check.Duration(times.Length()), waits.Length())
	finding.Level, finding.Lost, finding.Look = max(finding.Level, share/heldAlarm), lostTo(held, waits, cpu), s.Look(model.OffCPU)
	finding.Look.Cause = model.CauseThrottled
	finding.Title = fmt.Sprintf("the container's CPU quota holds back %s threads on average", check.Average(waits.Mean(held)))
	if share > 0 {
		finding.Title = fmt.Sprintf("the container's CPU quota stopped it for %s of the time", check.Percent(share))
	}
	if len(finding.Evidence) > 0 {
		finding.Evidence[0] = "it ran out in " + finding.Evidence[0]
	}
	addVictims(finding, held)
	claimPauses(ctx, s, finding, held, cpu.Samples)
	// What is left of a quota goes to whoever is first, so the others queue.
	finding.Explains = append(finding.Explains, check.Claim{Check: check.Starvation})
}
