// Package activity says what threads did from moment to moment: all of them in a short range, or those of one request.
package activity

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

// The limits; docs/views.md lists them.
const (
	maxMinutes                = 5
	maxRange     index.Millis = maxMinutes * 60_000
	maxStretches              = 200_000
	// Of up to maxThreads, the maxLanes that were busiest are in an answer.
	maxThreads, maxLanes = 50_000, 1000
)

// Running takes the place of a cause of waiting for the time on a CPU.
const Running model.WaitCause = "cpu"

// Types are the profiles that a Reader must list.
var Types = []model.ProfileType{model.CPU, model.OffCPU, model.LockOwner}

var (
	errTooLong = fmt.Errorf("threads are drawn for %d minutes at most; drag over a shorter range of the timeline", maxMinutes)
	errTooMany = fmt.Errorf("the range has more than %d waits and samples, or %d threads; choose a shorter one, one JVM or one pool", maxStretches, maxThreads)
)

// Threads is what each thread did in a range.
type Threads struct {
	index.Range
	// Lanes has the busiest first. Omitted counts those that are left out, whose time is still in Totals.
	Lanes   []*Lane `json:"lanes"`
	Omitted int     `json:"omitted"`
	// Totals has the nanoseconds of each cause.
	Totals     map[model.WaitCause]float64 `json:"totals"`
	Activities []Activity                  `json:"activities"`
	// JVMs has, by JVMID.Key, when each was observed.
	JVMs map[string]*Observed `json:"jvms"`
	// Untimed is the nanoseconds, other than idle ones, that are in the totals but in no Stretch.
	Untimed float64 `json:"untimed"`
	// Pools and Endpoints are what the filters could be set to.
	Pools     []string `json:"pools"`
	Endpoints []string `json:"endpoints"`
	// EndpointsGuessed says that some samples have the endpoint of their trace.
	EndpointsGuessed bool         `json:"endpoints_guessed"`
	Damage           query.Damage `json:"damage"`
}

// Observed is when one JVM's CPU time and its waits were recorded.
type Observed struct {
	Version string       `json:"version"`
	CPU     index.Ranges `json:"cpu"`
	Waits   index.Ranges `json:"waits"`
}

// Lane is one thread.
type Lane struct {
	laneKey
	Pool   string                      `json:"pool"`
	Totals map[model.WaitCause]float64 `json:"totals"`
	// Stretches are in the order of their starts. Idle time has none, since its times are not kept.
	Stretches []Stretch `json:"stretches"`
}

type laneKey struct {
	JVM    string `json:"jvm"`
	Thread string `json:"thread"`
	// ID is the OS's, or that of a virtual thread. It is 0 for the idle threads of a large pool, which share a lane.
	ID      int64 `json:"id"`
	Virtual bool  `json:"virtual,omitempty"`
}

// Activity is what a thread did, and where.
type Activity struct {
	Cause model.WaitCause `json:"cause"`
	// Method is the call that waited or ran, and Own the innermost of the application's methods above it.
	Method string `json:"method"`
	Own    string `json:"own,omitempty"`
	// Subject is the peer or the folder, and Class is that of the lock or of what else was waited on.
	Subject  string `json:"subject,omitempty"`
	Class    string `json:"class,omitempty"`
	Endpoint string `json:"endpoint,omitempty"`
	// Call is the innermost method, where nothing else says what was waited for.
	Call string `json:"call,omitempty"`
	// Unmounted marks a virtual thread's wait that was estimated from samples, and may stand for other threads too.
	Unmounted bool `json:"unmounted,omitempty"`
}

// Stretch is one wait, or the moment of one CPU sample.
type Stretch struct {
	index.Range
	// Amount is the nanoseconds that it stands for.
	Amount float64 `json:"amount"`
	// Activity is an index in Threads.Activities.
	Activity int    `json:"activity"`
	TraceID  string `json:"trace,omitempty"`
	// Exact means that a stored span confirms the wait's length.
	Exact bool `json:"exact,omitempty"`
	// Scaled means that it may be a sample that stands for several shorter waits. Only its end is then a wait's.
	Scaled bool `json:"scaled,omitempty"`
	// Cut means that it reaches an end of the range, and may go on beyond that.
	Cut   bool   `json:"cut,omitempty"`
	Owner *Owner `json:"owner,omitempty"`

	// interval is the start of its file's part of the range.
	interval index.Millis
}

// ReadThreads returns the lanes of a short range. It applies all of q's filters but the cause.
func ReadThreads(ctx context.Context, r *query.Reader, q query.Query) (Threads, error) {
	if q.Length() > maxRange {
		return Threads{}, errTooLong
	}
	return readThreads(ctx, r, q)
}

func readThreads(ctx context.Context, r *query.Reader, q query.Query) (Threads, error) {
	b := newBuilder(q.Range)
	q.Cause = query.AllCauses
	for _, q.Type = range []model.ProfileType{model.CPU, model.OffCPU} {
		if err := b.read(ctx, r, q); err != nil {
			return Threads{}, err
		}
	}
	threads := b.finish()
	if err := threads.addOwners(ctx, r, q); err != nil {
		return Threads{}, err
	}
	return threads, threads.confirm(ctx, r, q)
}

// builder sorts samples into lanes.
type builder struct {
	Threads
	lanes      map[laneKey]*Lane
	activities map[Activity]int
	stretches  int
}

func newBuilder(within index.Range) *builder {
	return &builder{
		Threads: Threads{
			Range: within, Totals: map[model.WaitCause]float64{}, Activities: []Activity{}, JVMs: map[string]*Observed{},
			Pools: []string{}, Endpoints: []string{},
		},
		lanes: map[laneKey]*Lane{}, activities: map[Activity]int{},
	}
}

// read adds one type of profile. It reads each JVM by itself, to learn when that one was observed.
func (b *builder) read(ctx context.Context, r *query.Reader, q query.Query) error {
	chosen, jvms := q.JVM, r.JVMs(q)
	for _, q.JVM = range jvms {
		// An id that lacks a part also matches other JVMs, which would count twice.
		isOwn := func(s query.Sample) bool { return len(jvms) == 1 || s.Label.JVM == q.JVM.Key() }
		if !chosen.Matches(q.JVM) {
			continue
		}
		summary, err := r.Samples(ctx, q, func(s query.Sample) error {
			if !isOwn(s) || s.Value <= 0 {
				return nil
			}
			return b.add(q, s)
		})
		if err != nil {
			return err
		}
		b.observe(q, summary)
	}
	return nil
}

func (b *builder) observe(q query.Query, summary query.Summary) {
	b.Pools, b.Endpoints = append(b.Pools, summary.Pools...), append(b.Endpoints, summary.Endpoints...)
	b.EndpointsGuessed = b.EndpointsGuessed || summary.Marked(model.EndpointGuessedKey)
	b.Damage.Files, b.Damage.Reason = b.Damage.Files+summary.Damage.Files, cmp.Or(b.Damage.Reason, summary.Damage.Reason)
	if len(summary.Observed) == 0 {
		return
	}
	observed := cmp.Or(b.JVMs[q.JVM.Key()], &Observed{})
	b.JVMs[q.JVM.Key()] = observed
	for version := range summary.Versions {
		observed.Version = max(observed.Version, version)
	}
	if q.Type == model.CPU {
		observed.CPU = summary.Observed
	} else {
		observed.Waits = summary.Observed
	}
}

func (b *builder) add(q query.Query, s query.Sample) error {
	cause := cmp.Or(s.Wait.Cause, model.CauseOther)
	if q.Type == model.CPU {
		cause = Running
	}
	lane := b.laneOf(q.JVM, s)
	lane.Totals[cause] += s.Value
	b.Totals[cause] += s.Value
	switch {
	case cause == model.CauseIdle:
	case len(s.Times) == 0:
		b.Untimed += s.Value
	default:
		b.addStretches(lane, b.activityOf(cause, s), s)
	}
	if b.stretches > maxStretches || len(b.lanes) > maxThreads {
		return errTooMany
	}
	return nil
}

func (b *builder) laneOf(jvm model.JVMID, s query.Sample) *Lane {
	key := laneKey{jvm.Key(), s.Thread.Name, cmp.Or(s.Thread.VirtualID, int64(s.Thread.ID)), s.Thread.VirtualID != 0}
	if b.lanes[key] == nil {
		b.lanes[key] = &Lane{laneKey: key, Pool: s.Label.Pool, Totals: map[model.WaitCause]float64{}, Stretches: []Stretch{}}
	}
	return b.lanes[key]
}

func (b *builder) activityOf(cause model.WaitCause, s query.Sample) int {
	activity := describe(cause, s)
	if _, known := b.activities[activity]; !known {
		b.activities[activity], b.Activities = len(b.Activities), append(b.Activities, activity)
	}
	return b.activities[activity]
}

// addStretches divides a sample's value among its times, by their lengths.
func (b *builder) addStretches(lane *Lane, activity int, s query.Sample) {
	var length index.Millis
	for _, when := range s.Times {
		length += when.Length()
	}
	// A file has only the sum of the counts of a stack's waits, so it does not say which of them were scaled up.
	scaled := s.Count > float64(len(s.Times))+0.5
	for _, when := range s.Times {
		lane.Stretches = append(lane.Stretches, Stretch{
			Range: when, Amount: s.Value * float64(when.Length()) / float64(length), Activity: activity, TraceID: s.Label.TraceID,
			Scaled: scaled, Cut: when.Length() > 1 && (when.From <= b.From || when.To >= b.To), interval: s.Interval.From,
		})
	}
	b.stretches += len(s.Times)
}

func (b *builder) finish() Threads {
	lanes := slices.AppendSeq([]*Lane{}, maps.Values(b.lanes))
	busy := map[*Lane]float64{}
	for _, lane := range lanes {
		for cause, amount := range lane.Totals {
			if cause != model.CauseIdle {
				busy[lane] += amount
			}
		}
	}
	slices.SortFunc(lanes, func(x, y *Lane) int {
		return cmp.Or(cmp.Compare(busy[y], busy[x]), cmp.Compare(x.JVM, y.JVM), cmp.Compare(x.ID, y.ID), cmp.Compare(x.Thread, y.Thread))
	})
	b.Lanes, b.Omitted = lanes[:min(len(lanes), maxLanes)], max(len(lanes)-maxLanes, 0)
	for _, lane := range b.Lanes {
		lane.Stretches = b.joined(lane.Stretches)
	}
	b.Pools, b.Endpoints = distinct(b.Pools), distinct(b.Endpoints)
	return b.Threads
}

// joined puts stretches in order, and makes one of each wait that the end of an interval has cut in two.
func (b *builder) joined(stretches []Stretch) []Stretch {
	// Times are rounded, and the threads are read one after the other.
	const slack = 10
	slices.SortStableFunc(stretches, func(x, y Stretch) int { return cmp.Compare(x.From, y.From) })
	whole, lastWait := stretches[:0], -1
	for _, next := range stretches {
		if b.Activities[next.Activity].Cause == Running {
			whole = append(whole, next)
			continue
		}
		if lastWait >= 0 {
			last := &whole[lastWait]
			meetAtEdge := last.interval < next.interval && last.To >= next.interval-slack && next.From <= next.interval+slack
			if meetAtEdge && last.Activity == next.Activity && last.TraceID == next.TraceID {
				last.To, last.Amount, last.interval = next.To, last.Amount+next.Amount, next.interval
				last.Scaled, last.Cut = last.Scaled && next.Scaled, last.Cut || next.Cut
				continue
			}
		}
		whole, lastWait = append(whole, next), len(whole)
	}
	return whole
}

func distinct(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}
