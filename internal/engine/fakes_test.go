package engine

import (
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

type fakeKernel struct {
	urgent, ended chan struct{}
	closed        atomic.Bool

	mu      sync.Mutex
	records []unwinder.Record
	counts  []unwinder.Count
}

// sample counts a stack, and leaves its record for the next Drain.
func (k *fakeKernel) sample(j *fakeJVM) {
	k.mu.Lock()
	defer k.mu.Unlock()
	key := unwinder.Key{Target: j.id}
	k.records, k.counts = append(k.records, unwinder.Record{Key: key}), append(k.counts, unwinder.Count{Key: key, Count: 1})
}

// count adds counts that have no record.
func (k *fakeKernel) count(j *fakeJVM, stacks int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.counts = append(k.counts, slices.Repeat([]unwinder.Count{{Key: unwinder.Key{Target: j.id}}}, stacks)...)
}

func (k *fakeKernel) Wait() bool {
	select {
	case <-k.urgent:
		return true
	case <-k.ended:
		return false
	}
}

func (k *fakeKernel) Drain(handle func(unwinder.Record)) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, record := range k.records {
		handle(record)
	}
	k.records = nil
	return nil
}

func (k *fakeKernel) Collect() (counts []unwinder.Count, _ error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	counts, k.counts = k.counts, nil
	return counts, nil
}

func (k *fakeKernel) Filling() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return len(k.counts) >= manyCounts
}

const manyCounts = 1000

func (k *fakeKernel) EndWaiting()             { close(k.ended) }
func (*fakeKernel) Resend(unwinder.Key) error { return nil }

func (k *fakeKernel) Drops() (map[string]int64, error) { return nil, nil }
func (k *fakeKernel) Effort() (unwinder.Effort, error) { return unwinder.Effort{}, nil }
func (k *fakeKernel) Stop() error                      { return nil }

func (k *fakeKernel) Close() error {
	k.closed.Store(true)
	return nil
}

// fakeJVM reports a sample for each count whose record it has had, and a span if it is asked to flush.
type fakeJVM struct {
	id           unwinder.TargetID
	exit, mapped chan struct{}
	// opening and reporting, if set, run at the start of those steps.
	opening   func() error
	reporting func()

	records, budgetChecks, refreshes, releases atomic.Int32
	logs                                       []model.Log
	// ended is set for a JVM whose end the kernel knows of before exit is closed.
	ended atomic.Bool
}

func (j *fakeJVM) pid() model.PID            { return model.PID(j.id) }
func (j *fakeJVM) done() <-chan struct{}     { return j.exit }
func (j *fakeJVM) remapped() <-chan struct{} { return j.mapped }
func (j *fakeJVM) start() error              { return nil }
func (j *fakeJVM) refreshLibraries()         { j.refreshes.Add(1) }
func (j *fakeJVM) enforceBudget()            { j.budgetChecks.Add(1) }
func (*fakeJVM) beforeReport(func())         {}
func (j *fakeJVM) hasEnded() bool            { return j.ended.Load() }
func (j *fakeJVM) noteExit()                 { j.logs = []model.Log{{Name: "jvm.exit"}} }
func (j *fakeJVM) release()                  { j.releases.Add(1) }

func (j *fakeJVM) open() (unwinder.TargetID, error) {
	if j.opening != nil {
		return j.id, j.opening()
	}
	return j.id, nil
}

func (j *fakeJVM) handle(records []unwinder.Record) {
	// A real JVM's memory is closed by then, so nothing could be named.
	if j.releases.Load() == 0 {
		j.records.Add(int32(len(records)))
	}
}

func (j *fakeJVM) report(r *request) model.Report {
	if j.reporting != nil {
		j.reporting()
	}
	samples := make([]model.Sample, min(len(r.counts), int(j.records.Load())))
	report := model.Report{Resource: model.Resource{PID: j.pid()}, Profiles: []model.Profile{{Samples: samples}}, Logs: j.logs}
	if r.flush {
		report.Spans = []model.Span{{Name: "held back"}}
	}
	return report
}

// delivery is a report as the sink got it. at is the time since the engine started.
type delivery struct {
	at              time.Duration
	samples         int
	flushed, exited bool
}

const interval = 10 * time.Second

// rig is an engine with no kernel, no JVM and no real clock.
type rig struct {
	*Engine
	fake  *fakeKernel
	close func() error
	jvms  unwinder.TargetID

	mu        sync.Mutex
	calls     int
	delivered map[model.PID][]delivery
}

func withRig(t *testing.T, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{fake: &fakeKernel{urgent: make(chan struct{}), ended: make(chan struct{})}, delivered: map[model.PID][]delivery{}}
		started := time.Now()
		r.Engine = newEngine(Options{Interval: interval, ProbeBudget: 0.01, Logger: zap.NewNop()}, func(reports []model.Report) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.calls++
			for _, report := range reports {
				d := delivery{time.Since(started), len(report.Profiles[0].Samples), len(report.Spans) > 0, len(report.Logs) > 0}
				r.delivered[report.Resource.PID] = append(r.delivered[report.Resource.PID], d)
			}
		}, r.fake)
		r.run(io.NopCloser(nil))
		r.close = sync.OnceValue(r.Close)
		defer r.close() //nolint:errcheck // A test that cares calls it first.
		test(t, r)
	})
}

func (r *rig) add(j *fakeJVM) *fakeJVM {
	r.jvms++
	j.id, j.exit, j.mapped = r.jvms, make(chan struct{}), make(chan struct{}, 1)
	r.adopt(j)
	synctest.Wait()
	return j
}

// addHung adds a JVM whose reports hang until resume is called, or the test ends.
func (r *rig) addHung(t *testing.T) (j *fakeJVM, resume func()) {
	hang := make(chan struct{})
	resume = sync.OnceFunc(func() { close(hang) })
	t.Cleanup(resume)
	return r.add(&fakeJVM{reporting: func() { <-hang }}), resume
}

func (r *rig) of(j *fakeJVM) []delivery {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.delivered[j.pid()])
}

func (r *rig) sinkCalls() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.calls
}
