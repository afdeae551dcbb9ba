package diagnosis

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

// Verdict sums a result up.
type Verdict string

// The verdicts. Quiet says only that every check was made and none raised an alarm, and Incomplete that some could not be made.
const (
	Quiet      Verdict = "healthy"
	Incomplete Verdict = "incomplete"
	Alarming   Verdict = "alarm"
)

// Result is the outcome of every check. Its texts hold a JVM's, and are not yet safe for a terminal or a page.
type Result struct {
	// PID, JDK and Exited are those of the JVM that was seen last.
	PID     int64  `json:"pid"`
	Service string `json:"service"`
	JDK     string `json:"jdk"`
	// Seconds is the time in which any JVM was observed.
	Seconds float64 `json:"seconds"`
	// Samples counts the CPU samples in the stretches whose stacks were read.
	Samples int64   `json:"cpu_samples"`
	Exited  bool    `json:"exited"`
	Verdict Verdict `json:"verdict"`
	// Range reaches from the first observation to the last.
	Range index.Range   `json:"range"`
	JVMs  []model.JVMID `json:"jvms"`
	// Time has the CPU first, and then the causes of waiting that occurred, the largest first. Idle threads are left out.
	Time []Share `json:"time"`
	// WaitsObserved means that off_cpu was recorded. Without it, Time has only the CPU.
	WaitsObserved bool     `json:"waits_observed"`
	Changes       []Change `json:"changes"`
	// Findings are in order of importance. One that another explains is among that one's symptoms.
	Findings  []*check.Finding `json:"findings"`
	Unchecked []Unchecked      `json:"unchecked"`
	Passed    []check.Name     `json:"passed"`
	// Partial is nil if every check has judged all the time.
	Partial *Partial `json:"partial,omitempty"`

	damage query.Damage
}

// Share is one way in which the working threads spent their time.
type Share struct {
	// Cause is cpu, or a cause of waiting.
	Cause   model.WaitCause `json:"cause"`
	Seconds float64         `json:"seconds"`
	// Threads is their mean number, and Share their part of all working threads.
	Threads float64 `json:"threads"`
	Share   float64 `json:"share"`
}

// Unchecked is a check that could not be made, wholly or in part.
type Unchecked struct {
	Check  check.Name `json:"check"`
	Reason string     `json:"reason"`
}

func newResult(request Request, jvms []*examined) *Result {
	r := &Result{Service: request.Service, PID: request.JVM.PID, JVMs: []model.JVMID{}, Time: []Share{}, Unchecked: []Unchecked{}, Passed: []check.Name{}}
	var observed index.Ranges
	for _, jvm := range jvms {
		r.JVMs = append(r.JVMs, jvm.JVM)
		for _, within := range jvm.Observed {
			observed, r.Range = observed.Add(within), r.Range.Union(within)
		}
	}
	if len(jvms) > 0 {
		r.PID, r.JDK, r.Exited = jvms[0].JVM.PID, jvms[0].Resource.RuntimeVersion, jvms[0].exited != 0
	}
	r.Seconds, r.Range = check.Duration(observed.Length()).Seconds(), cmp.Or(r.Range, request.Range)
	return r
}

// threadsIn returns the mean number of threads with a cause, and for how long that could be seen.
func threadsIn(spent query.Spent, cause model.WaitCause) (threads float64, observed index.Millis) {
	grid, observed := spent.Causes[cause], spent.Waiting.Observed.Length()
	if cause == cpuCause {
		grid, observed = spent.CPU.Grid, spent.CPU.Observed.Length()
	}
	total := 0.0
	for _, amount := range grid.Cells {
		total += amount
	}
	return check.Ratio(total, float64(check.Duration(observed))), observed
}

func (r *Result) addTime(ctx context.Context, reader *query.Reader, request Request) error {
	spent, err := reader.Spent(ctx, query.Query{Range: request.Range, JVM: request.JVM})
	r.damage, r.WaitsObserved = spent.Damage, len(spent.Waiting.Observed) > 0
	working := 0.0
	for _, cause := range append([]model.WaitCause{cpuCause}, model.WaitCauses...) {
		if threads, observed := threadsIn(spent, cause); threads > 0 || cause == cpuCause && observed > 0 {
			r.Time = append(r.Time, Share{Cause: cause, Threads: threads, Seconds: threads * float64(check.Duration(observed)) / float64(time.Second)})
			working += threads
		}
	}
	for i := range r.Time {
		r.Time[i].Share = check.Ratio(r.Time[i].Threads, working)
	}
	slices.SortStableFunc(r.Time, func(a, b Share) int {
		return cmp.Or(trueFirst(a.Cause == cpuCause, b.Cause == cpuCause), cmp.Compare(b.Threads, a.Threads))
	})
	return err
}

// conclude says what became of each check, and gives the verdict.
func (r *Result) conclude(e examination, gaps []Unchecked) {
	for _, c := range Checks {
		err, ran := e.unchecked[c.Name]
		switch {
		case !ran:
			r.Unchecked = append(r.Unchecked, Unchecked{c.Name, errNothingSeen.Error()})
		case err != nil:
			r.Unchecked = append(r.Unchecked, Unchecked{c.Name, err.Error()})
		case !e.found[c.Name]:
			r.Passed = append(r.Passed, c.Name)
		}
	}
	r.Unchecked = append(r.Unchecked, gaps...)
	r.giveVerdict()
}

// NoteGap adds something that is missing from the data.
func (r *Result) NoteGap(name check.Name, reason string) {
	r.Unchecked = append(r.Unchecked, Unchecked{name, reason})
	r.giveVerdict()
}

func (r *Result) giveVerdict() {
	switch {
	case r.Alarms() > 0:
		r.Verdict = Alarming
	case len(r.Unchecked) > 0:
		r.Verdict = Incomplete
	default:
		r.Verdict = Quiet
	}
}

// Alarms counts the findings that are alarms, without their symptoms.
func (r *Result) Alarms() (count int) {
	for _, finding := range r.Findings {
		if finding.Alarm {
			count++
		}
	}
	return count
}
