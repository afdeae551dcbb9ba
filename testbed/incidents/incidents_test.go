package incidents

import (
	"cmp"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/collector"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// outcome is what the service has timed, and what the collector has written.
type outcome struct {
	// requests has those of each endpoint.
	requests       map[string][]request
	offCPU, owners waits
	spans          map[pcommon.TraceID][]ptrace.Span
}

func TestIncidents(t *testing.T) {
	// C2 would take the little CPU time that two of the incidents leave to the requests.
	s := startService(t, jvmtest.Version(t, 21), "-Xmx256m", "-XX:TieredStopAtLevel=1")
	endpoints := []string{"invoice", "quote", "rate", "payment", "forecast", "statement"}
	for _, endpoint := range endpoints {
		s.load(t, endpoint, 2, 1)
	}
	c := startTracing(t, s)

	o, reports := outcome{requests: map[string][]request{}}, newReports(s, c)
	reports.during(t, "invoice", func() { o.requests["invoice"] = s.load(t, "invoice", 12, 2) })
	reports.during(t, "quote", func() { o.requests["quote"] = s.load(t, "quote", 4, 3) })
	reports.time("rate", func() { o.requests["rate"] = s.load(t, "rate", 4, 3) })
	reports.during(t, "payment", func() { o.requests["payment"] = s.load(t, "payment", 8, 3) })

	throttledBefore := s.container.ThrottledPeriods()
	reports.during(t, "forecast", func() {
		s.container.LimitCPU(5 * time.Millisecond)
		o.requests["forecast"] = s.load(t, "forecast", 1, 4)
		s.liftQuota()
	})
	throttledAfter := s.container.ThrottledPeriods()

	reports.during(t, "statement", func() {
		relent := starve(t, s)
		o.requests["statement"] = s.load(t, "statement", 1, 3)
		relent()
	})

	c.Stop()
	o.offCPU, o.owners, o.spans = storedWaits(t, c, model.OffCPU), storedWaits(t, c, model.LockOwner), exportedSpans(t, c)
	counters := exportedCounters(t, c)

	t.Run("a slow query dries the pool", func(t *testing.T) {
		all := o.explain(t, "invoice")
		queries := all.in("PgStatement.executeQuery").on(s.database)
		requireMost(t, append(all.in("HikariPool.getConnection").of(model.CauseWait), queries...), all)
		assert.GreaterOrEqual(t, queries.seconds(), 0.85*0.4*float64(len(o.requests["invoice"])), "each query sleeps for 0.4 s")
		o.findSpan(t, "invoice", "wait HikariPool.getConnection")
		query := o.findSpan(t, "invoice", "socket ").Attributes()
		assert.Equal(t, s.database, attribute(query, model.PeerAddressKey)+":"+attribute(query, model.PeerPortKey))
	})
	t.Run("a downstream service is slow", func(t *testing.T) {
		all := o.explain(t, "quote")
		requireMost(t, all.in("HttpClientImpl.send").of(model.CauseWait), all)
		o.findSpan(t, "quote", "wait Billing.quote")

		all = o.explain(t, "rate")
		requireMost(t, all.on(s.downstream), all)
		o.findSpan(t, "rate", "socket Billing.rate")
	})
	t.Run("a lock's owner does I/O", func(t *testing.T) {
		all := o.explain(t, "payment")
		waiters, culprit := all.in("Billing$Ledger").of(model.CauseLock), o.owners.in("Billing$Ledger.replicate").on(s.database)
		requireMost(t, append(all.on(s.database), waiters...), all)
		assert.InEpsilon(t, waiters.seconds(), culprit.seconds(), 0.15, "lock_owner has:\n%s", o.owners)
		enter := o.findSpan(t, "payment", "jvm.monitor.enter").Attributes()
		assert.Contains(t, attribute(enter, "jvm.lock.owner.stacktrace"), "Billing$Ledger.replicate")
		assert.Contains(t, attribute(enter, "jvm.lock.owner.thread.name"), jvmtest.TomcatThreads)
	})
	t.Run("the quota throttles it", func(t *testing.T) {
		all := o.explain(t, "forecast")
		requireMost(t, all.of(model.CauseThrottled), all)
		o.findSpan(t, "forecast", "throttled Billing.")
		throttled := counters[counter{metric: "jvm.container.cpu.throttled.periods"}]
		require.Greater(t, throttledAfter, throttledBefore)
		assert.GreaterOrEqual(t, throttled, float64(throttledAfter-throttledBefore))
		assert.LessOrEqual(t, throttled, float64(s.container.ThrottledPeriods()))
		assert.Greater(t, counters[counter{metric: "jvm.container.cpu.periods"}], throttled)
		assert.Greater(t, counters[counter{metric: "jvm.container.cpu.throttled.time"}], all.of(model.CauseThrottled).seconds()/2)
	})
	t.Run("a neighbour starves it", func(t *testing.T) {
		all := o.explain(t, "statement")
		requireMost(t, all.of(model.CauseRunQueue), all)
		assert.Empty(t, all.of(model.CauseThrottled).String(), "the quota's incident is over")
		o.findSpan(t, "statement", "run_queue Billing.")
	})
	t.Run("the report ranks each true cause first", func(t *testing.T) {
		s.Kill()
		reports.requireCauses(t)
	})
	t.Run("each can be read off the page", func(t *testing.T) { o.readOffThePage(t, s, c) })
	t.Run("threads without work are idle", func(t *testing.T) {
		asleep, outside := o.offCPU.asleep(), o.offCPU.outsideRequests()
		t.Logf("of %.1f s asleep, %.1f s are outside requests:\n%s", asleep.seconds(), outside.seconds(), outside)
		assert.Less(t, outside.seconds(), 0.05*asleep.seconds())
	})
	t.Run("the metric has the profile's seconds", func(t *testing.T) {
		for _, cause := range []model.WaitCause{model.CauseWait, model.CauseSocket, model.CauseLock, model.CauseThrottled, model.CauseRunQueue} {
			assert.InEpsilon(t, o.offCPU.of(cause).seconds(), counters[counter{"jvm.thread.wait.time", cause}], 0.01, cause)
		}
	})
}

// startTracing starts a collector, and waits until it adds spans to the service's requests.
func startTracing(t *testing.T, s *service) *collector.Collector {
	t.Helper()
	c := startCollector(t, toFiles)
	c.Until("a request has a span of ours", func() bool {
		s.load(t, "warm-up", 1, 1)
		for _, spans := range exportedSpans(t, c) {
			if attribute(spans[0].Attributes(), model.PeerPortKey) != "" {
				return true
			}
		}
		return false
	})
	return c
}

// starve confines the service to one CPU, beside a busy neighbour that has 33 times its weight.
func starve(t *testing.T, s *service) (relent func()) {
	t.Helper()
	self, err := procfs.Self()
	require.NoError(t, err)
	status, err := self.NewStatus()
	require.NoError(t, err)
	cpu := strconv.FormatUint(status.CpusAllowedList[0], 10)
	// This fails if a thread ends meanwhile.
	jvmtest.Until(t, "taskset", func() bool { return exec.Command("taskset", "-a", "-p", "-c", cpu, strconv.Itoa(s.PID)).Run() == nil })
	s.container.SetCPUWeight(300)
	group := jvmtest.NewCgroup(t, "cpu")
	group.SetCPUWeight(10000)
	neighbour := jvmtest.Run(t, jvmtest.JDK{}, nil, append(group.Wrapper(), "taskset", "-c", cpu, "sh", "-c", "echo ready; while :; do :; done")...)
	neighbour.Await("ready")
	return neighbour.Kill
}

// explain checks that the stored profiles and the spans both have the time for which an endpoint's requests waited.
// It returns their stored waits.
func (o outcome) explain(t *testing.T, endpoint string) waits {
	t.Helper()
	var waited time.Duration
	lowest := 1.0
	for _, r := range o.requests[endpoint] {
		waited += r.waited()
		if r.sampled {
			share := float64(covered(r, o.spans[r.trace])) / float64(r.waited())
			assert.GreaterOrEqual(t, share, 0.9, "the share of a request's %v of waiting that its %d spans cover", r.waited(), len(o.spans[r.trace]))
			lowest = min(lowest, share)
		} else {
			assert.Empty(t, o.spans[r.trace], "the spans of a request that is not sampled")
		}
	}
	all := o.offCPU.in("Billing." + endpoint).where(func(w wait) bool { return w.cause != model.CauseIdle })
	t.Logf("%s waited %.2f s, of which %.2f s are stored, and spans cover at least %.1f%% of each request:\n%s", endpoint, waited.Seconds(), all.seconds(), 100*lowest, all)
	assert.InEpsilon(t, waited.Seconds(), all.seconds(), 0.15)
	return all
}

// covered returns for how much of a request at least one of the spans was under way.
func covered(r request, spans []ptrace.Span) (sum time.Duration) {
	slices.SortFunc(spans, func(a, b ptrace.Span) int { return cmp.Compare(a.StartTimestamp(), b.StartTimestamp()) })
	reached, end := r.Start, r.Start+pcommon.Timestamp(r.Elapsed)
	for _, span := range spans {
		from, to := max(span.StartTimestamp(), reached), min(span.EndTimestamp(), end)
		if to > from {
			sum, reached = sum+time.Duration(to-from), to
		}
	}
	return sum
}

// findSpan returns the longest span in an endpoint's requests whose name starts so. It must have the request's stack.
func (o outcome) findSpan(t *testing.T, endpoint, prefix string) ptrace.Span {
	t.Helper()
	var found []ptrace.Span
	var names []string
	for _, r := range o.requests[endpoint] {
		for _, span := range o.spans[r.trace] {
			names = append(names, span.Name())
			if strings.HasPrefix(span.Name(), prefix) && strings.Contains(attribute(span.Attributes(), "code.stacktrace"), "Billing."+endpoint) {
				found = append(found, span)
			}
		}
	}
	slices.Sort(names)
	require.NotEmpty(t, found, "a span %q with the stack, among %q", prefix, slices.Compact(names))
	length := func(span ptrace.Span) pcommon.Timestamp { return span.EndTimestamp() - span.StartTimestamp() }
	return slices.MaxFunc(found, func(a, b ptrace.Span) int { return cmp.Compare(length(a), length(b)) })
}

// requireMost requires that the true cause leaves no other more than a fifth of the time.
func requireMost(t *testing.T, cause, all waits) {
	t.Helper()
	require.Greater(t, cause.seconds(), 0.8*all.seconds(), "the true cause's seconds")
}
