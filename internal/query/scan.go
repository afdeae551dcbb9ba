package query

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query/handlers"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const (
	readAhead = 2
	maxPools  = 10_000
	maxNotes  = 30
	// NoThread is the pool of a sample without a thread.
	NoThread = "[no thread]"
)

// Summary describes the samples that answer a query, whichever form they take.
type Summary struct {
	Unit string `json:"unit"`
	Coverage
	// Files is how many were read.
	Files int `json:"-"`
	// Pools, States, Causes and Endpoints are what the filters could be set to.
	Pools     []string `json:"pools"`
	States    []string `json:"states"`
	Causes    []string `json:"causes"`
	Endpoints []string `json:"endpoints"`
	// Versions has when each of the service's versions was observed, whatever the filter of versions is.
	Versions map[string]index.Ranges `json:"versions"`
	// JVMs has, by JVMID.Key, when each of the chosen ones was observed.
	JVMs map[string]index.Ranges `json:"jvms"`
	// Notes are the profiles' attributes.
	Notes []string `json:"notes"`
	// Taken is the time of the newest of Snapshots. Unscanned are the JVMs that ran at the range's end and had none yet.
	Taken     index.Millis  `json:"taken"`
	Snapshots []Snapshot    `json:"snapshots"`
	Unscanned []model.JVMID `json:"unscanned"`
	// Countable means that Query.Count applies.
	Countable bool `json:"countable"`
	// Thinned means that rare stacks are estimates.
	Thinned bool `json:"thinned"`
	// Prorated means that a profile without times lies partly in the range, and counts in proportion.
	Prorated bool   `json:"prorated"`
	Damage   Damage `json:"damage"`
}

// Marked reports whether a boolean attribute was true in any of the intervals that were read.
func (s *Summary) Marked(key string) bool { return slices.Contains(s.Notes, key+"=true") }

// Label holds what distinguishes samples that have the same stack.
type Label struct {
	Pool    string          `json:"pool"`
	Thread  string          `json:"thread,omitempty"`
	State   string          `json:"state,omitempty"`
	TraceID string          `json:"trace,omitempty"`
	Cause   model.WaitCause `json:"cause,omitempty"`
	// Endpoint starts with handlers.MethodPrefix if it is a guess from the stack.
	Endpoint string `json:"endpoint,omitempty"`
	Version  string `json:"version,omitempty"`
	// Idle marks a wait that counts only if it is asked for.
	Idle bool `json:"idle,omitempty"`
	// JVM is a JVMID.Key.
	JVM string `json:"jvm,omitempty"`
}

// match is a sample that passes a query's filters, and the part of it that lies in the range.
type match struct {
	sample *pprof.FlatSample
	label  Label
	// share is that part, from 0 to 1. value is its amount in the column that was asked for, and count that in the column of counts.
	share, value, count float64
	// times are those of the sample that lie in the range. Without them, interval is when it was taken, unless it is a snapshot's.
	times    []timedAmount
	interval index.Range
}

type timedAmount struct {
	when   index.Range
	amount float64
}

// scanner applies a query's range and filters to one file after another.
type scanner struct {
	Summary
	query                            Query
	thread                           *regexp.Regexp
	uncountable                      bool
	poolOf                           map[string]string
	pools, states, causes, endpoints map[string]float64
	spare                            []match
}

// scan reads the files that answer a query, and hands each one's matching samples to add, which must not keep them.
// Every total of stacks comes from here, so the page, pprof's pages, downloads and saved files cannot disagree.
func (r *Reader) scan(ctx context.Context, q Query, add func(*pprof.Flat, []match) error) (Summary, error) {
	thread, err := threadPattern(q.Thread)
	if err != nil {
		return Summary{}, errors.New("the thread filter is not usable; give a thread's name, with * for any text")
	}
	s := scanner{
		Summary: Summary{Notes: []string{}, Snapshots: []Snapshot{}, Unscanned: []model.JVMID{}}, query: q, thread: thread,
		poolOf: map[string]string{}, pools: map[string]float64{}, states: map[string]float64{}, causes: map[string]float64{},
		endpoints: map[string]float64{},
	}
	s.Versions, s.JVMs = map[string]index.Ranges{}, map[string]index.Ranges{}
	if !q.Type.IsSnapshot() {
		s.Damage = r.listing.Damage(q.Range)
	}
	needsVersions := q.Version != "" || q.byVersion || r.detail.filterable
	files, err := r.stackFiles(ctx, q)
	if err != nil {
		return Summary{}, err
	}
	// Reading a file takes longer than adding it, so the next ones are read meanwhile.
	var reading []chan loaded
	for i := 0; i < len(files); i++ {
		if err := ctx.Err(); err != nil {
			return Summary{}, err
		}
		for next := len(reading); next < min(i+1+readAhead, len(files)); next++ {
			f, done := files[next], make(chan loaded, 1)
			go func() {
				p, x, err := r.catalog.Load(f, q.TraceID)
				done <- loaded{p, x, err}
			}()
			reading = append(reading, done)
		}
		f, l := files[i], <-reading[i]
		switch {
		case f.IsRollup() && (l.err != nil || needsVersions && store.LacksVersions(l.profile.Profile, l.index)):
			files = append(files, r.listing.Series[q.Type].Instead(f)...)
			continue
		case l.err != nil:
			s.Damage.Note(l.err)
			continue
		case q.Type.IsSnapshot():
			if !s.observeVersion(cmp.Or(l.index.Observed...), l.index.Range) {
				continue
			}
			s.addSnapshot(Snapshot{f.JVMID, cmp.Or(l.index.Observed...).Version, l.index.From, r.endOf(ctx, f.JVMID) < q.To}, l.index)
		default:
			s.observe(r.observations(f, l.index))
		}
		s.Files, s.Unit, s.Thinned, s.Damage.Files = s.Files+1, l.index.Unit, s.Thinned || l.index.Thinned, s.Damage.Files+l.index.Damaged
		if l.profile == nil {
			continue
		}
		s.addNotes(l.profile)
		if err := add(l.profile, s.matches(f, l.profile, l.index)); err != nil {
			return Summary{}, err
		}
		l.profile.Release()
	}
	if q.Type.IsSnapshot() && q.Version == "" {
		s.Unscanned = r.unscanned(ctx, q, s.Snapshots)
	}
	if q.Count && s.Countable {
		if s.uncountable {
			return Summary{}, errors.New("only some of these profiles have counts; choose one JVM")
		}
		s.Unit = string(model.Count)
	}
	s.Pools, s.States = largest(s.pools, maxChoices), largest(s.states, maxChoices)
	s.Causes, s.Endpoints = largest(s.causes, maxChoices), largest(s.endpoints, maxChoices)
	return s.Summary, nil
}

func (s *scanner) addSnapshot(snapshot Snapshot, x index.Index) {
	if !slices.Contains(s.Snapshots, snapshot) {
		s.Snapshots = append(s.Snapshots, snapshot)
	}
	s.Taken, s.Observed = max(s.Taken, x.From), s.Observed.Add(x.Range)
	if slices.ContainsFunc(x.Observed, func(o index.Observation) bool { return o.Estimated }) {
		s.Estimated = s.Estimated.Add(x.Range)
	}
}

// observe notes when the chosen JVMs were observed.
func (s *scanner) observe(observations []index.Observation) {
	q := s.query
	for _, o := range observations {
		when := o.Within(q.Range)
		if !q.JVM.Matches(o.JVMID) || when.Length() == 0 || !s.observeVersion(o, when) {
			continue
		}
		s.Observe(o, q.Range)
		s.JVMs[o.Key()] = s.JVMs[o.Key()].Add(when)
	}
}

// observeVersion notes when a version was observed, and reports whether it is the chosen one.
func (s *scanner) observeVersion(o index.Observation, when index.Range) bool {
	if s.Versions[o.Version] != nil || len(s.Versions) < maxChoices {
		s.Versions[o.Version] = s.Versions[o.Version].Add(when)
	}
	return s.query.Version == "" || s.query.Version == o.Version
}

type loaded struct {
	profile *pprof.Flat
	index   index.Index
	err     error
}

func (s *scanner) addNotes(p *pprof.Flat) {
	for _, comment := range p.Comments {
		note, ok := strings.CutPrefix(comment, pprof.NotePrefix)
		// Thinned and Estimated stand for these two.
		if ok && comment != pprof.ThinnedNote && !strings.HasPrefix(comment, pprof.SharePrefix) && len(s.Notes) < maxNotes && !slices.Contains(s.Notes, note) {
			s.Notes = append(s.Notes, note)
		}
	}
}

func (s *scanner) matches(f store.File, p *pprof.Flat, x index.Index) (matches []match) {
	untimed := match{share: 1}
	if !f.Type.IsSnapshot() {
		untimed.interval = x.Within(s.query.Range)
		untimed.share = float64(untimed.interval.Length()) / float64(x.Length())
	}
	// Each file has thousands of matches, so the next file's take their memory.
	matches = slices.Grow(s.spare[:0], len(p.Samples))
	s.spare = matches
	ticks := make([][]int, len(p.Samples))
	for i, sample := range x.Ticks.Samples {
		if sample >= 0 && int(sample) < len(ticks) {
			ticks[sample] = append(ticks[sample], i)
		}
	}
	column, waits := pprof.MainColumn(p.Profile), f.Type.Info().Waits
	version, finder := pprof.VersionOf(p.Profile), handlers.NewFinder(p)
	counts, found := countColumn(p.Profile), searchIn(p, s.query.Search)
	s.Countable, s.uncountable = s.Countable || counts >= 0, s.uncountable || counts < 0
	jvm, key := f.JVMID, f.Key()
	for i := range p.Samples {
		sample := &p.Samples[i]
		m := untimed
		m.sample, m.value = sample, m.share*float64(sample.Value[column])
		if len(ticks[i]) > 0 {
			m.cutTicks(&x, ticks[i], s.query.Range)
		}
		if m.share == 0 || !found(sample) {
			continue
		}
		if counts >= 0 {
			m.addCount(sample.Value[counts], s.query.Count)
		}
		if !f.Known() {
			if own := sample.JVM(); own != jvm {
				jvm, key = own, own.Key()
			}
		}
		m.label = s.labelOf(sample, key)
		m.label.Idle, m.label.Version = waits && m.label.Cause == model.CauseIdle, version
		if f.IsRollup() {
			m.label.Version = sample.Text(model.VersionKey)
		}
		if m.label.Endpoint == "" {
			m.label.Endpoint = finder.Endpoint(sample)
		}
		if s.query.JVM.Matches(jvm) && s.passes(m.label, m.value) {
			s.Prorated = s.Prorated || m.times == nil && m.share < 1
			matches = append(matches, m)
		}
	}
	return matches
}

// cutTicks gives a match the parts of its ticks that lie in a range.
func (m *match) cutTicks(x *index.Index, ticks []int, within index.Range) {
	whole := 0.0
	m.times, m.value, m.share = make([]timedAmount, 0, len(ticks)), 0, 0
	for _, tick := range ticks {
		when, amount := x.Tick(tick)
		whole += amount
		if part := when.Within(within); part.Length() > 0 {
			if part != when {
				amount *= float64(part.Length()) / float64(when.Length())
			}
			m.times, m.value = append(m.times, timedAmount{part, amount}), m.value+amount
		}
	}
	if whole != 0 {
		m.share = m.value / whole
	}
}

// addCount gives a match its share of the sample's count, and if asked makes that its amount.
func (m *match) addCount(count int64, asAmount bool) {
	m.count = m.share * float64(count)
	if !asAmount {
		return
	}
	for i := range m.times {
		m.times[i].amount *= m.count / m.value
	}
	m.value = m.count
}

func (s *scanner) labelOf(sample *pprof.FlatSample, jvm string) Label {
	label := Label{
		Thread: sample.Text(model.ThreadNameKey), State: sample.Text(model.ThreadStateKey), TraceID: sample.Text(pprof.TraceLabel),
		JVM: jvm, Cause: sample.Cause(), Endpoint: sample.Text(model.EndpointKey),
	}
	label.Pool = s.poolOf[label.Thread]
	if label.Pool == "" {
		label.Pool = cmp.Or(model.ThreadPool(label.Thread), NoThread)
		if len(s.poolOf) < maxPools {
			s.poolOf[label.Thread] = label.Pool
		}
	}
	return label
}

// passes applies the filters of traces, versions, endpoints, causes and threads, and notes what else they could be set to.
func (s *scanner) passes(label Label, value float64) bool {
	q := s.query
	if q.TraceID != "" && q.TraceID != label.TraceID || q.Version != "" && q.Version != label.Version {
		return false
	}
	if label.Endpoint != "" && len(s.endpoints) < maxPools {
		s.endpoints[label.Endpoint] += value
	}
	if q.Endpoint != "" && q.Endpoint != cmp.Or(label.Endpoint, model.NoEndpoint) {
		return false
	}
	if label.Cause != "" && len(s.causes) < maxPools {
		s.causes[string(label.Cause)] += value
	}
	if q.Cause == "" && label.Idle || q.Cause != "" && q.Cause != AllCauses && q.Cause != label.Cause {
		return false
	}
	if label.Thread != "" && len(s.pools) < maxPools {
		s.pools[label.Pool] += value
	}
	if label.State != "" && len(s.states) < maxPools {
		s.states[label.State] += value
	}
	return (q.Thread == "" || s.thread.MatchString(label.Thread)) && (q.State == "" || q.State == label.State)
}

// largest returns up to count keys, those with the largest values first.
func largest(weights map[string]float64, count int) []string {
	keys := slices.AppendSeq([]string{}, maps.Keys(weights))
	slices.SortFunc(keys, func(a, b string) int { return cmp.Or(cmp.Compare(weights[b], weights[a]), cmp.Compare(a, b)) })
	return keys[:min(len(keys), count)]
}
