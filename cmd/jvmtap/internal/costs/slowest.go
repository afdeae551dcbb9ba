package costs

import (
	"cmp"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/internal/store"
)

// maxIndent bounds the depth of a span, whose parents may form a cycle.
const maxIndent = 16

// WriteSlowest writes requests, each with its spans.
func WriteSlowest(w io.Writer, answer query.Slowest) error {
	p := page{w: w}
	if len(answer.Requests) == 0 {
		p.line("No request is stored for this range. That takes the pprof exporter in a traces pipeline, and span_links or the application's spans.")
	}
	for _, r := range answer.Requests {
		took := duration(r.Duration)
		if r.WaitsOnly && slices.ContainsFunc(r.Spans, isEstimated) {
			took = "about " + took + " or more"
		} else if r.WaitsOnly {
			took = "at least " + took
		}
		p.line("%s took %s, at %s, in trace %s", strings.TrimSpace(r.Endpoint+" "+r.Version), took, r.Start.Format(time.RFC3339), r.TraceID)
		if r.EndpointGuessed {
			p.line("  Its endpoint is a guess: that of its trace.")
		}
		parents := map[string]string{}
		for _, span := range r.Spans {
			parents[span.ID] = span.Parent
		}
		rows := [][]string{{"  START", "LENGTH", "SPAN"}}
		for _, span := range r.Spans {
			rows = append(rows, []string{"  " + duration(span.Offset), duration(span.Duration), strings.Repeat("  ", depthOf(span, parents)) + describe(span)})
		}
		p.table(rows, len(rows))
		if r.OmittedSpans > 0 {
			p.line("  Its %d shortest spans were not stored.", r.OmittedSpans)
		}
	}
	if answer.Damage.Files > 0 {
		p.line("Unreadable files left out: %d. %s", answer.Damage.Files, answer.Damage.Reason)
	}
	return p.err
}

func isEstimated(span store.Span) bool { return span.Attributes[model.EstimatedKey] == "true" }

func depthOf(span store.Span, parents map[string]string) (depth int) {
	for id := span.Parent; depth < maxIndent; depth++ {
		parent, stored := parents[id]
		if !stored {
			break
		}
		id = parent
	}
	return depth
}

// describe returns a span's name, with what it waited for.
func describe(span store.Span) string {
	text, a := span.Name, span.Attributes
	subject := cmp.Or(a[model.FolderKey], a["jvm.class.name"], a["jvm.pause.cause"])
	if a[model.PeerAddressKey] != "" {
		subject = a[model.PeerAddressKey] + ":" + a[model.PeerPortKey]
	}
	if subject != "" {
		text += " (" + subject + ")"
	}
	if isEstimated(span) {
		text += ", with estimated ends"
	}
	if span.Failed {
		text += ", failed"
	}
	return text
}
