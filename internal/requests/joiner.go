package requests

import (
	"cmp"
	"encoding/hex"
	"time"

	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const (
	// The ids of spans are kept in two generations, each of which ends at this size or age.
	generationSpans = 1 << 17
	generationTime  = time.Minute
	// soughtPerEndpoint is how many of an endpoint's requests in one profile are looked for among the spans.
	soughtPerEndpoint = 64
	maxSought         = 1 << 15
)

// joiner looks for the spans that samples were taken in. One that it finds says which JVM a sender is. The share that
// it finds says how many of the requests the application exports, since samples have the ids of all.
type joiner struct {
	newer, older map[model.SpanID]arrival
	// began is when the newer generation did. A span that came before forgotten may be in neither.
	began, forgotten time.Time
	sought           map[model.SpanID]*sought
}

type arrival struct {
	from     *sender
	outgoing bool
}

// sought is a span that had a sample.
type sought struct {
	check
	since time.Time
	// fair means that the span had the same chance of a sample, and of being found, whether or not it is exported.
	fair, found bool
}

// check is one endpoint in one profile.
type check struct {
	jvm      store.Origin
	endpoint string
	when     index.Range
}

func newJoiner() joiner {
	return joiner{newer: map[model.SpanID]arrival{}, sought: map[model.SpanID]*sought{}}
}

// addSpan returns the JVM that ran a span, if that had a sample in it.
func (j *joiner) addSpan(from *sender, span model.RequestSpan, now time.Time) (jvm store.Origin, found bool) {
	if len(j.newer) == generationSpans {
		j.age(now)
	}
	j.newer[span.ID] = arrival{from, span.Outgoing}
	s := j.sought[span.ID]
	if s == nil {
		return jvm, false
	}
	s.found = true
	return s.jvm, !span.Outgoing
}

func (j *joiner) age(now time.Time) {
	if len(j.older) > 0 {
		j.forgotten = j.began
	}
	j.newer, j.older, j.began = map[model.SpanID]arrival{}, j.newer, now
}

// addProfile returns the senders of the spans that a JVM's samples were taken in, as far as those have come.
func (j *joiner) addProfile(jvm store.Origin, p pprof.Profile, now time.Time) (found []*sender) {
	start := time.Unix(0, p.Pprof.TimeNanos)
	when := index.Range{From: index.At(start), To: index.At(start.Add(time.Duration(p.Pprof.DurationNanos))) + 1}
	// Long waits are sampled more often in the requests that are exported.
	fair := p.Type == model.CPU && !start.Before(j.forgotten)
	traces, taken := map[string]bool{}, map[string]int{}
	for _, sample := range p.Pprof.Sample {
		trace, endpoint := cmp.Or(sample.Label[pprof.TraceLabel]...), pprof.EndpointOf(sample)
		// The other profiles must leave room for the fair ones.
		if trace == "" || traces[trace] || taken[endpoint] == soughtPerEndpoint || len(j.sought) >= maxSought || !fair && len(j.sought) >= maxSought/2 {
			continue
		}
		bytes, err := hex.DecodeString(cmp.Or(sample.Label[pprof.SpanLabel]...))
		if err != nil || len(bytes) != len(model.SpanID{}) {
			continue
		}
		id := model.SpanID(bytes)
		traces[trace], taken[endpoint] = true, taken[endpoint]+1
		came := cmp.Or(j.newer[id], j.older[id])
		if came.from != nil && !came.outgoing {
			found = append(found, came.from)
		}
		if known := j.sought[id]; known == nil || fair && !known.fair {
			j.sought[id] = &sought{check: check{jvm, endpoint, when}, since: now, fair: fair && endpoint != "", found: came.from != nil}
		}
	}
	return found
}

// take ends the searches that have had their time. It returns how they went, for the JVMs whose spans come here.
func (j *joiner) take(now time.Time, served func(store.Origin) bool) (counts []store.Count) {
	places := map[check]int{}
	for id, s := range j.sought {
		if now.Sub(s.since) < settleTime {
			continue
		}
		delete(j.sought, id)
		if !s.fair || !served(s.jvm) {
			continue
		}
		if _, known := places[s.check]; !known {
			places[s.check], counts = len(counts), append(counts, store.Count{Origin: s.jvm, Endpoint: s.endpoint, Range: s.when})
		}
		counts[places[s.check]].Sought++
		if s.found {
			counts[places[s.check]].Found++
		}
	}
	if now.Sub(j.began) >= generationTime {
		j.age(now)
	}
	return counts
}
