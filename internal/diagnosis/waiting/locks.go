package waiting

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/frames"
	"github.com/jvmtap/jvmtap/internal/model"
)

const (
	// Waits for locks are an alarm when lockAlarm threads wait on average, and lockPerCore for each that runs.
	lockAlarm, lockPerCore = 0.5, 0.25
	lockNote               = 0.01
	// unwantedLevel ranks a held monitor that no thread is waiting for yet.
	unwantedLevel = 0.01
)

// owners returns the samples of those who held the locks of a class while others waited. It has none if that was not recorded.
func (w *waits) owners(ctx context.Context, class string) check.Samples {
	p, err := w.subject.Profile(ctx, model.LockOwner)
	if err != nil {
		return nil
	}
	return p.Where(func(s *check.Sample) bool { return s.Class == class })
}

func isKnown(owner *check.Sample) bool { return owner.Site.Function != nil }

// doing says what a lock's owner was doing.
func doing(owner *check.Sample) string {
	switch owner.Wait.Cause {
	case "":
		return "running"
	case model.CauseSleep:
		return "sleeping"
	default:
		// The leaf is the class of the lock that it holds, and not of what it waits for.
		waiting := *owner
		waiting.Class = ""
		return "waiting for " + object(&waiting)
	}
}

// addOwner says where a lock's owner mostly was, and makes the finding a symptom of what held that up.
func addOwner(finding *check.Finding, owners check.Samples) {
	activity := owners.Where(isKnown).Top(doing)
	if len(activity.Samples) == 0 || 4*activity.Total() < owners.Total() {
		if len(owners) > 0 {
			finding.Evidence = append(finding.Evidence, "its owner is not known, as when readers hold it, or a thread that has ended")
		}
		return
	}
	share, site := check.Ratio(activity.Total(), owners.Total()), activity.Top(check.ByMethod)
	held := "held"
	if len(site.By(check.ByThread)) > 1 {
		held = "held in turn"
	}
	finding.Evidence = append(finding.Evidence, fmt.Sprintf("%s by %s at %s, %s for %s of that time", held, site.Threads(), site.Place(), activity.Key, check.Percent(share)))
	if owner := activity.Samples[0]; share >= 0.5 && !doesIO(owner) && owner.Wait.Cause != model.CauseLock {
		finding.CausedBy = append(finding.CausedBy, causesOf(owner)...)
	}
}

func doesIO(s *check.Sample) bool {
	return s.Wait.Cause == model.CauseSocket || s.Wait.Cause == model.CauseFile
}

// judgeOwners finds the locks whose owners make others wait for their own I/O.
func judgeOwners(ctx context.Context, s *check.Subject) (findings []*check.Finding, err error) {
	w, err := readWaits(ctx, s)
	if err != nil {
		return nil, err
	}
	owners, err := s.Profile(ctx, model.LockOwner)
	// The owners' samples have no times, so they may be from a part of their interval outside the range.
	if err != nil || len(w.Of(model.CauseLock)) == 0 {
		return nil, err
	}
	for _, lock := range owners.By(check.ByClass) {
		io := lock.Where(doesIO).Top(object)
		if len(findings) == check.Shown || owners.Mean(lock.Samples) < lockAlarm/5 || 2*io.Total() < lock.Total() {
			continue
		}
		site := io.Top(check.ByMethod)
		title := fmt.Sprintf("the owner of %s waits for %s while it holds the lock", lockName(lock.Key), io.Key)
		finding := w.newFinding(0, title, lock.Key, io.Samples)
		finding.Evidence = []string{fmt.Sprintf("at %s, for %s of the time that others wait for it", site.Place(), check.Percent(check.Ratio(io.Total(), lock.Total())))}
		finding.Look.Type, finding.Look.Cause = model.LockOwner, ""
		finding.Explains = []check.Claim{{Check: check.Lock, Key: lock.Key, Shown: true}, {Check: check.HeldLock, Key: lock.Key, Shown: true}}
		// A peer that is slow by itself is the deeper cause. With any other, the fault is to hold the lock.
		finding.CausedBy = []check.Claim{{Check: peer, Key: io.Key}, {Check: disk, Key: io.Key}}
		findings = append(findings, finding)
	}
	return findings, nil
}

func judgeLocks(ctx context.Context, s *check.Subject) (findings []*check.Finding, err error) {
	w, err := readWaits(ctx, s)
	if err != nil {
		return nil, err
	}
	locks := w.lost.Of(model.CauseLock).By(check.ByClass)
	// The threads that never get their lock are held_lock's.
	locks = slices.DeleteFunc(locks, func(lock check.Group) bool { return 2*w.hangsIn(lock.Samples).samples().Total() > lock.Total() })
	all := 0.0
	for _, lock := range locks {
		all += w.Mean(lock.Samples)
	}
	threshold := max(lockAlarm, lockPerCore*w.Mean(w.cpu))
	for i, lock := range locks[:min(len(locks), check.Shown)] {
		threads := w.Mean(lock.Samples)
		level := threads / threshold
		if i == 0 {
			level = all / threshold
		}
		if threads < lockNote || i > 0 && level < 0.5 {
			break
		}
		finding := w.newFinding(level, threadsWait(threads)+lockName(lock.Key)+eachTime(lock.Samples), lock.Key, lock.Samples)
		addPlaces(finding, lock.Samples)
		if i == 0 && all > 1.25*threads {
			finding.Evidence = append(finding.Evidence, check.Average(all-threads)+" more wait for locks of other classes")
		}
		addOwner(finding, w.owners(ctx, lock.Key))
		findings = append(findings, finding)
	}
	return findings, nil
}

// judgeHeldLocks finds the locks that threads do not get at all.
func judgeHeldLocks(ctx context.Context, s *check.Subject) (findings []*check.Finding, err error) {
	w, err := readWaits(ctx, s)
	if err != nil {
		return nil, err
	}
	for _, lock := range w.lost.Of(model.CauseLock).By(check.ByClass) {
		stuck := w.hangsIn(lock.Samples).together()
		if len(stuck) == 0 || len(findings) == check.Shown {
			continue
		}
		title := fmt.Sprintf("%s stuck on %s for %s", threadsWere(len(stuck)), lockName(lock.Key), stuck.length())
		finding := w.newFinding(float64(len(stuck)), title, lock.Key, stuck.samples())
		finding.Next = s.ShowThreads()
		stuck.addPlaces(finding)
		owners := w.owners(ctx, lock.Key)
		addOwner(finding, owners)
		if known := owners.Where(isKnown); 2*known.Total() > owners.Total() {
			finding.Look.Type, finding.Look.Cause, finding.Look.Search = model.LockOwner, "", known.Top(check.ByMethod).Key
		}
		addUpgrade(finding, stuck.samples())
		findings = append(findings, finding)
	}
	if finding := w.stuckInitializer(); finding != nil {
		findings = append(findings, finding)
	}
	if len(findings) > 0 {
		return findings, nil
	}
	return unwantedMonitors(ctx, s)
}

func threadsWere(count int) string {
	if count == 1 {
		return "1 thread was"
	}
	return fmt.Sprint(count, " threads were")
}

// addUpgrade points out a thread that asks for a write lock below a method in which others ask for the read lock.
func addUpgrade(finding *check.Finding, stuck check.Samples) {
	asksFor := func(lock string) check.Samples {
		return stuck.Where(func(s *check.Sample) bool {
			return calls(s, func(class, _ string) bool { return class == "ReentrantReadWriteLock$"+lock })
		})
	}
	reader := asksFor("ReadLock").Top(check.ByMethod).Key
	for _, writer := range asksFor("WriteLock") {
		if reader != "" && findCall(writer, func(method string) bool { return method == reader }) != "" {
			finding.Estimates = append(finding.Estimates, fmt.Sprintf("%s may wait for itself: it asks for the write lock under %s, which takes the read lock",
				check.Quoted(writer.Thread.Name), reader))
			return
		}
	}
}

// stuckInitializer finds the threads that need a class whose static initialiser hangs in another.
func (w *waits) stuckInitializer() *check.Finding {
	initializer := func(s *check.Sample) string {
		return findCall(s, func(method string) bool { return strings.HasSuffix(method, ".<clinit>") })
	}
	hung := w.hangsIn(w.lost.Where(func(s *check.Sample) bool { return !waitsInVM(s) && initializer(s) != "" }))
	if len(hung) == 0 {
		return nil
	}
	// A thread that has no other method of its own counts as idle, and has no times.
	var waiters check.Samples
	count := 0
	for _, thread := range w.Where(waitsInVM).By(check.ByThread) {
		if thread.Total() >= float64(min(hangLength, check.Duration(hung[0].when.Length())/2)) {
			waiters, count = append(waiters, thread.Samples...), count+1
		}
	}
	if count == 0 {
		return nil
	}
	owner, class := hung[0].Samples[0], strings.TrimSuffix(initializer(hung[0].Samples[0]), ".<clinit>")
	finding := w.newFinding(1, fmt.Sprintf("%s stuck on the initialisation of %s", threadsWere(count), class), class, hung[0].Samples)
	finding.Next = w.subject.ShowThreads()
	finding.Evidence = []string{
		"at " + waiters.Place() + ": " + waiters.Threads(),
		fmt.Sprintf("held by %s at %s, waiting for %s for %s", check.Quoted(owner.Thread.Name), owner.Site, object(owner), hung[:1].length()),
	}
	finding.Estimates = []string{"that they need this class is inferred: they wait inside the JVM, and no other initialiser hangs as long"}
	return finding
}

// waitsInVM reports whether a thread sleeps at a line of Java code that calls no native method and takes no lock.
func waitsInVM(s *check.Sample) bool {
	if s.Wait.Cause != model.CauseWait && s.Wait.Cause != model.CauseOther && s.Wait.Cause != model.CauseIdle {
		return false
	}
	for call := range frames.Calls(s.Stack) {
		return call.Number > 0
	}
	return false
}

// unwantedMonitors lists what only thread dumps show: the monitors that threads hold while they wait, with nobody blocked on them.
func unwantedMonitors(ctx context.Context, s *check.Subject) ([]*check.Finding, error) {
	logs, _, err := s.Logs(ctx, model.HeldMonitorEvent)
	if len(logs) == 0 {
		return nil, err
	}
	finding := check.AtLevel(unwantedLevel, "a thread holds a monitor while it waits; no other thread is blocked on it now", s.ShowThreads())
	for _, log := range logs[:min(len(logs), check.Shown)] {
		finding.Evidence = append(finding.Evidence, log.Message)
	}
	finding.Estimates = []string{"the threads were read at the start and at the end, and the monitor may have been free in between"}
	return []*check.Finding{finding}, nil
}
