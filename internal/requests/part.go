package requests

import (
	"cmp"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store"
)

const (
	// maxPartBytes is the size from which a part loses its shortest spans.
	maxPartBytes = 256 << 10
	// spanBytes and attributeBytes are their memory, without their text.
	spanBytes, attributeBytes = 400, 64
)

// source is who sent a span: the application, or else jvmtap for a JVM.
type source struct {
	sender *sender
	jvm    store.Origin
}

func (s source) origin() store.Origin {
	if s.sender != nil {
		return s.sender.origin()
	}
	return s.jvm
}

// part is the spans of one trace from one source. jvmtap's are also those of one endpoint.
type part struct {
	source
	trace model.TraceID
	spans []model.RequestSpan
	// rooted means that a local root span has come. start, end and endpoint are then those of the longest, and
	// otherwise those of all the spans together.
	rooted     bool
	start, end time.Time
	endpoint   string
	// guessed means that no span has had the endpoint other than as a guess.
	guessed        bool
	bytes, omitted int
	touched        time.Time
}

func (p *part) length() time.Duration { return p.end.Sub(p.start) }

func longestFirst(a, b *part) int { return cmp.Compare(b.length(), a.length()) }

func sizeOf(span model.RequestSpan) int {
	size := spanBytes + len(span.Name)
	for _, attribute := range span.Attributes {
		size += attributeBytes + len(attribute.Key) + len(attribute.Text)
	}
	return size
}

func endpointOfWait(span model.RequestSpan) string {
	if i := slices.IndexFunc(span.Attributes, func(a model.Attribute) bool { return a.Key == model.EndpointKey }); i >= 0 {
		return span.Attributes[i].Text
	}
	return ""
}

// takes reports whether a span of the part's trace belongs to it. A trace may call several endpoints of one JVM.
func (p *part) takes(from source, span model.RequestSpan) bool {
	hasRoute := func(name string) bool { return strings.Contains(name, "/") && !strings.HasSuffix(name, "/*") }
	endpoint := endpointOfWait(span)
	return p.source == from && (endpoint == p.endpoint || !hasRoute(endpoint) || !hasRoute(p.endpoint))
}

func (p *part) add(span model.RequestSpan) {
	switch {
	case span.Requests > 0 && (!p.rooted || span.End.Sub(span.Start) > p.length()):
		p.rooted, p.start, p.end, p.endpoint = true, span.Start, span.End, span.Name
	case p.rooted:
	case len(p.spans) == 0:
		p.start, p.end = span.Start, span.End
	default:
		p.start, p.end = slices.MinFunc([]time.Time{p.start, span.Start}, time.Time.Compare), slices.MaxFunc([]time.Time{p.end, span.End}, time.Time.Compare)
	}
	if p.sender == nil {
		p.nameAfter(span)
	}
	p.spans, p.bytes = append(p.spans, span), p.bytes+sizeOf(span)
	if p.bytes > maxPartBytes {
		p.shorten()
	}
}

// nameAfter takes a wait's endpoint if that says more. A request's name grows when its route becomes known.
func (p *part) nameAfter(wait model.RequestSpan) {
	endpoint := endpointOfWait(wait)
	guessed := slices.ContainsFunc(wait.Attributes, func(a model.Attribute) bool { return a.Key == model.EndpointGuessedKey })
	if len(endpoint) > len(p.endpoint) || endpoint == p.endpoint && !guessed {
		p.endpoint, p.guessed = endpoint, guessed
	}
}

// shorten frees a quarter of the part's room. Root spans go last.
func (p *part) shorten() {
	slices.SortFunc(p.spans, func(a, b model.RequestSpan) int {
		return cmp.Or(cmp.Compare(b.Requests, a.Requests), cmp.Compare(b.End.Sub(b.Start), a.End.Sub(a.Start)))
	})
	for last := len(p.spans) - 1; last > 0 && p.bytes > maxPartBytes*3/4; last-- {
		p.bytes, p.omitted = p.bytes-sizeOf(p.spans[last]), p.omitted+1
		p.spans = slices.Delete(p.spans, last, last+1)
	}
}

// owns reports whether another part of the trace has jvmtap's spans of this part's process.
func (p *part) owns(other *part) bool {
	if p.sender == nil || other.sender != nil {
		return false
	}
	return other.jvm == p.origin() || slices.ContainsFunc(other.spans, func(wait model.RequestSpan) bool {
		return slices.ContainsFunc(p.spans, func(own model.RequestSpan) bool { return own.ID == wait.Parent && !own.Outgoing })
	})
}

// request returns the part as it is stored, with the parts that it owns.
func (p *part) request(owned []*part) store.SlowRequest {
	r := store.SlowRequest{
		Origin: p.origin(), Endpoint: cmp.Or(p.endpoint, model.NoEndpoint), TraceID: hex.EncodeToString(p.trace[:]),
		Start: p.start.UTC(), Duration: p.length(), WaitsOnly: p.sender == nil, EndpointGuessed: p.guessed,
	}
	if len(owned) == 1 {
		r.Origin = owned[0].jvm
	}
	var spans []store.Span
	for _, from := range append([]*part{p}, owned...) {
		r.OmittedSpans += from.omitted
		for _, span := range from.spans {
			spans = append(spans, storedSpan(span, p.start))
		}
	}
	slices.SortStableFunc(spans, func(a, b store.Span) int {
		return cmp.Or(cmp.Compare(a.Offset, b.Offset), cmp.Compare(b.Duration, a.Duration))
	})
	r.Packed = store.PackSpans(spans)
	return r
}

func storedSpan(in model.RequestSpan, start time.Time) store.Span {
	out := store.Span{
		Name: in.Name, ID: hex.EncodeToString(in.ID[:]), Offset: in.Start.Sub(start), Duration: in.End.Sub(in.Start),
		Failed: in.Failure != "", Attributes: map[string]string{},
	}
	if in.Parent != (model.SpanID{}) {
		out.Parent = hex.EncodeToString(in.Parent[:])
	}
	for _, attribute := range in.Attributes {
		out.Attributes[attribute.Key] = attribute.ValueText()
	}
	return out
}
