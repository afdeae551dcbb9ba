package store

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store/eventline"
)

const (
	maxRecordAttributes = 64
	// maxRecordText is the most text of one record, in bytes. Escaped, it still fits in a line.
	maxRecordText = 256 << 10
	maxRecordName = 256
	truncated     = "[truncated]"
)

// The kinds of Record.
const (
	// LogRecord has the event's name for its text. Its value is 1, plus the number of records that were left out for it.
	LogRecord EventKind = "log"
	// SpanRecord has the span's name and duration.
	SpanRecord EventKind = "span"
	// PauseRecord has the pause's cause and duration, and SlowStopRecord its cause and its time to safepoint.
	PauseRecord    EventKind = "pause"
	SlowStopRecord EventKind = "slow_stop"
)

// Record is a whole log record, span or pause. Its Event is enough to choose it, so few need to be decoded.
type Record struct {
	Event
	content []byte
}

// entry is the JSON of a log record or a span. A record's content is a list of them.
type entry struct {
	Name       string                     `json:"name"`
	Time       time.Time                  `json:"time"`
	Duration   time.Duration              `json:"duration_ns,omitempty"`
	Severity   string                     `json:"severity,omitempty"`
	Message    string                     `json:"message,omitempty"`
	TraceID    string                     `json:"trace_id,omitempty"`
	SpanID     string                     `json:"span_id,omitempty"`
	Attributes map[string]json.RawMessage `json:"attributes,omitempty"`
}

var severities = []string{model.Info: "INFO", model.Warning: "WARN", model.Error: "ERROR"}

// room is the text that a record may still take, in bytes.
type room int

func (r *room) take(text string) string {
	if len(text) > max(int(*r), len(truncated)) {
		text = text[:max(*r, 0)] + truncated
	}
	*r -= room(len(text))
	return text
}

// attributes gives room to the shortest values first, so that a long stack cuts nothing but itself.
func (r *room) attributes(attributes []model.Attribute) map[string]json.RawMessage {
	attributes = slices.Clone(attributes[:min(len(attributes), maxRecordAttributes)])
	slices.SortStableFunc(attributes, func(a, b model.Attribute) int { return len(a.Text) - len(b.Text) })
	encoded := map[string]json.RawMessage{}
	for _, a := range attributes {
		value := []byte(a.ValueText())
		switch {
		case a.Type == model.TextAttribute || math.IsNaN(a.Double) || math.IsInf(a.Double, 0):
			value, _ = json.Marshal(r.take(a.ValueText())) // Text always encodes.
		case a.Type == model.DoubleAttribute:
			value = strconv.AppendFloat(nil, a.Double, 'e', -1, 64) // The exponent tells it from an integer.
		}
		encoded[shortName(a.Key)] = value
	}
	return encoded
}

func shortName(name string) string { return fmt.Sprintf("%.*s", maxRecordName, name) }

func (e entry) attributes() (attributes []model.Attribute) {
	for _, key := range slices.Sorted(maps.Keys(e.Attributes)) {
		a, raw := model.Attribute{Key: key}, e.Attributes[key]
		switch {
		case json.Unmarshal(raw, &a.Text) == nil:
		case json.Unmarshal(raw, &a.Number) == nil:
			a.Type = model.IntAttribute
		case json.Unmarshal(raw, &a.Double) == nil:
			a.Type = model.DoubleAttribute
		default:
			a = model.Bool(key, string(raw) == "true")
		}
		attributes = append(attributes, a)
	}
	return attributes
}

func newRecord(e Event, entries ...entry) Record {
	e.Text = shortName(e.Text)
	content, _ := json.Marshal(entries) // It fails only for a year past 9999, and a record without content is not read.
	return Record{e, content}
}

func recordOfLog(log model.Log) Record {
	left := room(maxRecordText)
	e := entry{Name: shortName(log.Name), Time: log.Time.UTC(), Severity: severities[min(log.Severity, model.Error)]}
	e.Message = left.take(log.Message)
	e.Attributes = left.attributes(log.Attributes)
	if log.Link != (model.Link{}) {
		e.TraceID, e.SpanID = hex.EncodeToString(log.Link.Trace[:]), hex.EncodeToString(log.Link.Span[:])
	}
	return newRecord(Event{Kind: LogRecord, At: log.Time, Value: 1, Text: log.Name}, e)
}

func recordOfSpans(kind EventKind, name string, length time.Duration, spans []model.Span) Record {
	const maxSpans = 16
	var entries []entry
	left := room(maxRecordText)
	for _, s := range spans[:min(len(spans), maxSpans)] {
		e := entry{Name: shortName(s.Name), Time: s.Start.UTC(), Duration: s.Duration(), Message: left.take(s.Failure)}
		e.Attributes = left.attributes(s.Attributes)
		entries = append(entries, e)
	}
	return newRecord(Event{Kind: kind, At: spans[0].Start, Value: int64(length), Text: name}, entries...)
}

func appendRecord(to []byte, r Record) []byte {
	return append(append(appendEvent(to, r.Event), '\t'), r.content...)
}

// Records visits those of a file in Listing.Records. To keep one past the visit, use its Clone.
func (f File) Records(visit func(Record)) error {
	var parser eventline.Parser
	return f.eachLine(func(line []byte) {
		// Neither a quoted text nor JSON holds a tab.
		end := max(bytes.LastIndexByte(line, '\t'), 0)
		if columns := parser.Parse(line[:end]); columns != nil {
			visit(Record{eventOf(f.Service, columns), line[end+1:]})
		}
	})
}

// Clone returns a copy with memory of its own.
func (r Record) Clone() Record { return Record{r.Event, bytes.Clone(r.content)} }

// Size is the length of the record's content, in bytes.
func (r Record) Size() int { return len(r.content) }

// entries returns none if the record's line was torn.
func (r Record) entries() (entries []entry) {
	if err := json.Unmarshal(r.content, &entries); err != nil {
		return nil
	}
	return entries
}

// Log decodes a LogRecord, and reports whether it is whole.
func (r Record) Log() (log model.Log, ok bool) {
	entries := r.entries()
	if len(entries) == 0 {
		return log, false
	}
	e := entries[0]
	log = model.Log{Name: e.Name, Time: e.Time, Severity: model.Severity(max(slices.Index(severities, e.Severity), 0)), Message: e.Message, Attributes: e.attributes()}
	trace, _ := hex.DecodeString(e.TraceID) // Most have none.
	span, _ := hex.DecodeString(e.SpanID)
	copy(log.Link.Trace[:], trace)
	copy(log.Link.Span[:], span)
	return log, true
}

// Spans decodes a record of another kind, or returns none if it is not whole. The first span is the parent of the rest.
func (r Record) Spans() (spans []model.Span) {
	for i, e := range r.entries() {
		span := model.Span{Name: e.Name, ID: model.SpanID{byte(i + 1)}, Start: e.Time, End: e.Time.Add(e.Duration), Failure: e.Message, Attributes: e.attributes()}
		if i > 0 {
			span.Parent = spans[0].ID
		}
		spans = append(spans, span)
	}
	return spans
}
