package events

import (
	"time"

	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/internal/jvm/naming"
	"github.com/jvmtap/jvmtap/internal/marker"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

// These limits hold for each name of a log or of a trace's root, in one JVM and interval, so that a flood
// of one event costs no other its place.
const (
	maxRecords   = 8192
	maxTextBytes = 4 << 20
)

// maxStackBytes is where code.stacktrace is cut.
const maxStackBytes = 64 << 10

// The names of drops.
const (
	droppedFull     = "events_full"
	droppedUnpaired = "event_unpaired"
)

// output holds an interval's spans and logs.
type output struct {
	spans []model.Span
	logs  []model.Log
	spent map[string]usage
	drop  func(limit string, count int)
}

type usage struct{ records, bytes int }

func (o *output) full(name string) bool {
	spent := o.spent[name]
	return spent.records >= maxRecords || spent.bytes >= maxTextBytes
}

func (o *output) charge(name string, attributes []model.Attribute) {
	if o.spent == nil {
		o.spent = map[string]usage{}
	}
	spent := o.spent[name]
	o.spent[name] = usage{spent.records + 1, spent.bytes + textBytes(attributes)}
}

func textBytes(attributes []model.Attribute) (bytes int) {
	for _, attribute := range attributes {
		bytes += len(attribute.Text)
	}
	return bytes
}

// refuses counts a drop if there is no room, before any work is spent on the record.
func (o *output) refuses(name string) bool {
	if o.full(name) {
		o.drop(droppedFull, 1)
	}
	return o.full(name)
}

// addTrace takes all the spans or none. The root comes first.
func (o *output) addTrace(spans []model.Span) {
	if o.full(spans[0].Name) {
		o.drop(droppedFull, len(spans))
		return
	}
	for _, span := range spans {
		o.charge(spans[0].Name, span.Attributes)
	}
	o.spans = append(o.spans, spans...)
}

func (o *output) take() ([]model.Span, []model.Log) {
	spans, logs := o.spans, o.logs
	*o = output{drop: o.drop}
	return spans, logs
}

func duration(event *unwinder.Event) time.Duration { return event.End.Sub(event.Begin) }

// known adds an attribute, unless its value could not be read.
func known(attributes []model.Attribute, key, value string) []model.Attribute {
	if value == "" {
		return attributes
	}
	return append(attributes, model.Text(key, value))
}

func threadAttributes(prefix string, thread model.Thread) []model.Attribute {
	attributes := known([]model.Attribute{model.Int(prefix+model.ThreadOSIDKey, int64(thread.ID))}, prefix+"thread.name", thread.Name)
	if id := thread.ManagedID(); id != 0 {
		attributes = append(attributes, model.Int(prefix+model.ThreadIDKey, id))
	}
	if thread.VirtualID != 0 {
		attributes = append(attributes, model.Bool(prefix+"thread.virtual", true))
	}
	return attributes
}

func (p *plan) stackText(record *unwinder.Record) string {
	if !p.settings.Stack {
		return ""
	}
	stack, room := p.jvm.Names.Stack(record.Frames), maxStackBytes
	for i, location := range stack {
		for _, line := range location.Lines {
			room -= len(line.Function.Name) + len(line.Function.File) + len("\tat (:1234)\n")
		}
		if room < 0 {
			stack = append(stack[:i], model.Mark(marker.Truncated))
			break
		}
	}
	return naming.FormatStack(stack)
}

// where adds the record's thread, and its stack if that was asked for.
func (p *plan) where(record *unwinder.Record, attributes []model.Attribute) []model.Attribute {
	return known(append(attributes, threadAttributes("", p.jvm.Names.Thread(record))...), "code.stacktrace", p.stackText(record))
}

func (p *plan) newSpan(name string, record *unwinder.Record, attributes []model.Attribute) *node {
	return &node{request: requestOf(record), Span: model.Span{Name: name, Start: record.Event.Begin, End: record.Event.End, Attributes: p.where(record, attributes)}}
}

// span adds a span that is a trace of its own, or a part of its thread's request.
func (p *plan) span(name string, record *unwinder.Record, attributes ...model.Attribute) {
	if !p.out.refuses(name) {
		p.traces.publish(p.newSpan(name, record, attributes))
	}
}

// log adds a record of something that happened on the record's thread.
func (p *plan) log(record *unwinder.Record, log model.Log) {
	if !p.out.refuses(log.Name) {
		log.Attributes = p.where(record, log.Attributes)
		p.addLog(record, log)
	}
}

func (p *plan) addLog(record *unwinder.Record, log model.Log) {
	if !p.out.refuses(log.Name) {
		log.Time, log.Link = record.Event.End, linkOf(record)
		p.out.charge(log.Name, log.Attributes)
		p.out.logs = append(p.out.logs, log)
	}
}

// literal reads a string that never changes. It tries libjvm's file first, which outlasts the process.
func (s *source) literal(at unwinder.Value) string {
	const maxLiterals, maxLength = 512, 128
	address := remote.Address(at)
	text, ok := s.texts[address]
	if ok || address == 0 {
		return text
	}
	if raw := make([]byte, maxLength); s.jvm.LibJVM.ELF.Read(s.inFile(at), raw) == nil {
		text = remote.Text(raw)
	} else {
		text = s.jvm.VM.TextAt(address, maxLength)
	}
	if len(s.texts) < maxLiterals && text != "" {
		s.texts[address] = text
	}
	return text
}
