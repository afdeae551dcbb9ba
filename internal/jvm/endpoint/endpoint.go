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
	texts  *bounded.Cache[unwinder.EndpointHash, string]
	names  map[string]bool
	now    requests
	// before is byTrace of the last interval, in which a request may have begun.
	before map[model.TraceID]string
}

// requests are what an interval's samples have shown of their requests.
type requests struct {
	// early has the request of each span that had a sample before its route was known.
	early     map[model.Link]request
	bySpan    map[model.Link]string
	byRequest map[request]string
	// byTrace has "" for a trace that has called several endpoints.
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
	return &Names{lookUp, drop, bounded.New[unwinder.EndpointHash, string](maxTexts), map[string]bool{}, newRequests(), nil}
}

// Of returns a sample's endpoint as it was at that moment, or "".
func (n *Names) Of(key unwinder.Key) string {
	name := n.named(key.Endpoint)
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
		if other, seen := n.now.byTrace[link.Trace]; seen && other != name {
			n.now.byTrace[link.Trace] = ""
		} else {
			n.now.byTrace[link.Trace] = name
		}
	}
	return name
}

func (n *Names) named(hash unwinder.EndpointHash) string {
	if hash == 0 {
		return ""
	}
	if name, ok := n.texts.Get(hash); ok {
		return name
	}
	text, err := n.lookUp(hash)
	if err != nil {
		return model.OtherEndpoints // So many other names have come since that the kernel has forgotten it.
	}
	name := nameOf(text)
	if len(n.names) < maxNames {
		n.names[name] = true
	} else if !n.names[name] {
		name = model.OtherEndpoints
	}
	n.texts.Put(hash, name)
	return name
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

// Complete ends an interval. It gives each sample that was taken before its request's route was known the name that a
// later sample of that request has. A sample in a span that does not lead to its request at all gets the name of its
// trace, if the trace has only one in this JVM.
func (n *Names) Complete(profiles []model.Profile) {
	for _, profile := range profiles {
		for i := range profile.Samples {
			if sample := &profile.Samples[i]; sample.Link != (model.Link{}) && lacksRoute(sample.Endpoint) {
				sample.Endpoint = cmp.Or(n.later(sample), sample.Endpoint)
			}
		}
	}
	n.before, n.now = n.now.byTrace, newRequests()
}

func (n *Names) later(sample *model.Sample) string {
	link := sample.Link
	if r, early := n.now.early[link]; early || sample.Endpoint != "" {
		return cmp.Or(n.now.bySpan[link], n.now.byRequest[r])
	}
	name, now := n.now.byTrace[link.Trace]
	earlier, before := n.before[link.Trace]
	if now && before && name != earlier {
		return ""
	}
	return cmp.Or(name, earlier)
}
