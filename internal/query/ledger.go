package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query/handlers"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const (
	maxEndpointRows = 5000
	maxCounts       = 2_000_000
	// usualInterval is the time that one of the samples in a roll-up is taken to have come from.
	usualInterval index.Millis = 10_000
)

var errTooManyCounts = fmt.Errorf("the range has more than %d counts of requests; choose a shorter one, or one endpoint", maxCounts)

var measuresOf = map[model.ProfileType][]Measure{model.CPU: {CPUTime}, model.Alloc: {Allocated}, model.OffCPU: {IOTime, Waiting}}

// largeSample is about the most that one sample stands for, in the profiles whose samples differ in weight.
var largeSample = map[model.ProfileType]float64{model.Alloc: 8 << 20, model.OffCPU: float64(time.Second)}

// ledger sets the costs of endpoints against their requests. A cost for each request divides only like by like: the
// samples of the JVMs and the time whose requests were counted, by the requests of the JVMs and the time that were observed.
type ledger struct {
	query    Query
	tallies  map[endpointKey]*tally
	versions map[string]*countedVersion
	counts   []countedRequests

	damage                              Damage
	thinned, estimated, merged, guessed bool
}

// countedVersion says which of a version's requests were counted.
type countedVersion struct {
	// jvms has the keys of those that the application's spans were joined to, and joined the time from their first
	// request to their last. If there are none, all JVMs count, for the time in all.
	jvms        map[string]bool
	joined, all index.Range
	// known is the part of all in which requests were counted or a profile was observed. The rest is unknown, not quiet.
	known index.Ranges
}

func (v *countedVersion) extent() index.Range { return cmp.Or(v.joined, v.all) }

func (v *countedVersion) includes(jvm string) bool { return len(v.jvms) == 0 || v.jvms[jvm] }

type countedRequests struct {
	key      endpointKey
	jvm      model.JVMID
	when     index.Range
	requests float64
}

func (r *Reader) ledger(ctx context.Context, q Query) (*ledger, error) {
	l := &ledger{query: q, tallies: map[endpointKey]*tally{}, versions: map[string]*countedVersion{}}
	all := map[string]*exports{}
	for _, f := range journalsOf(r.listing.Counts, q.Range) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		l.damage.Note(f.Counts(func(c store.Count) { l.addCount(c, all) }))
		if len(l.counts) > maxCounts {
			return nil, errTooManyCounts
		}
	}
	scan := Query{Range: q.Range, JVM: q.JVM, Endpoint: q.Endpoint, Version: q.Version, byVersion: true}
	for _, v := range l.versions {
		scan.cuts = append(scan.cuts, v.extent().From, v.extent().To)
	}
	summaries := map[model.ProfileType]Summary{}
	for _, scan.Type = range EndpointTypes {
		summary, err := r.scan(ctx, scan, func(p *pprof.Flat, matches []match) error {
			for _, m := range matches {
				l.addSample(scan.Type, p.Period, m)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		summaries[scan.Type] = summary
	}
	for profileType, summary := range summaries {
		l.addObserved(profileType, summary)
	}
	for key, t := range l.tallies {
		if v := l.versions[key.version]; v != nil {
			t.observed = v.known
			t.scale(*all[key.version])
		} else {
			t.forgetCounted()
		}
	}
	return l, nil
}

// journalsOf returns the files that can have requests of a range. A request is filed under the hour of its end.
func journalsOf(files []store.File, within index.Range) []store.File {
	return slices.DeleteFunc(slices.Clone(files), func(f store.File) bool {
		return index.At(f.Start.Add(store.JournalSpan)) <= within.From || index.At(f.Start.Add(-store.JournalSpan)) >= within.To
	})
}

// matchesOrigin applies the filters of JVMs and versions to stored requests.
func (q Query) matchesOrigin(o store.Origin) bool {
	return q.JVM.Matches(o.JVMID) && (q.Version == "" || q.Version == o.Version)
}

func (l *ledger) tally(key endpointKey) (*tally, endpointKey) {
	if l.tallies[key] == nil && len(l.tallies) >= maxEndpointRows {
		key, l.merged = endpointKey{endpoint: model.OtherEndpoints}, true
	}
	if l.tallies[key] == nil {
		l.tallies[key] = newTally()
	}
	return l.tallies[key], key
}

// addCount takes one count. all gets each version's sum, whatever the filter of endpoints is.
func (l *ledger) addCount(c store.Count, all map[string]*exports) {
	q := l.query
	share := float64(c.Overlap(q.Range)) / float64(c.Length())
	if share == 0 || !q.matchesOrigin(c.Origin) {
		return
	}
	if l.versions[c.Version] == nil {
		if len(l.versions) == maxChoices {
			l.merged = true
			return
		}
		l.versions[c.Version], all[c.Version] = &countedVersion{jvms: map[string]bool{}}, &exports{}
	}
	v, exported := l.versions[c.Version], exports{c.Spans, c.Requests, c.Sought, c.Found}
	all[c.Version].add(exported, share)
	if c.Spans > 0 {
		v.all, v.known = v.all.Union(c.Within(q.Range)), v.known.Add(c.Within(q.Range))
	}
	if c.Spans > 0 && c.Known() {
		v.jvms[c.Key()], v.joined = true, v.joined.Union(c.Within(q.Range))
	}
	if q.Endpoint != "" && q.Endpoint != c.Endpoint {
		return
	}
	t, key := l.tally(endpointKey{c.Version, c.Endpoint})
	t.exports.add(exported, share)
	t.failed += share * c.Failed
	t.latency.Add(c.Latency, share)
	// The samples' other endpoints are not the spans' other endpoints.
	if c.Spans > 0 && key.endpoint != model.OtherEndpoints {
		l.counts = append(l.counts, countedRequests{key, c.JVMID, c.Range, c.Requests})
	}
}

func (l *ledger) addSample(profileType model.ProfileType, period int64, m match) {
	t, key := l.tally(endpointKey{m.label.Version, cmp.Or(m.label.Endpoint, model.NoEndpoint)})
	var counted, variance float64
	if v := l.versions[key.version]; v != nil && v.includes(m.label.JVM) {
		counted, variance = m.within(v.extent(), profileType, period)
	}
	cause := m.label.Cause
	if profileType == model.OffCPU {
		t.byCause[cause] += m.value
	}
	for _, measure := range measuresOf[profileType] {
		if measure != IOTime || cause == model.CauseSocket || cause == model.CauseFile || cause == model.CauseSleep {
			c := t.cost(measure)
			c.total, c.counted, c.variance = c.total+m.value, c.counted+counted, c.variance+variance
		}
	}
}

// within returns the amount of the samples that touch a range, and its variance: the sum of their squares.
func (m match) within(extent index.Range, profileType model.ProfileType, period int64) (amount, variance float64) {
	for _, tick := range m.times {
		if tick.when.Overlap(extent) > 0 {
			amount, variance = amount+tick.amount, variance+tick.amount*tick.amount
		}
	}
	if m.times != nil || m.interval.Overlap(extent) == 0 {
		return amount, variance
	}
	// This is a sum of samples whose number is not stored, so their weight is taken to be high.
	weight := max(m.value/float64(max(m.interval.Length()/usualInterval, 1)), largeSample[profileType])
	if profileType == model.CPU {
		weight = float64(period)
	}
	return m.value, m.value * min(m.value, weight)
}

// addObserved gives each cost of one profile the number of requests in the time for which that was observed.
func (l *ledger) addObserved(profileType model.ProfileType, s Summary) {
	l.thinned, l.estimated = l.thinned || s.Thinned, l.estimated || len(s.Estimated) > 0
	l.guessed = l.guessed || s.Marked(model.EndpointGuessedKey)
	l.damage.Files, l.damage.Reason = l.damage.Files+s.Damage.Files, cmp.Or(l.damage.Reason, s.Damage.Reason)
	for version, v := range l.versions {
		for _, when := range s.Versions[version] {
			v.known = v.known.Add(when.Within(v.all))
		}
	}
	for key, t := range l.tallies {
		for _, measure := range measuresOf[profileType] {
			if len(s.Versions[key.version]) > 0 {
				t.cost(measure) // Without a sample, it was observed to be 0.
			}
		}
	}
	for _, c := range l.counts {
		observed := s.JVMs[c.jvm.Key()]
		if len(l.versions[c.key.version].jvms) == 0 {
			observed = s.Versions[c.key.version]
		} else if !c.jvm.Known() {
			continue // They ran in a JVM that is not profiled.
		}
		for _, measure := range measuresOf[profileType] {
			if overlap := observed.Overlap(c.when); overlap > 0 {
				l.tallies[c.key].cost(measure).requests += c.requests * float64(overlap) / float64(c.when.Length())
			}
		}
	}
}

// notes says what the figures lack.
func (l *ledger) notes() []string {
	var counted, scaled, byMethod, unjoined bool
	for key, t := range l.tallies {
		row := t.row(key)
		counted, scaled, byMethod = counted || row.Requests != nil, scaled || t.estimated, byMethod || row.ByMethod
		unjoined = unjoined || row.Costs[CPUTime].PerRequest != nil && len(l.versions[key.version].jvms) == 0
	}
	notes := []string{}
	for _, note := range []struct {
		applies bool
		text    string
	}{
		{!counted, "Requests were not counted, so there is no cost for each. Send the application's spans to the pprof exporter, as examples/endpoints.yaml does."},
		{scaled, "The application exports only some of its traces. Counts are scaled up, by its tracestate or by the share of profiled requests whose spans came."},
		{unjoined, "Some spans are joined to the profiles only by their service and version. That is right if every instance is profiled and exports all of its traces."},
		{byMethod, handlers.MethodPrefix + "marks a guess from the stack, where no tracer named the endpoint: the first application method under the server's frames."},
		{byMethod && l.thinned, "Roll-ups keep only a sample of the rare stacks, so the guessed endpoints are rougher. A shorter range is exact."},
		{l.guessed, model.EndpointGuessedNote},
		{l.estimated, "To limit its cost, a probe was on for only a share of the time, and its figures are scaled up."},
		{l.merged, "There are too many endpoints or versions to tell apart. Choose one version, or a shorter range."},
		{l.damage.Files > 0, fmt.Sprintf("Unreadable files left out: %d. %s", l.damage.Files, l.damage.Reason)},
	} {
		if note.applies {
			notes = append(notes, note.text)
		}
	}
	return notes
}
