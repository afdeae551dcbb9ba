// Package endpoint turns the text that the kernel has read from a JVM's tracer into the names of endpoints.
package endpoint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/internal/bounded"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

const (
	// maxNames is how many endpoints one JVM can have. Later ones become model.OtherEndpoints.
	maxNames = 500
	// maxTexts bounds the cache of the kernel's texts, several of which may have one name.
	maxTexts = 4096
	// maxRequests bounds each thing that is remembered of one interval's requests.
	maxRequests = 1 << 15
)

// anyMethod stands for a method that HTTP does not define, since a client can send any text as one.
const anyMethod = "HTTP"

var methods = []string{"GET", "HEAD", "POST", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH", "QUERY", anyMethod}

// Names names the endpoints of one JVM. It is not safe for concurrent use.
type Names struct {
	lookUp func(unwinder.EndpointHash) (unwinder.EndpointName, error)
	drop   func(limit string, count int)
	texts  *bounded.Cache[unwinder.EndpointHash, text]
	names  map[string]bool
	now    requests
}

type text struct {
	name string
	// ofSpan says that it is a span's own name, and not a method and a route that all of a request's spans lead to.
	ofSpan bool
}

// requests are what an interval's samples have shown of their requests.
type requests struct {
	// early has the request of each span that had a sample before its route was known.
	early     map[model.Link]request
	bySpan    map[model.Link]string
	byRequest map[request]string
	// byTrace has only the names of spans, and "" for a trace that has called several endpoints.
	byTrace map[model.TraceID]string
}

type request struct {
	trace  model.TraceID
	object oops.Object
}

func newRequests() requests {
	return requests{map[model.Link]request{}, map[model.Link]string{}, map[request]string{}, map[model.TraceID]string{}}
}

// New returns Names that get their text from lookUp, and count with drop what does not fit a limit.
func New(lookUp func(unwinder.EndpointHash) (unwinder.EndpointName, error), drop func(limit string, count int)) *Names {
	return &Names{lookUp, drop, bounded.New[unwinder.EndpointHash, text](maxTexts), map[string]bool{}, newRequests()}
}

// Of returns a sample's endpoint as it was at that moment, or "".
func (n *Names) Of(key unwinder.Key) string {
	named := n.named(key.Endpoint)
	name := named.name
	if name == model.OtherEndpoints {
		n.drop("endpoints_full", 1)
	}
	if key.Request == 0 {
		return name
	}
	link, r := model.Link{Trace: key.Span.Trace, Span: key.Span.ID}, request{key.Span.Trace, key.Request}
	switch {
	case max(len(n.now.early), len(n.now.bySpan), len(n.now.byRequest)) >= maxRequests:
		n.drop("requests_full", 1)
	case lacksRoute(name):
		n.now.early[link] = r
	default:
		n.now.bySpan[link], n.now.byRequest[r] = name, name
		if other, seen := n.now.byTrace[link.Trace]; !named.ofSpan || seen && other != name {
			n.now.byTrace[link.Trace] = ""
		} else {
			n.now.byTrace[link.Trace] = name
		}
	}
	return name
}

func (n *Names) named(hash unwinder.EndpointHash) text {
	if hash == 0 {
		return text{}
	}
	if known, ok := n.texts.Get(hash); ok {
		return known
	}
	raw, err := n.lookUp(hash)
	if err != nil {
		return text{name: model.OtherEndpoints} // So many other names have come since that the kernel has forgotten it.
	}
	named := text{nameOf(raw), raw.Method == ""}
	if len(n.names) < maxNames {
		n.names[named.name] = true
	} else if !n.names[named.name] {
		named.name = model.OtherEndpoints
	}
	n.texts.Put(hash, named)
	return named
}

func nameOf(text unwinder.EndpointName) string {
	if text.Method != "" && !slices.Contains(methods, text.Method) {
		text.Method = anyMethod
	}
	if text.Cut {
		// The start of an id may look like a word.
		text.Route = text.Route[:strings.LastIndexAny(text.Route, "/ ")+1] + "…"
	}
	return model.EndpointName(text.Method + " " + text.Route)
}

// lacksRoute reports whether a name is one that a request has before its framework has chosen a handler.
func lacksRoute(name string) bool {
	return name == "" || slices.Contains(methods, name) || strings.HasSuffix(name, "/*")
}

// Complete ends an interval. It gives each sample and wait from before its request's route was known the name that
// another sample of that request has. One in a child span of the SDK, which does not lead to its request at all, gets the
// name of its trace's root span, if the interval has shown only one. That is a guess, and the report says so, as
// does its profile or span.
func (n *Names) Complete(report *model.Report) {
	for i := range report.Profiles {
		guessed := n.completeProfile(&report.Profiles[i])
		report.EndpointsGuessed = report.EndpointsGuessed || guessed
	}
	for i := range report.Waits {
		wait := &report.Waits[i]
		name, guessed := n.completed(wait.Link, wait.Endpoint)
		wait.Endpoint, report.EndpointsGuessed = name, report.EndpointsGuessed || guessed
	}
	for i := range report.Spans {
		n.completeSpan(&report.Spans[i])
	}
	n.now = newRequests()
}

func (n *Names) completeProfile(profile *model.Profile) (anyGuessed bool) {
	for i := range profile.Samples {
		sample := &profile.Samples[i]
		name, guessed := n.completed(sample.Link, sample.Endpoint)
		sample.Endpoint, anyGuessed = name, anyGuessed || guessed
	}
	if anyGuessed {
		profile.Attributes = append(profile.Attributes, model.Bool(model.EndpointGuessedKey, true))
	}
	return anyGuessed
}

func (n *Names) completeSpan(span *model.Span) {
	indexOf := func(key string) int {
		return slices.IndexFunc(span.Attributes, func(a model.Attribute) bool { return a.Key == key })
	}
	link := model.Link{Trace: span.Trace, Span: span.Parent}
	if at := indexOf(model.EndpointKey); at >= 0 {
		span.Attributes[at].Text, _ = n.completed(link, span.Attributes[at].Text)
		return
	}
	name, guessed := n.completed(link, "")
	if name == "" || indexOf(model.WaitCauseKey) < 0 {
		return
	}
	span.Attributes = append(span.Attributes, model.Text(model.EndpointKey, name))
	if guessed {
		span.Attributes = append(span.Attributes, model.Bool(model.EndpointGuessedKey, true))
	}
}

func (n *Names) completed(link model.Link, name string) (_ string, guessed bool) {
	if link == (model.Link{}) || !lacksRoute(name) {
		return name, false
	}
	if ofSpan := n.now.bySpan[link]; ofSpan != "" {
		return ofSpan, false
	}
	if r, early := n.now.early[link]; early || name != "" {
		return cmp.Or(n.now.byRequest[r], name), false
	}
	ofTrace := n.now.byTrace[link.Trace]
	return ofTrace, ofTrace != ""
}
