package store

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store/index"
	"github.com/jvmtap/jvmtap/internal/store/latency"
)

// maxRequestBytes bounds a request's spans when they are unpacked.
const maxRequestBytes = 4 << 20

// Origin says where requests ran.
type Origin struct {
	Service string `json:"-"`
	Version string `json:"version,omitempty"`
	// JVMID is that of the JVM's profiles. It is zero if no profile is known to be of the same process.
	model.JVMID
}

// Count is one endpoint's requests of a few seconds.
type Count struct {
	Origin
	Endpoint string `json:"endpoint"`
	// Range is from the first one's start to the last one's end.
	index.Range
	// Spans counts the root spans that came, and Requests and Failed those that they stand for.
	Spans    float64           `json:"spans,omitempty"`
	Requests float64           `json:"requests,omitempty"`
	Failed   float64           `json:"failed,omitempty"`
	Latency  latency.Histogram `json:"latency,omitzero"`
	// Sought counts some requests that had a CPU sample, and Found those of them whose span came too.
	Sought float64 `json:"sought,omitempty"`
	Found  float64 `json:"found,omitempty"`
}

// SlowRequest is one of an endpoint's slowest requests.
type SlowRequest struct {
	Origin
	Endpoint string        `json:"endpoint"`
	TraceID  string        `json:"trace_id"`
	Start    time.Time     `json:"start"`
	Duration time.Duration `json:"duration_ns"`
	// WaitsOnly means that the application's spans did not come. Start and Duration are then those of the waits, from
	// the first to the last, and the request took longer.
	WaitsOnly bool `json:"waits_only,omitempty"`
	// EndpointGuessed means that Endpoint is that of the trace. See model.EndpointGuessedKey.
	EndpointGuessed bool `json:"endpoint_guessed,omitempty"`
	// OmittedSpans counts the shortest spans, for which there was no room.
	OmittedSpans int `json:"omitted_spans,omitempty"`
	// Packed is what PackSpans returns.
	Packed []byte `json:"packed,omitempty"`
}

// Span is one span of a SlowRequest.
type Span struct {
	Name   string `json:"name"`
	ID     string `json:"span_id"`
	Parent string `json:"parent_id,omitempty"`
	// Offset is from the request's start.
	Offset     time.Duration     `json:"offset_ns"`
	Duration   time.Duration     `json:"duration_ns"`
	Failed     bool              `json:"failed,omitempty"`
	Attributes map[string]string `json:"attributes,omitempty"`
}

// PackSpans returns spans as gzipped JSON. Their stack traces repeat, and a query unpacks those of few requests.
func PackSpans(spans []Span) []byte {
	var packed bytes.Buffer
	// The level is valid, a Span always encodes, and a buffer takes every write.
	compressor, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_ = errors.Join(json.NewEncoder(compressor).Encode(spans), compressor.Close())
	return packed.Bytes()
}

// Spans returns the request's spans, in the order of their starts.
func (r SlowRequest) Spans() (spans []Span, err error) {
	text, err := gzip.NewReader(bytes.NewReader(r.Packed))
	if err == nil {
		err = json.NewDecoder(io.LimitReader(text, maxRequestBytes)).Decode(&spans)
	}
	if err != nil {
		return nil, fmt.Errorf("the spans of trace %.32q are damaged: %w", r.TraceID, err)
	}
	return spans, nil
}

// When returns the time that the request covers.
func (r SlowRequest) When() index.Range {
	return index.Range{From: index.At(r.Start), To: index.At(r.Start.Add(r.Duration)) + 1}
}

// AppendRequests adds to the services' journals of requests. A record is in the file of the hour in which it ends.
func (d *Dir) AppendRequests(counts []Count, slowest []SlowRequest) error {
	lines := map[string][]byte{}
	add := func(service, layout string, when index.Range, line []byte) {
		path := journalPath(service, layout, when.To.Time())
		// As with events, a write that was cut short damages only its last record.
		lines[path] = append(append(lines[path], '\n'), line...)
	}
	var errs []error
	for _, count := range counts {
		line, err := json.Marshal(count)
		errs = append(errs, err)
		add(count.Service, countsLayout, count.Range, line)
	}
	for _, request := range slowest {
		line, err := json.Marshal(request)
		errs = append(errs, err)
		add(request.Service, slowestLayout, request.When(), line)
	}
	return errors.Join(append(errs, d.appendLines(lines))...)
}

// Counts visits those of a file in Listing.Counts.
func (f File) Counts(visit func(Count)) error {
	return eachRecord(f, func(c Count) {
		if c.From > 0 && c.To > c.From && c.Spans >= 0 && c.Requests >= c.Spans && c.Found >= 0 && c.Sought >= c.Found {
			visit(c)
		}
	})
}

// SlowRequests visits those of a file in Listing.Slowest.
func (f File) SlowRequests(visit func(SlowRequest)) error { return eachRecord(f, visit) }

// eachRecord visits the lines of JSON that are whole.
func eachRecord[Line Count | SlowRequest](f File, visit func(Line)) error {
	return f.eachLine(func(line []byte) {
		var record Line
		if err := json.Unmarshal(line, &record); err == nil {
			visit(record)
		}
	})
}
