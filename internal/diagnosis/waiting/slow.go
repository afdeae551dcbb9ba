package waiting

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/frames"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const (
	// Waits are listed from waitNote threads on average. They can be an alarm from waitAlarm threads.
	waitNote, waitAlarm = 0.1, 1.0
	// slowerFactor is how many times longer than before a wait must take to be an alarm for that alone, from minSlower.
	slowerFactor, minSlower = 3, 20 * time.Millisecond
	// maxNoteLevel ranks waits that are no alarm, and backgroundLevel those outside requests.
	maxNoteLevel, backgroundLevel = 0.9, 0.25
	// dryAlarm and dryNote are the mean numbers of threads that wait to borrow from a pool.
	dryAlarm, dryNote = 0.5, 0.02
)

// slowWaits is the rule for one kind of wait that is normal while it is short.
type slowWaits struct {
	// passes chooses the waits, and key tells their findings apart.
	passes func(*check.Sample) bool
	key    func(*check.Sample) string
	// slow is the typical length from which a request's waits are an alarm.
	slow time.Duration
}

var (
	peers = slowWaits{func(s *check.Sample) bool { return s.Wait.Cause == model.CauseSocket }, object, 500 * time.Millisecond}
	disks = slowWaits{func(s *check.Sample) bool { return s.Wait.Cause == model.CauseFile }, object, 100 * time.Millisecond}
)

// judgeOtherWaits finds where requests sleep or wait for other threads, and where any thread waits for a future.
func judgeOtherWaits(ctx context.Context, s *check.Subject) ([]*check.Finding, error) {
	w, err := readWaits(ctx, s)
	if err != nil {
		return nil, err
	}
	// A stuck pool's own finding says what it waits for.
	stuck := map[string]bool{}
	pools, err := w.stuckPools(ctx)
	if err != nil {
		return nil, err
	}
	for _, pool := range pools {
		stuck[pool.name] = true
	}
	passes := func(s *check.Sample) bool {
		isWait := s.Wait.Cause == model.CauseSleep || s.Wait.Cause == model.CauseWait
		return isWait && (s.InRequest() || awaitsFuture(s)) && lender(s) == "" && !stuck[s.Label.Pool]
	}
	return slowWaits{passes, byPlace, peers.slow}.judge(ctx, s)
}

func (rule slowWaits) judge(ctx context.Context, s *check.Subject) (findings []*check.Finding, err error) {
	w, err := readWaits(ctx, s)
	if err != nil {
		return nil, err
	}
	for _, group := range w.lost.Where(rule.passes).By(rule.key) {
		if w.Mean(group.Samples) < waitNote || len(findings) == 2*check.Shown {
			break
		}
		findings = append(findings, rule.describe(ctx, w, group))
	}
	return findings, nil
}

func (rule slowWaits) describe(ctx context.Context, w *waits, group check.Group) *check.Finding {
	threads, requests := w.Mean(group.Samples), group.Where((*check.Sample).InRequest)
	finding := w.newFinding(0, threadsWait(threads)+group.Key+eachTime(group.Samples), group.Key, group.Samples)
	finding.Level = backgroundLevel * min(threads/waitAlarm, 1)
	if len(requests) > 0 {
		finding.Level = max(finding.Level, maxNoteLevel*w.share(requests))
	}
	stuck := w.hangsIn(group.Samples).together()
	if 2*stuck.samples().Total() > group.Total() {
		finding.Title = fmt.Sprintf("%s waited %s for %s", check.Counted(len(stuck), "thread"), stuck.length(), group.Key)
		if group.Count() <= float64(len(stuck)) && w.lastsToTheEnd(stuck[0].when) && group.Samples[0].Wait.Cause == model.CauseSocket {
			finding.Title += ", which stayed silent"
		}
		if len(stuck) > 1 {
			finding.Level = max(finding.Level, unprovenLevel)
		}
	}
	addPlaces(finding, group.Samples)
	// A client that takes its time is its own affair.
	if group.Samples[0].Wait.LocalPort != 0 {
		return finding
	}
	if typical := typicalWait(requests); w.Mean(requests) >= hangShare*waitAlarm && typical >= rule.slow {
		finding.Alarm, finding.Level = true, w.Mean(requests)*typical.Seconds()/rule.slow.Seconds()
		if len(stuck) == 0 && rule.isUsual(ctx, w.subject, group.Key, typical) {
			finding.Alarm, finding.Level, finding.Evidence = false, maxNoteLevel, append(finding.Evidence, "it took about as long just before, and an hour before that")
		}
	}
	if threads >= waitAlarm && typicalWait(group.Samples) >= minSlower {
		rule.compare(ctx, w, group, finding)
	}
	return finding
}

// earlier returns the same waits at another time, and their mean number of threads. It has none if they are too few to go by.
func (rule slowWaits) earlier(ctx context.Context, then *check.Subject, key string) (same check.Samples, threads float64) {
	const minWaits = 10
	p, err := then.Profile(ctx, model.OffCPU)
	if err != nil {
		return nil, 0
	}
	same = p.Where(func(s *check.Sample) bool { return rule.passes(s) && rule.key(s) == key })
	if same.Count() < minWaits {
		return nil, 0
	}
	return same, p.Mean(same)
}

// isUsual reports whether waits have long been as slow. The time just before is not enough, as it may be the same incident's.
func (rule slowWaits) isUsual(ctx context.Context, s *check.Subject, key string, typical time.Duration) bool {
	const hour index.Millis = 3_600_000
	before := s.Before()
	for _, then := range []*check.Subject{before, s.During(index.Range{From: before.Range.From - hour, To: before.Range.To - hour})} {
		if same, _ := rule.earlier(ctx, then, key); 2*typicalWait(same) < typical {
			return false
		}
	}
	return true
}

// compare raises an alarm for waits that have become much longer, and hold up more threads for it. More traffic alone is none.
func (rule slowWaits) compare(ctx context.Context, w *waits, group check.Group, finding *check.Finding) {
	before, threadsBefore := rule.earlier(ctx, w.subject.Before(), group.Key)
	threads := w.Mean(group.Samples)
	if len(before) == 0 || typicalWait(group.Samples) < slowerFactor*typicalWait(before) || threads < threadsBefore+waitAlarm {
		return
	}
	finding.Alarm, finding.Level = true, max(finding.Level, threads)
	finding.Evidence = append(finding.Evidence, fmt.Sprintf("before, %s threads did, typically for %s", check.Average(threadsBefore), check.Span(typicalWait(before))))
}

// judgeDryPools finds the pools of connections or other things that have none left to lend.
func judgeDryPools(ctx context.Context, s *check.Subject) (findings []*check.Finding, err error) {
	w, err := readWaits(ctx, s)
	if err != nil {
		return nil, err
	}
	for _, pool := range w.lost.Of(model.CauseWait).By(lender) {
		threads := w.Mean(pool.Samples)
		if pool.Key == "" || threads < dryNote || len(findings) == check.Shown {
			continue
		}
		title := fmt.Sprintf("a pool is dry: %s threads wait in %s%s", check.Average(threads), model.Method(pool.Key).Short(), eachTime(pool.Samples))
		finding := w.newFinding(threads/dryAlarm, title, pool.Key, pool.Samples)
		finding.Look.Search = pool.Key
		addPlaces(finding, pool.Samples)
		if holders := w.holders(pool); w.Mean(holders.Samples) >= dryAlarm {
			finding.CausedBy = causesOf(holders.Samples[0])
			finding.Estimates = append(finding.Estimates, "that the threads which wait for "+holders.Key+" hold what it lends is inferred from their stacks")
		}
		findings = append(findings, finding)
	}
	return findings, nil
}

// holders returns the largest group of waits whose threads seem to hold what a pool lends: they run the pool's own
// wrappers, or wait for something else in the methods that borrow.
func (w *waits) holders(pool check.Group) check.Group {
	library, borrowers := packageRoot(pool.Key), map[string]bool{}
	for _, s := range pool.Samples {
		borrowers[s.Site.Method()] = true
	}
	return w.lost.Where(func(s *check.Sample) bool {
		if !doesIO(s) && s.Wait.Cause != model.CauseLock {
			return false
		}
		for call := range frames.Calls(s.Stack) {
			if borrowers[call.Method()] || library != "" && strings.HasPrefix(call.Method(), library) {
				return true
			}
		}
		return false
	}).Top(object)
}

// packageRoot returns the first three parts of a library method's package, such as "com.zaxxer.hikari.", or nothing.
func packageRoot(method string) string {
	parts := strings.Split(method, ".")
	if len(parts) < 5 || frames.OriginOf(method) != frames.Library {
		return ""
	}
	return strings.Join(parts[:3], ".") + "."
}
