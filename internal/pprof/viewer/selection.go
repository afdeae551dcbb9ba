package viewer

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/jvmtap/jvmtap/internal/pprof/reduce"
	"github.com/jvmtap/jvmtap/internal/pprof/store"
)

// timeLayout is that of HTML's datetime-local input, which drops seconds that are zero.
const timeLayout = "2006-01-02T15:04:05"

// timeRange holds the profiles that start in [From, To). A zero end is open.
type timeRange struct{ From, To time.Time }

func (r timeRange) isZero() bool { return r.From.IsZero() && r.To.IsZero() }

func (r timeRange) contains(t time.Time) bool {
	return !t.Before(r.From) && (r.To.IsZero() || t.Before(r.To))
}

// selection says what to show. It is part of each pprof page's address, so that a link outlives
// the cache and the process.
type selection struct {
	Service, Type string
	Range, Base   timeRange
	PID           string
	Thread, State string
	// TraceID is in lower case.
	TraceID string
}

// Snapshot reports whether each profile is a state, which must not be added to an earlier one.
func (s selection) Snapshot() bool { return reduce.IsSnapshot(s.Type) }

// Compares reports whether there is a baseline.
func (s selection) Compares() bool { return !s.Base.isZero() }

// Link is the address of another type's flame graph, relative to the index. Snapshots are too
// rare to share a range with other types, so a link to or from them leads to the newest. A request is
// looked for anew in each type that can have it.
func (s selection) Link(profileType string) string {
	other := selection{Service: s.Service, Type: profileType, PID: s.PID}
	if s.TraceID != "" && !other.Snapshot() {
		other.TraceID = s.TraceID
	} else if other.Snapshot() == s.Snapshot() {
		other.Range = s.Range
	}
	return "view?" + other.query().Encode()
}

// Timeline is the address of the same range on the page, relative to it.
func (s selection) Timeline() string {
	query := s.query()
	query.Del("base_from")
	query.Del("base_to")
	return "#" + query.Encode()
}

func (s selection) matches(f store.File) bool {
	return f.Type == s.Type && (s.PID == "" || s.PID == strconv.FormatInt(f.PID, 10))
}

func parseSelection(query url.Values) (selection, error) {
	var errs []error
	parseTime := func(key string) time.Time {
		text := query.Get(key)
		for _, layout := range []string{timeLayout, "2006-01-02T15:04", timeLayout + "Z"} {
			if t, err := time.Parse(layout, text); err == nil {
				return t.UTC()
			}
		}
		if text != "" {
			errs = append(errs, fmt.Errorf("%s=%.40q is not a time; write it in UTC as 2026-01-31T14:05:00", key, text))
		}
		return time.Time{}
	}
	s := selection{
		Service: query.Get("service"), Type: cmp.Or(query.Get("type"), "cpu"),
		Range: timeRange{parseTime("from"), parseTime("to")},
		Base:  timeRange{parseTime("base_from"), parseTime("base_to")},
		PID:   query.Get("pid"), Thread: query.Get("thread"), State: query.Get("state"),
	}
	var err error
	if s.TraceID, err = parseTraceID(query.Get("trace_id")); err != nil {
		errs = append(errs, err)
	} else if s.Service == "" && s.TraceID == "" {
		errs = append(errs, errors.New("no service is named; pick one from the list"))
	}
	return s, errors.Join(errs...)
}

func (s selection) query() url.Values {
	query := url.Values{}
	for key, value := range map[string]string{
		"service": s.Service, "type": s.Type, "pid": s.PID, "thread": s.Thread, "state": s.State, "trace_id": s.TraceID,
		"from": formatTime(s.Range.From), "to": formatTime(s.Range.To),
		"base_from": formatTime(s.Base.From), "base_to": formatTime(s.Base.To),
	} {
		if value != "" {
			query.Set(key, value)
		}
	}
	return query
}

func formatTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(timeLayout)
}

// token is the selection as one path element, since pprof's pages own the query string.
func (s selection) token() string {
	return base64.RawURLEncoding.EncodeToString([]byte(s.query().Encode()))
}

func parseToken(token string) (selection, error) {
	text, decodeErr := base64.RawURLEncoding.DecodeString(token)
	query, parseErr := url.ParseQuery(string(text))
	if decodeErr != nil || parseErr != nil {
		return selection{}, errors.New("this link is damaged; pick the profile from the list")
	}
	return parseSelection(query)
}

// defaultWindow is what one click shows. Snapshots are rare, so theirs is longer.
func (s selection) defaultWindow() time.Duration {
	if s.Snapshot() {
		return 15 * time.Minute
	}
	return 5 * time.Minute
}

// lastRange ends just after the newest profile rather than now, which also suits an old folder.
// starts is sorted and not empty.
func lastRange(starts []time.Time, window time.Duration) timeRange {
	to := starts[len(starts)-1].Truncate(time.Second).Add(time.Second)
	from := to.Add(-window)
	if first := starts[0].Truncate(time.Second); from.Before(first) {
		from = first
	}
	return timeRange{from, to}
}

// adjacentRanges returns the last window, or the newer half of a shorter history, and the equally
// long range before it. The length is a whole number of the profiles' intervals, so that neither
// side gets a profile more. starts is sorted and has at least two entries.
func adjacentRanges(starts []time.Time, window time.Duration) (current, base timeRange) {
	last := starts[len(starts)-1]
	first, _ := slices.BinarySearchFunc(starts, last.Add(time.Second-window), time.Time.Compare)
	first = max(first, (len(starts)+1)/2)
	length := max(last.Sub(starts[first-1]).Round(time.Second), time.Second)
	// At least half a second of slack absorbs a timer's jitter.
	to := last.Add(time.Second).Round(time.Second)
	return timeRange{to.Add(-length), to}, timeRange{to.Add(-2 * length), to.Add(-length)}
}
