package activity

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/jvmtap/jvmtap/internal/frames"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const (
	// maxConfirmed is how many stored requests are set against the lanes.
	maxConfirmed = 200
	ownerPrefix  = "jvm.lock.owner."
)

// Owner is who held a lock, and what it did meanwhile.
type Owner struct {
	// Thread is known only from the wait's span. Without it, the Activity is the most common among the owners of the
	// locks of that class, in the interval in which the wait ended.
	Thread string `json:"thread,omitempty"`
	Activity
	// Estimated means that this may not be the owner during this wait.
	Estimated bool `json:"estimated,omitempty"`
}

// describe names what a sample's thread did.
func describe(cause model.WaitCause, s query.Sample) Activity {
	activity := Activity{
		Cause: cause, Subject: s.Wait.Subject(), Class: frames.ClassOf(s.Stack), Endpoint: s.Label.Endpoint, Unmounted: s.Wait.Estimated,
	}
	methods := s.Stack.Methods()
	activity.Method, activity.Own = placeOf(methods)
	if (cause == model.CauseOther || cause == model.CauseFile) && activity.Subject == "" && len(methods) > 0 {
		activity.Call = methods[0].Short()
	}
	if activity.Method == "" && len(s.Stack) > 0 {
		activity.Method = frames.NameOf(s.Stack[0])
	}
	return activity
}

// placeOf returns an Activity's Method and Own, for methods that are listed innermost first.
func placeOf(methods []model.Method) (method, own string) {
	method = model.Caller(methods)
	for _, m := range methods {
		if frames.OriginOf(string(m)) == frames.Application {
			own = m.InSource()
			break
		}
	}
	if own == method {
		return method, ""
	}
	return method, own
}

// lockKey is the locks of one class in one interval.
type lockKey struct {
	jvm, class string
	interval   index.Millis
}

// addOwners gives each wait for a lock the owner that lock_owner has most often for it.
func (t *Threads) addOwners(ctx context.Context, r *query.Reader, q query.Query) error {
	if t.Totals[model.CauseLock] == 0 {
		return nil
	}
	type holding struct {
		lockKey
		Activity
	}
	weights, heaviest, usual := map[holding]float64{}, map[lockKey]float64{}, map[lockKey]*Owner{}
	// The owner is another thread in another request, so those filters do not apply.
	_, err := r.Samples(ctx, query.Query{Type: model.LockOwner, Range: q.Range, JVM: q.JVM, Cause: query.AllCauses}, func(s query.Sample) error {
		activity := describe(cmp.Or(s.Wait.Cause, Running), s)
		key := lockKey{s.Label.JVM, activity.Class, s.Interval.From}
		if len(s.Stack.Methods()) == 0 || len(weights) >= maxStretches {
			return nil
		}
		weights[holding{key, activity}] += s.Value
		if weight := weights[holding{key, activity}]; weight > heaviest[key] {
			heaviest[key], usual[key] = weight, &Owner{Activity: activity, Estimated: true}
		}
		return nil
	})
	for _, lane := range t.Lanes {
		for i, stretch := range lane.Stretches {
			if activity := t.Activities[stretch.Activity]; activity.Cause == model.CauseLock {
				lane.Stretches[i].Owner = usual[lockKey{lane.JVM, activity.Class, stretch.interval}]
			}
		}
	}
	return err
}

// confirm finds the waits whose spans were stored with a slow request, and gives them what only those spans know.
func (t *Threads) confirm(ctx context.Context, r *query.Reader, q query.Query) error {
	slowest, err := r.Slowest(ctx, query.Query{Range: q.Range, JVM: q.JVM, TraceID: q.TraceID}, maxConfirmed)
	byTrace := map[string][]query.SlowRequest{}
	for _, request := range slowest.Requests {
		byTrace[request.TraceID] = append(byTrace[request.TraceID], request)
	}
	for _, lane := range t.Lanes {
		for i := range lane.Stretches {
			stretch := &lane.Stretches[i]
			for _, request := range byTrace[stretch.TraceID] {
				for _, span := range request.Spans {
					if span.Attributes[model.ThreadNameKey] == lane.Thread && stretch.is(t.Activities[stretch.Activity].Cause, span, request.Start) {
						stretch.Exact, stretch.Owner = span.Attributes[model.EstimatedKey] == "", ownerOf(span, stretch.Owner)
						stretch.Scaled, stretch.Cut = false, false
					}
				}
			}
		}
	}
	return err
}

// is reports whether a span of a request that started at the given time is of this same wait.
func (s *Stretch) is(cause model.WaitCause, span store.Span, start time.Time) bool {
	// A profile's times are whole milliseconds.
	const slack = 3 * time.Millisecond
	return span.Attributes[model.WaitCauseKey] == string(cause) && (span.Duration-time.Duration(s.Amount)).Abs() < slack &&
		start.Add(span.Offset+span.Duration).Sub(s.To.Time()).Abs() < slack
}

// ownerOf returns the owner that a span names, or else the usual one. A span does not say whether its owner waited too.
func ownerOf(span store.Span, usual *Owner) *Owner {
	owner := &Owner{Thread: span.Attributes[ownerPrefix+model.ThreadNameKey], Estimated: span.Attributes[ownerPrefix+"estimated"] != ""}
	if owner.Thread == "" {
		return usual
	}
	owner.Method, owner.Own = placeOf(methodsIn(span.Attributes[ownerPrefix+"stacktrace"]))
	if usual != nil && usual.Method == owner.Method && usual.Own == owner.Own {
		owner.Cause, owner.Subject = usual.Cause, usual.Subject
	}
	return owner
}

// methodsIn returns those of a stack in the format of printStackTrace.
func methodsIn(stacktrace string) (methods []model.Method) {
	for line := range strings.Lines(stacktrace) {
		call, _ := strings.CutPrefix(strings.TrimSpace(line), "at ")
		if name, _, isCall := strings.Cut(call, "("); isCall && !model.Method(name).IsLambdaClass() {
			methods = append(methods, model.Method(name))
		}
	}
	return methods
}
