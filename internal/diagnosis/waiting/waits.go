package waiting

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/frames"
	"github.com/jvmtap/jvmtap/internal/model"
)

// telltaleCalls is how many of a stack's innermost calls are searched for what a thread waits for.
const telltaleCalls = 24

// waits is a subject's off_cpu profile.
type waits struct {
	*check.Profile
	subject *check.Subject
	// lost leaves out the idle waits, and those that are as good as idle.
	lost check.Samples
	// cpu has no samples if it was not recorded.
	cpu check.Samples
}

func readWaits(ctx context.Context, s *check.Subject) (*waits, error) {
	p, err := s.Profile(ctx, model.OffCPU)
	if err != nil {
		return nil, err
	}
	w := &waits{Profile: p, subject: s, lost: p.Where(func(sample *check.Sample) bool { return sample.Wait.Cause != model.CauseIdle && !rests(sample) })}
	if cpu, err := s.Profile(ctx, model.CPU); err == nil {
		w.cpu = cpu.Samples
	}
	return w, nil
}

// ofAllThreads wraps a judge that would find trouble in virtual threads too, so that it does not pass without their waits.
func ofAllThreads(judge check.Judge) check.Judge {
	return func(ctx context.Context, s *check.Subject) ([]*check.Finding, error) {
		findings, err := judge(ctx, s)
		p, readErr := s.Profile(ctx, model.OffCPU)
		if readErr != nil || !p.Marked(model.VirtualMissingKey) {
			return findings, err
		}
		for _, finding := range findings {
			finding.Estimates = append(finding.Estimates, "the figures may be too low, since waits of virtual threads are missing")
		}
		return findings, cmp.Or(err, errors.New(model.VirtualMissingNote))
	}
}

// share returns the part of the working threads' time that some waits took.
func (w *waits) share(samples check.Samples) float64 {
	return min(check.Ratio(samples.Total(), w.lost.Total()+w.cpu.Total()), 1)
}

// newFinding returns one about some waits of one cause, which points to them.
func (w *waits) newFinding(level float64, title, key string, samples check.Samples) *check.Finding {
	finding := check.AtLevel(level, title, w.subject.View(model.OffCPU, model.LockOwner))
	finding.Key, finding.Lost, finding.Look = key, w.share(samples), w.subject.Look(model.OffCPU)
	finding.Seen = samples.Seen()
	finding.Look.Cause, finding.Look.Search = samples[0].Wait.Cause, samples.Top(check.ByMethod).Key
	if slices.ContainsFunc(samples, func(s *check.Sample) bool { return s.Wait.Estimated }) {
		finding.Estimates = append(finding.Estimates, "the waits of virtual threads are sampled, not timed")
	}
	return finding
}

// eachTime is a phrase to end a title with, or empty.
func eachTime(samples check.Samples) string {
	if typical := typicalWait(samples); typical > 0 && samples.Count() >= 1 {
		return ", typically for " + check.Span(typical)
	}
	return ""
}

// findCall returns the first of a stack's innermost methods that passes a test, or nothing.
func findCall(s *check.Sample, passes func(method string) bool) string {
	seen := 0
	for call := range frames.Calls(s.Stack) {
		if passes(call.Method()) {
			return call.Method()
		}
		seen++
		if seen == telltaleCalls {
			break
		}
	}
	return ""
}

func calls(s *check.Sample, passes func(class, name string) bool) bool {
	return findCall(s, func(method string) bool {
		class, name, _ := strings.Cut(model.Method(method).Short(), ".")
		return passes(class, name)
	}) != ""
}

func startsWithAny(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// lender returns the method in which a thread waits to borrow from a pool, such as HikariPool.getConnection, or nothing.
// Outside a request, it must be a pool's by its name.
func lender(s *check.Sample) string {
	if s.Wait.Cause != model.CauseWait {
		return ""
	}
	borrows := func(method string) bool {
		// A class loader has a getResource too, so only a pool or a request makes that name a lender's.
		m := model.Method(method)
		return (m.Borrows() || strings.HasPrefix(m.Simple(), "getResource")) && frames.OriginOf(method) != frames.JDK
	}
	ofPool := findCall(s, func(method string) bool {
		return borrows(method) && (strings.Contains(model.Method(method).Short(), "Pool") || strings.Contains(method, "DataSource"))
	})
	if ofPool == "" && s.InRequest() {
		return findCall(s, func(method string) bool { return borrows(method) && method != s.Site.Method() })
	}
	return ofPool
}

// rests reports whether a thread waits for work in a way that off_cpu does not take for idle: a consumer on its empty queue,
// an acceptor for its turn at the socket, or a Netty server's main method for the server's end.
func rests(s *check.Sample) bool {
	switch {
	case s.InRequest():
		return false
	case s.Wait.Cause == model.CauseLock:
		return calls(s, func(class, name string) bool { return name == "accept" && strings.HasPrefix(class, "ServerSocket") })
	case s.Wait.Cause == model.CauseWait && s.Thread.Name == "main" && calls(s, func(class, _ string) bool { return class == "DefaultPromise" }):
		return true
	case s.Wait.Cause == model.CauseWait:
		return findCall(s, func(method string) bool { return model.Method(method).TakesFromQueue() }) != "" && lender(s) == ""
	default:
		return false
	}
}

// awaitsFuture looks no further than the site, since FutureTask.run lies under every task of an executor.
func awaitsFuture(s *check.Sample) bool {
	if s.Wait.Cause != model.CauseWait {
		return false
	}
	isFuture := func(method string) bool {
		class, _, _ := strings.Cut(model.Method(method).Short(), ".")
		return strings.Contains(class, "Future") || strings.Contains(class, "Promise") || class == "ForkJoinTask"
	}
	return isFuture(findCall(s, func(method string) bool { return method == s.Site.Method() || isFuture(method) }))
}

// lockName names a lock by its class, and one of the JDK's without its package and its inner synchronizer.
func lockName(class string) string {
	if name, inJDK := strings.CutPrefix(class, "java.util.concurrent."); inJDK {
		class, _, _ = strings.Cut(strings.TrimPrefix(name, "locks."), "$")
	}
	return "a " + cmp.Or(class, "lock")
}

// object says what a thread waits for, as a phrase to follow "waits for".
func object(s *check.Sample) string {
	switch cause := s.Wait.Cause; {
	case cause == model.CauseSocket:
		return cmp.Or(s.Wait.Subject(), "a socket")
	case cause == model.CauseFile && s.Wait.Folder != "":
		return "files in " + s.Wait.Folder
	case cause == model.CauseFile:
		return "the disk"
	case cause == model.CauseLock:
		return lockName(s.Class)
	case cause == model.CauseSleep:
		return "a sleep to end"
	case cause == model.CauseRunQueue:
		return "a CPU"
	case cause == model.CauseThrottled:
		return "the CPU quota"
	case cause == model.CausePause:
		return "a pause to end"
	case cause == model.CauseAllocationStall:
		return "the GC to free memory"
	case cause == model.CauseStopped:
		return "the process to be continued"
	case cause != model.CauseWait:
		if innermost := findCall(s, func(string) bool { return true }); innermost != "" {
			return "native code under " + model.Method(innermost).Short()
		}
		return "something outside Java"
	case lender(s) != "":
		return "the pool of " + model.Method(lender(s)).Short()
	case calls(s, func(class, name string) bool { return class == "HttpClientImpl" && name == "send" }):
		return "an HTTP response"
	case awaitsFuture(s):
		return "a future"
	case calls(s, func(class, name string) bool { return class == "Thread" && name == "join" }):
		return "a thread to end"
	case s.Class == "" || strings.HasSuffix(s.Class, "$ConditionObject"):
		return "a condition"
	default:
		return lockName(s.Class)
	}
}

// causesOf returns the findings that would explain a wait like this one.
func causesOf(s *check.Sample) []check.Claim {
	shown := func(name check.Name, key string) check.Claim { return check.Claim{Check: name, Key: key, Shown: true} }
	switch s.Wait.Cause {
	case model.CauseSocket:
		return []check.Claim{shown(peer, object(s))}
	case model.CauseFile:
		return []check.Claim{shown(disk, object(s))}
	case model.CauseLock:
		return []check.Claim{shown(check.HeldLock, s.Class), shown(check.Lock, s.Class)}
	case model.CauseRunQueue:
		return []check.Claim{shown(check.Starvation, ""), {Check: check.CPU}}
	case model.CauseThrottled:
		return []check.Claim{shown(check.Throttling, "")}
	case model.CausePause:
		return []check.Claim{shown(check.Pauses, "")}
	case model.CauseAllocationStall:
		return []check.Claim{shown("allocation_stall", "")}
	case model.CauseWait, model.CauseSleep:
		if method := lender(s); method != "" {
			return []check.Claim{shown(dryPool, method)}
		}
		return []check.Claim{shown(wait, byPlace(s))}
	default:
		return nil
	}
}

// byPlace tells waits apart by what they are for and where they are.
func byPlace(s *check.Sample) string {
	return object(s) + " in " + model.Method(s.Site.Method()).InSource()
}

// threadsWait writes the start of a title, for a mean number of threads.
func threadsWait(mean float64) string { return check.Average(mean) + " threads wait for " }

// addPlaces adds a line for each of the main places of some waits, with the endpoint where most have one.
func addPlaces(finding *check.Finding, samples check.Samples) {
	for i, site := range samples.By(check.ByMethod) {
		share := check.Ratio(site.Total(), samples.Total())
		if i == check.Shown || i > 0 && share < 0.05 {
			break
		}
		text := check.Percent(share) + " at " + site.Place()
		endpoint := site.Top(func(s *check.Sample) string { return s.Label.Endpoint })
		if endpoint.Key != "" && !strings.HasPrefix(endpoint.Key, "[") && 2*endpoint.Total() > site.Total() {
			text += ", for " + endpoint.Key
		}
		finding.Evidence = append(finding.Evidence, text+", on "+site.Threads())
	}
}
