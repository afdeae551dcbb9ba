// Package flat turns one JVM's CPU samples into a flat profile of its methods and threads, and its off_cpu
// samples into one of its waits.
package flat

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/jvmtap/jvmtap/internal/frames"
	"github.com/jvmtap/jvmtap/internal/model"
)

// Window holds the latest intervals. It is safe for concurrent use.
type Window struct {
	// ByEndpoint adds the endpoints to the profile. Set it before the first Add.
	ByEndpoint bool
	length     time.Duration

	mu        sync.Mutex
	resource  model.Resource
	intervals []*interval
	// allocations are the last that were read, which in a JVM of many threads is not in every interval.
	allocations *model.Metrics
}

// interval is one report, reduced to a count for each method and thread.
type interval struct {
	start, end       time.Time
	methods          map[string]*ticks
	threads          map[model.ThreadID]*usage
	endpoints        map[string]*endpointTime
	endpointsGuessed bool
	// waits is nil if they were not observed.
	waits map[waitSite]time.Duration
}

type ticks struct {
	self  [frames.Modes]int64
	total int64
	// guessedSelf is the part of self in which the method's frame is a guess, and knownTotal the part of total in which
	// it is not.
	guessedSelf, knownTotal int64
	// The last samples that were added to total and knownTotal, so that a recursive method counts once per sample.
	counted, countedKnown *model.Sample
}

type usage struct {
	name string
	cpu  time.Duration
	// allocated is what the thread allocated during measured, which is 0 if that is unknown.
	allocated int64
	measured  time.Duration
}

func entry[K comparable, V any](m map[K]*V, key K) *V {
	if m[key] == nil {
		m[key] = new(V)
	}
	return m[key]
}

// NewWindow returns a window that forgets what is older than length.
func NewWindow(length time.Duration) *Window { return &Window{length: length} }

// Add adds a report, which must have Metrics.
func (w *Window) Add(report model.Report) {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := report.Metrics
	if now == nil {
		return
	}
	next := &interval{start: now.Time, end: now.Time, methods: map[string]*ticks{}, threads: map[model.ThreadID]*usage{}}
	next.endpoints, next.endpointsGuessed = map[string]*endpointTime{}, report.EndpointsGuessed
	for _, profile := range report.Profiles {
		if w.ByEndpoint {
			next.addEndpoints(profile)
		}
		if profile.Type == model.OffCPU {
			next.waits = waitsOf(profile)
			continue
		}
		next.start = profile.Start
		for i := range profile.Samples {
			next.addSample(&profile.Samples[i])
		}
	}
	if len(w.intervals) > 0 {
		next.start = w.intervals[len(w.intervals)-1].end
	}
	w.resource = report.Resource
	if len(now.ThreadAllocations) > 0 {
		if w.allocations != nil {
			next.addAllocations(w.allocations, now)
		}
		w.allocations = now
	}
	w.intervals = slices.DeleteFunc(append(w.intervals, next), func(old *interval) bool {
		return next.end.Sub(old.end)+old.end.Sub(old.start)/2 > w.length && old != next
	})
}

func (v *interval) addSample(sample *model.Sample) {
	inTotal := func(name string, guessed bool) *ticks {
		row := entry(v.methods, name)
		if row.counted != sample {
			row.total, row.counted = row.total+sample.Count, sample
		}
		if !guessed && row.countedKnown != sample {
			row.knownTotal, row.countedKnown = row.knownTotal+sample.Count, sample
		}
		return row
	}
	name, mode := frames.RowOf(*sample)
	top := slices.IndexFunc(sample.Stack, frames.IsJava)
	guessed := top >= 0 && frames.NameOf(sample.Stack[top]) == name && sample.Stack[top].Guessed() > 0
	row := inTotal(name, guessed)
	row.self[mode] += sample.Count
	if guessed {
		row.guessedSelf += sample.Count
	}
	for _, location := range sample.Stack {
		guesses := location.Guessed()
		for i, line := range location.Lines {
			if line.Function.Java {
				inTotal(line.Function.Name, i < guesses)
			}
		}
	}
	thread := entry(v.threads, sample.Thread.ID)
	thread.name, thread.cpu = cmp.Or(sample.Thread.Carrier, sample.Thread.Name), thread.cpu+time.Duration(sample.Value)
}

func (v *interval) addAllocations(before, after *model.Metrics) {
	earlier := map[model.ThreadID]int64{}
	for _, allocation := range before.ThreadAllocations {
		earlier[allocation.Thread.ID] = allocation.Bytes
	}
	for _, allocation := range after.ThreadAllocations {
		if bytes, ok := earlier[allocation.Thread.ID]; ok && allocation.Bytes >= bytes {
			thread := entry(v.threads, allocation.Thread.ID)
			thread.name, thread.allocated, thread.measured = allocation.Thread.Name, allocation.Bytes-bytes, after.Time.Sub(before.Time)
		}
	}
}

// Order says which share methods are sorted by.
type Order string

// The orders.
const (
	BySelf  Order = "self"
	ByTotal Order = "total"
)

// Profile adds up the window.
func (w *Window) Profile(order Order) *Profile {
	w.mu.Lock()
	defer w.mu.Unlock()
	p := &Profile{PID: w.resource.PID, Service: w.resource.ServiceName, JDK: w.resource.RuntimeVersion, Methods: []Method{}, Threads: []Thread{}}
	methods, threads := map[string]*ticks{}, map[model.ThreadID]*usage{}
	for _, v := range w.intervals {
		p.Seconds, p.EndpointsGuessed = p.Seconds+v.end.Sub(v.start).Seconds(), p.EndpointsGuessed || v.endpointsGuessed
		for name, row := range v.methods {
			sum := entry(methods, name)
			sum.total, sum.knownTotal, sum.guessedSelf = sum.total+row.total, sum.knownTotal+row.knownTotal, sum.guessedSelf+row.guessedSelf
			for mode, count := range row.self {
				sum.self[mode] += count
				p.Samples += count
			}
		}
		for id, thread := range v.threads {
			sum := entry(threads, id)
			*sum = usage{thread.name, sum.cpu + thread.cpu, sum.allocated + thread.allocated, sum.measured + thread.measured}
		}
	}
	p.setMethods(methods, order)
	p.setThreads(threads)
	p.setWaiting(w.intervals)
	p.setEndpoints(w.intervals)
	return p
}
