package viewer

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

// timeLayout is that of HTML's datetime-local input, which drops seconds that are zero.
const timeLayout = "2006-01-02T15:04:05.999"

// timeRange is the half-open time range [From, To). A zero end is unbounded.
type timeRange struct{ From, To time.Time }

func timeRangeOf(r index.Range) timeRange { return timeRange{r.From.Time(), r.To.Time()} }

func (r timeRange) isZero() bool { return r.From.IsZero() && r.To.IsZero() }

// bounds returns the range with each unbounded end replaced by a limit.
func (r timeRange) bounds() index.Range {
	const farFuture = 1 << 48
	bounds := index.Range{From: max(index.At(r.From), 0), To: index.At(r.To)}
	if r.To.IsZero() {
		bounds.To = farFuture
	}
	return bounds
}

// selection says what to show. It is part of each pprof page's address, so that a link outlives
// the cache and the process.
type selection struct {
	Service       string
	Type          model.ProfileType
	Range, Base   timeRange
	JVM           model.JVMID
	Thread, State string
	Cause         model.WaitCause
	// Endpoint and Version are as in query.Query.
	Endpoint, Version string
	// TraceID is in lower case.
	TraceID string
}

// Snapshot reports whether each profile is a state, which must not be added to an earlier one.
func (s selection) Snapshot() bool { return s.Type.IsSnapshot() }

// Compares reports whether there is a baseline.
func (s selection) Compares() bool { return !s.Base.isZero() }

// Link is the address of another type's flame graph, relative to the index. Snapshots are too
// rare to share a range with other types, so a link to or from them leads to the newest. A request is
// searched for again in each type that can have it.
func (s selection) Link(profileType model.ProfileType) string {
	other := selection{Service: s.Service, Type: profileType, JVM: s.JVM, Version: s.Version}
	if !other.Snapshot() {
		other.Endpoint = s.Endpoint
	}
	if s.TraceID != "" && !other.Snapshot() {
		other.TraceID = s.TraceID
	} else if other.Snapshot() == s.Snapshot() {
		other.Range = s.Range
	}
	return "view?" + other.values().Encode()
}

// Timeline is the address of the same range on the page, relative to it.
func (s selection) Timeline() string {
	values := s.values()
	values.Del("base_from")
	values.Del("base_to")
	return "#" + values.Encode()
}

// queryOf returns the query for the selection's range, or for its baseline.
func (s selection) queryOf(r timeRange) query.Query {
	return query.Query{
		Type: s.Type, Range: r.bounds(), JVM: s.JVM, Thread: s.Thread, State: s.State, Cause: s.Cause, TraceID: s.TraceID,
		Endpoint: s.Endpoint, Version: s.Version,
	}
}

// PID returns the value of the pid parameter.
func (s selection) PID() string {
	if !s.JVM.Known() {
		return ""
	}
	return s.JVM.Key()
}

var traceIDPattern = regexp.MustCompile(`^([0-9a-f]{16}){1,2}$`)

// parseTraceID also takes the 64-bit ids that Jaeger and Zipkin show without their leading zeros.
func parseTraceID(text string) (string, error) {
	id := strings.ToLower(strings.TrimSpace(text))
	if id == "" {
		return "", nil
	}
	if !traceIDPattern.MatchString(id) {
		return "", fmt.Errorf("trace_id=%.60q is not a trace id; give all of its 32 hexadecimal digits", text)
	}
	return strings.Repeat("0", 32-len(id)) + id, nil
}

func parseSelection(values url.Values) (selection, error) {
	var errs []error
	parseTime := func(key string) time.Time {
		text := values.Get(key)
		for _, layout := range []string{timeLayout, "2006-01-02T15:04", timeLayout + "Z"} {
			if t, err := time.Parse(layout, text); err == nil {
				return t.UTC().Truncate(time.Millisecond)
			}
		}
		if text != "" {
			errs = append(errs, fmt.Errorf("%s=%.40q is not a time; write it in UTC as 2026-01-31T14:05:00", key, text))
		}
		return time.Time{}
	}
	s := selection{
		Service: values.Get("service"), Type: cmp.Or(model.ProfileType(values.Get("type")), model.CPU),
		Range:  timeRange{parseTime("from"), parseTime("to")},
		Base:   timeRange{parseTime("base_from"), parseTime("base_to")},
		Thread: values.Get("thread"), State: values.Get("state"), Cause: model.WaitCause(values.Get("cause")),
		Endpoint: values.Get("endpoint"), Version: values.Get("version"),
	}
	if s.Cause != "" && s.Cause != query.AllCauses && !slices.Contains(model.WaitCauses, s.Cause) {
		errs = append(errs, fmt.Errorf("cause=%.40q is not a cause of waiting; pick all, or one of %s", s.Cause, model.WaitCauses))
	}
	jvm, ok := model.ParseJVMID(cmp.Or(values.Get("pid"), "0"))
	if !ok {
		errs = append(errs, fmt.Errorf("pid=%.40q is not a number; pick a JVM from the list", values.Get("pid")))
	}
	trace, err := parseTraceID(values.Get("trace_id"))
	s.JVM, s.TraceID = jvm, trace
	if err != nil {
		errs = append(errs, err)
	} else if s.Service == "" && s.TraceID == "" {
		errs = append(errs, errors.New("no service is named; pick one from the list"))
	}
	return s, errors.Join(errs...)
}

func (s selection) values() url.Values {
	values := url.Values{}
	for key, value := range map[string]string{
		"service": s.Service, "type": string(s.Type), "pid": s.PID(), "thread": s.Thread, "state": s.State, "cause": string(s.Cause), "trace_id": s.TraceID,
		"endpoint": s.Endpoint, "version": s.Version,
		"from": formatTime(s.Range.From), "to": formatTime(s.Range.To),
		"base_from": formatTime(s.Base.From), "base_to": formatTime(s.Base.To),
	} {
		if value != "" {
			values.Set(key, value)
		}
	}
	return values
}

func formatTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(timeLayout)
}

// encode returns the selection as one path element, since pprof's pages own the query string.
func (s selection) encode() string {
	return base64.RawURLEncoding.EncodeToString([]byte(s.values().Encode()))
}

func decodeSelection(encoded string) (selection, error) {
	text, decodeErr := base64.RawURLEncoding.DecodeString(encoded)
	values, parseErr := url.ParseQuery(string(text))
	if decodeErr != nil || parseErr != nil {
		return selection{}, errors.New("this link is damaged; pick the profile from the list")
	}
	return parseSelection(values)
}

// defaultWindow is what one click shows. Snapshots are rare, so theirs is longer.
func (s selection) defaultWindow() time.Duration {
	if s.Snapshot() {
		return 15 * time.Minute
	}
	return 5 * time.Minute
}
