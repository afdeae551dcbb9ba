package requests

import (
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/internal/bounded"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store"
)

const (
	// A request is stored if it is so far among the slowestPerWindow slowest of its endpoint that ended in its window.
	slowestPerWindow = 3
	window           = 5 * time.Minute
	maxWindows       = 20_000
	// rootTime is how long spans wait for their request to end.
	rootTime = 5 * time.Minute
	// maxHeldBytes bounds the spans that wait.
	maxHeldBytes = 16 << 20
	// recordBytes is a stored request without its spans.
	recordBytes = 300
)

// slowest holds the spans of requests until they are complete, and picks those to store.
type slowest struct {
	senders *senders
	dropped map[Limit]int
	traces  map[model.TraceID][]*part
	bytes   int
	// records has the durations of each window's slowest requests, the shortest first.
	records      *bounded.Cache[windowKey, []time.Duration]
	bytesPerHour int64
	spent        bounded.Debt
}

type windowKey struct {
	service, version, endpoint string
	start                      int64
}

func windowOf(p *part) windowKey {
	origin := p.origin()
	return windowKey{origin.Service, origin.Version, p.endpoint, p.end.Truncate(window).Unix()}
}

func newSlowest(bytesPerHour int64, senders *senders, dropped map[Limit]int) slowest {
	return slowest{
		senders: senders, dropped: dropped, traces: map[model.TraceID][]*part{}, bytesPerHour: max(bytesPerHour, 1),
		records: bounded.New[windowKey, []time.Duration](maxWindows),
	}
}

func (s *slowest) add(from source, span model.RequestSpan, now time.Time) {
	parts := s.traces[span.Trace]
	i := slices.IndexFunc(parts, func(p *part) bool { return p.takes(from, span) })
	if i < 0 {
		i, parts = len(parts), append(parts, &part{source: from, trace: span.Trace})
		s.traces[span.Trace] = parts
	}
	p := parts[i]
	s.bytes -= p.bytes
	p.add(span)
	p.touched, s.bytes = now, s.bytes+p.bytes
	if s.bytes > maxHeldBytes {
		s.makeRoom()
	}
}

// isRequest reports whether a part says how long its request took, as well as will ever be known.
func (s *slowest) isRequest(p *part) bool {
	return p.rooted || p.sender == nil && !s.senders.serve(p.jvm) && !s.isOwned(p)
}

func (s *slowest) isOwned(p *part) bool {
	return slices.ContainsFunc(s.traces[p.trace], func(owner *part) bool { return owner.owns(p) })
}

// matching returns the parts that pass a test, the longest first.
func (s *slowest) matching(wanted func(*part) bool) (found []*part) {
	for _, parts := range s.traces {
		for _, p := range parts {
			if wanted(p) {
				found = append(found, p)
			}
		}
	}
	slices.SortFunc(found, longestFirst)
	return found
}

// remove forgets a part and those that it owns, which it returns.
func (s *slowest) remove(p *part) (owned []*part) {
	left := slices.DeleteFunc(s.traces[p.trace], func(other *part) bool {
		if other != p && !p.owns(other) {
			return false
		}
		if other != p {
			owned = append(owned, other)
		}
		s.bytes -= other.bytes
		return true
	})
	s.traces[p.trace] = left
	if len(left) == 0 {
		delete(s.traces, p.trace)
	}
	return owned
}

// makeRoom frees half of the memory. First go the requests that would not be stored anyway, then the shortest of those
// that have not ended, and only then the shortest of the rest.
func (s *slowest) makeRoom() {
	ranks := map[windowKey]int{}
	for _, p := range s.matching(s.isRequest) {
		key := windowOf(p)
		ranks[key]++
		if ranks[key] > slowestPerWindow {
			s.remove(p)
		}
	}
	for _, expendable := range []func(*part) bool{func(p *part) bool { return !s.isRequest(p) && !s.isOwned(p) }, s.isRequest, func(*part) bool { return true }} {
		if s.bytes <= maxHeldBytes/2 {
			return
		}
		for _, p := range slices.Backward(s.matching(expendable)) {
			if s.bytes > maxHeldBytes/2 {
				s.dropped[SpansFull] += len(p.spans)
				s.remove(p)
			}
		}
	}
}

// take returns the slowest of the requests to which no span has been added for a while.
func (s *slowest) take(now time.Time, last bool) (requests []store.SlowRequest) {
	quiet := func(p *part, length time.Duration) bool { return last || now.Sub(p.touched) >= length }
	keep := func(parts []*part) {
		for _, p := range parts {
			owned := s.remove(p)
			if !s.setsRecord(p) {
				continue
			}
			if s.spent.Owed(now) >= time.Hour {
				s.dropped[BudgetSpent]++
				continue
			}
			request := p.request(owned)
			size := recordBytes + len(request.Packed)*4/3 // It is stored in base64.
			s.spent.Add(now, time.Duration(min(float64(size)/float64(s.bytesPerHour), 24)*float64(time.Hour)))
			requests = append(requests, request)
		}
	}
	keep(s.matching(func(p *part) bool { return quiet(p, settleTime) && s.isRequest(p) }))
	// The root spans of these were lost, but their waits say something by themselves.
	keep(s.matching(func(p *part) bool { return quiet(p, rootTime) && p.sender == nil }))
	for _, p := range s.matching(func(p *part) bool { return quiet(p, rootTime) }) {
		s.remove(p)
	}
	return requests
}

// setsRecord notes a request, and reports whether it is among the slowest of its window so far.
func (s *slowest) setsRecord(p *part) bool {
	key := windowOf(p)
	lengths, _ := s.records.Get(key)
	if len(lengths) == slowestPerWindow {
		if p.length() <= lengths[0] {
			return false
		}
		lengths = lengths[1:]
	}
	s.records.Put(key, slices.Sorted(slices.Values(append(lengths, p.length()))))
	return true
}
