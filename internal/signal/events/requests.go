package events

import (
	"cmp"
	"slices"

	"go.uber.org/zap"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

func linkOf(record *unwinder.Record) model.Link {
	return model.Link{Trace: record.Key.Span.Trace, Span: record.Key.Span.ID}
}

// requestOf returns the application's current span if it is sampled, so that the back end will have its trace.
func requestOf(record *unwinder.Record) model.Link {
	if !record.Key.Span.Sampled {
		return model.Link{}
	}
	return linkOf(record)
}

// Woken attaches class_init, if it is not enabled for all threads, once the JVM turns out to have requests.
func (s *source) Woken() {
	if !s.options.RequestSpans || s.inRequests || s.stopped || len(s.jvm.Tracers()) == 0 {
		return
	}
	s.inRequests = true
	for _, event := range table {
		if _, enabled := s.options.Events[event.name]; enabled || event.name != model.ClassInit {
			continue
		}
		p := s.choose(event, model.EventOptions{Threshold: model.LongWait})
		p.raw = true
		for i := range p.sites {
			p.sites[i].Do.InRequests = true
		}
		if err := s.attach(p); err != nil {
			s.jvm.Logger.Info("Requests will not show class initialisations", zap.Error(err))
		}
	}
}

// heldRequests collects the spans that show a pause in the requests it delayed, until the pause's own span ends.
type heldRequests struct{ spans []*node }

func (h *heldRequests) watch(p *plan) {
	const pair, maxWaiting = 1, 128
	release := always(unwinder.End, func(record *unwinder.Record) {
		if record.Key.Span.Sampled && len(h.spans) < maxWaiting {
			h.spans = append(h.spans, &node{request: requestOf(record), Span: model.Span{
				Name: "jvm.pause", Start: record.Event.Begin, End: record.Event.End, Attributes: p.jvm.Names.Thread(record).Attributes(""),
			}})
		}
	}).inPair(pair)
	release.HeldRequests, release.Threshold = true, max(p.settings.Threshold, model.LongWait)
	p.at("begin", begin().inPair(pair))
	p.at("release", release)
}

// take returns the spans of this pause. It drops those of an earlier pause whose own record was lost.
func (h *heldRequests) take(pause *node) []*node {
	spans := slices.DeleteFunc(h.spans, func(held *node) bool { return held.End.Before(pause.Start) })
	h.spans = nil
	return spans
}

// causeOf returns the attributes of a pause's trace that say why it happened.
func causeOf(pause []model.Span) (cause []model.Attribute) {
	text := map[string]string{}
	for _, span := range pause {
		for _, attribute := range span.Attributes {
			text[attribute.Key] = attribute.Text
		}
	}
	why := cmp.Or(text["jvm.gc.cause"], text["jvm.gc.name"], text["jvm.vm_operation.name"])
	if why == "No GC" {
		why = cmp.Or(text["jvm.vm_operation.name"], text["jvm.gc.name"]) // G1's Remark and Cleanup pauses have no cause.
	}
	cause = known(cause, "jvm.pause.cause", why)
	for _, key := range []string{"jvm.gc.cause", "jvm.gc.name", "jvm.vm_operation.name"} {
		cause = known(cause, key, text[key])
	}
	return cause
}
