package events

import (
	"time"

	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/internal/jvm/naming"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

const droppedUnpaired = "event_unpaired"

func duration(event *unwinder.Event) time.Duration { return event.End.Sub(event.Begin) }

// known adds an attribute if its value could be read.
func known(attributes []model.Attribute, key, value string) []model.Attribute {
	if value == "" {
		return attributes
	}
	return append(attributes, model.Text(key, value))
}

func (p *plan) stackText(record *unwinder.Record) string {
	if !p.settings.Stack {
		return ""
	}
	return naming.FormatStackForSpan(p.jvm.Names.Stack(record.Frames))
}

// where adds the record's thread, and its stack if that was asked for.
func (p *plan) where(record *unwinder.Record, attributes []model.Attribute) []model.Attribute {
	return known(append(attributes, p.jvm.Names.Thread(record).Attributes("")...), "code.stacktrace", p.stackText(record))
}

func (p *plan) newSpan(name string, record *unwinder.Record, attributes []model.Attribute) *node {
	return &node{request: requestOf(record), Span: model.Span{Name: name, Start: record.Event.Begin, End: record.Event.End, Attributes: p.where(record, attributes)}}
}

// span adds a span, either as its own trace or within the trace of the request that its thread is serving.
func (p *plan) span(name string, record *unwinder.Record, attributes ...model.Attribute) {
	if !p.out.Refuses(name) {
		p.traces.publish(p.newSpan(name, record, attributes))
	}
}

// log adds a record of something that happened on the record's thread.
func (p *plan) log(record *unwinder.Record, log model.Log) {
	if !p.out.Refuses(log.Name) {
		log.Attributes = p.where(record, log.Attributes)
		p.addLog(record, log)
	}
}

func (p *plan) addLog(record *unwinder.Record, log model.Log) {
	log.Time, log.Link = record.Event.End, linkOf(record)
	p.out.AddLog(log)
}

// literal reads a constant string. It tries libjvm's file first, which can still be read after the process exits.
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
