package triage

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jvmtap/jvmtap/internal/model"
)

// Check is the name of one question about a JVM.
type Check string

// harm orders the alarms, so that a cause comes before its symptoms: a full heap causes pauses, and those use CPU time.
type harm int

const (
	stopsWork harm = iota
	nearsLimit
	losesTime
	wastes
)

type check struct {
	name Check
	harm harm
	// needs is the signal that the check depends on, if any.
	needs Signal
	// judge returns nil if there is no finding. An error says what could not be checked, and may come with a finding.
	judge func(*Watch) (*Finding, error)
}

// The signals that checks need.
const (
	cpuSignal       = Signal(model.CPU)
	allocSignal     = Signal(model.Alloc)
	lockSignal      = Signal(model.Lock)
	exceptionSignal = Signal(model.Exceptions)
	pauseSignal     = Signal(model.Safepoint)
	failureSignal   = Signal(model.OutOfMemory)
)

// checks lists every check, in the order that breaks ties between findings.
var checks = []check{
	{"oom_kill", stopsWork, "", judgeKill},
	{"stopped", stopsWork, "", judgeStopped},
	{"deadlock", stopsWork, "", judgeDeadlock},
	{"stall", stopsWork, "", judgeStall},
	{"out_of_memory", stopsWork, failureSignal, judgeOutOfMemory},
	{"held_lock", stopsWork, "", judgeHeldLock},
	{"container_memory", nearsLimit, "", judgeContainer},
	{"heap", nearsLimit, "", judgeHeap},
	{"metaspace", nearsLimit, "", judgeMetaspace},
	{"direct_buffers", nearsLimit, "", judgeDirectBuffers},
	{"file_descriptors", nearsLimit, "", judgeFiles},
	{"throttling", losesTime, "", judgeThrottling},
	{"pauses", losesTime, pauseSignal, judgePauses},
	{"lock", losesTime, lockSignal, judgeLocks},
	{"native_growth", wastes, "", judgeGrowth},
	{"exceptions", wastes, exceptionSignal, judgeExceptions},
	{"allocation", wastes, allocSignal, judgeAllocation},
	{"burst", wastes, cpuSignal, judgeBurst},
	{"cpu", wastes, cpuSignal, judgeCPU},
}

var errNothingSeen = errors.New("the JVM was not observed for any time; see `jvmtap doctor`")

// Judge runs every check. dropped counts the lost samples and events, by the limit that caused the loss.
func (w *Watch) Judge(dropped map[string]int64) *Result {
	w.mu.Lock()
	defer w.mu.Unlock()
	resource := w.subject.Resource
	r := &Result{
		PID: resource.PID, Service: resource.ServiceName, JDK: resource.RuntimeVersion, Seconds: w.length().Seconds(),
		Samples: w.cpu.samples, Exited: w.exited, Findings: []Finding{}, Unchecked: []Unchecked{}, Passed: []Check{},
	}
	for _, c := range checks {
		finding, err := w.run(c)
		if finding != nil {
			finding.Check, finding.harm = c.name, c.harm
			r.Findings = append(r.Findings, *finding)
		}
		if err != nil {
			r.Unchecked = append(r.Unchecked, Unchecked{c.name, err.Error()})
		}
		if finding == nil && err == nil {
			r.Passed = append(r.Passed, c.name)
		}
	}
	for _, limit := range slices.Sorted(maps.Keys(dropped)) {
		if count := dropped[limit]; count > 0 {
			r.Unchecked = append(r.Unchecked, Unchecked{"dropped", fmt.Sprintf("%d samples or events were lost (%s), so figures may be too low", count, limit)})
		}
	}
	slices.SortStableFunc(r.Findings, byRank)
	r.Verdict = Healthy
	switch {
	case r.alarms() > 0:
		r.Verdict = Alarming
	case len(r.Unchecked) > 0:
		r.Verdict = Incomplete
	}
	return r
}

func (w *Watch) run(c check) (*Finding, error) {
	if w.length() <= 0 {
		return nil, errNothingSeen
	}
	if err := cmp.Or(w.subject.Missing[c.needs], w.probes.neverAttached(c.needs)); err != nil {
		return nil, err
	}
	finding, err := c.judge(w)
	if finding != nil && w.probes.sampled[c.needs] {
		finding.Estimates = append(finding.Estimates, "its probe was over the budget, so only parts of the time were sampled; --budget 0 removes the limit")
	}
	if w.probes.detached(c.needs, w.end) == 0 {
		return finding, err
	}
	gap := fmt.Sprintf("its probe was over the budget, and saw only %s of the watch; --budget 0 removes the limit", span(w.probed(c.needs)))
	if finding != nil {
		finding.Estimates = append(finding.Estimates, gap)
	}
	// Partial data can raise an alarm, but cannot rule one out.
	if finding == nil || !finding.Alarm {
		err = cmp.Or(err, errors.New(gap))
	}
	return finding, err
}

func byRank(a, b Finding) int {
	switch {
	case a.Alarm && b.Alarm:
		return cmp.Or(cmp.Compare(a.harm, b.harm), cmp.Compare(b.lost, a.lost))
	case a.Alarm:
		return -1
	case b.Alarm:
		return 1
	default:
		return cmp.Compare(b.level, a.level)
	}
}

// command returns the command line of a jvmtap command on the watched JVM.
func (w *Watch) command(name string, arguments ...string) string {
	text := fmt.Sprintf("sudo jvmtap %s %d", name, w.subject.Resource.PID)
	for _, argument := range arguments {
		text += " " + argument
	}
	return text
}

func (w *Watch) recordCommand(profiles ...model.ProfileType) string {
	names := make([]string, len(profiles))
	for i, profile := range profiles {
		names[i] = string(profile)
	}
	return w.command("record", "--profile", strings.Join(names, ","), "&& jvmtap view")
}
