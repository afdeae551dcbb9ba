// Package requests reduces a stream of spans to what the store keeps of requests: each endpoint's count and latency,
// and its slowest requests. It joins the application's spans to the JVMs that are profiled by the ids that both have.
package requests

import (
	"maps"
	"sync"
	"time"

	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const (
	// TakeEvery is how often Take should be called, and the time whose requests share a count.
	TakeEvery = 10 * time.Second
	// settleTime is how long the other spans and samples of a request are waited for. By default the application sends
	// every 5 seconds, and the receiver every 10.
	settleTime = 30 * time.Second
	// joinTime is how long a new sender's counts wait for it to be joined to a JVM.
	joinTime = time.Minute

	maxCounts = 20_000
)

// Limit names a limit at which something was lost; docs/endpoints.md lists them.
type Limit string

// The limits.
const (
	SendersFull Limit = "senders_full"
	CountsFull  Limit = "request_counts_full"
	SpansFull   Limit = "request_spans_full"
	BudgetSpent Limit = "slowest_requests_full"
)

// Tracker holds requests until they can be stored. It is safe for concurrent use, and its memory is bounded.
type Tracker struct {
	mu      sync.Mutex
	senders senders
	joiner  joiner
	counts  map[countKey]*store.Count
	slowest slowest
	dropped map[Limit]int
}

type countKey struct {
	sender   *sender
	endpoint string
	period   index.Millis
}

// New returns a tracker whose slowest requests take about this many bytes an hour at most.
func New(bytesPerHour int64) *Tracker {
	t := &Tracker{senders: newSenders(), joiner: newJoiner(), counts: map[countKey]*store.Count{}, dropped: map[Limit]int{}}
	t.slowest = newSlowest(bytesPerHour, &t.senders, t.dropped)
	return t
}

// AddSpans takes spans that have come now.
func (t *Tracker) AddSpans(batch model.RequestSpans, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if batch.Waits {
		for _, span := range batch.Spans {
			t.slowest.add(source{jvm: originOf(batch.Resource)}, span, now)
		}
		return
	}
	from := t.senders.of(batch.Resource, now)
	if from == nil {
		t.dropped[SendersFull] += len(batch.Spans)
		return
	}
	for _, span := range batch.Spans {
		if jvm, found := t.joiner.addSpan(from, span, now); found {
			t.senders.join(from, jvm, now)
		}
		if span.Requests > 0 {
			span.Name = from.endpoint(span.Name)
			t.count(from, span)
		}
		t.slowest.add(source{sender: from}, span, now)
	}
}

func (t *Tracker) count(from *sender, root model.RequestSpan) {
	key := countKey{from, root.Name, index.At(root.End.Truncate(TakeEvery))}
	if t.counts[key] == nil {
		if len(t.counts) == maxCounts {
			t.dropped[CountsFull]++
			return
		}
		t.counts[key] = &store.Count{Endpoint: root.Name}
	}
	c := t.counts[key]
	c.Range = c.Union(index.Range{From: index.At(root.Start), To: index.At(root.End) + 1})
	c.Spans, c.Requests = c.Spans+1, c.Requests+root.Requests
	if root.Failure != "" {
		c.Failed += root.Requests
	}
	c.Latency.Note(root.End.Sub(root.Start), root.Requests)
}

// AddProfile takes a profile that has come now, for the span ids of its samples.
func (t *Tracker) AddProfile(p pprof.Profile, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.senders.all) == 0 {
		return
	}
	jvm := store.Origin{Service: p.Service, Version: pprof.VersionOf(p.Pprof), JVMID: p.JVMID}
	for _, from := range t.joiner.addProfile(jvm, p, now) {
		t.senders.join(from, jvm, now)
	}
}

// Batch is what is ready to be stored.
type Batch struct {
	Counts  []store.Count
	Slowest []store.SlowRequest
	// Dropped counts the spans or requests that were lost since the last batch.
	Dropped map[Limit]int
}

// Take returns what is complete by now. With last, it waits for nothing more.
func (t *Tracker) Take(now time.Time, last bool) Batch {
	t.mu.Lock()
	defer t.mu.Unlock()
	batch := Batch{Counts: t.joiner.take(now, t.senders.serve), Slowest: t.slowest.take(now, last)}
	for key, c := range t.counts {
		if last || len(key.sender.jvms) > 0 || now.Sub(key.sender.first) >= joinTime {
			c.Origin = key.sender.origin()
			batch.Counts = append(batch.Counts, *c)
			delete(t.counts, key)
		}
	}
	t.senders.expire(now)
	batch.Dropped = maps.Clone(t.dropped)
	clear(t.dropped)
	return batch
}
