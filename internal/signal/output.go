package signal

import "github.com/jvmtap/jvmtap/internal/model"

// These limits apply separately to each log name and root span name, per JVM and interval, so that a flood of one event
// cannot crowd out the others.
const (
	MaxRecords   = 8192
	MaxTextBytes = 4 << 20
)

// DroppedFull is the name under which the spans and logs past those limits are counted.
const DroppedFull = "events_full"

// Output holds an interval's spans and logs.
type Output struct {
	// Drop counts lost data, by the limit that caused the loss.
	Drop func(limit string, count int)

	spans []model.Span
	logs  []model.Log
	spent map[string]usage
}

type usage struct{ records, bytes int }

// Full reports whether the limit for a name is reached.
func (o *Output) Full(name string) bool {
	spent := o.spent[name]
	return spent.records >= MaxRecords || spent.bytes >= MaxTextBytes
}

func (o *Output) charge(name string, attributes []model.Attribute) {
	if o.spent == nil {
		o.spent = map[string]usage{}
	}
	spent := o.spent[name]
	spent.records++
	for _, attribute := range attributes {
		spent.bytes += len(attribute.Text)
	}
	o.spent[name] = spent
}

// Refuses reports whether the limit for a name is reached, and if so counts a drop. Call it before building a record.
func (o *Output) Refuses(name string) bool {
	if o.Full(name) {
		o.Drop(DroppedFull, 1)
	}
	return o.Full(name)
}

// AddTrace adds all the spans if they fit the limit for a name, and otherwise none.
func (o *Output) AddTrace(name string, spans []model.Span) {
	if o.Full(name) {
		o.Drop(DroppedFull, len(spans))
		return
	}
	for _, span := range spans {
		o.charge(name, span.Attributes)
	}
	o.spans = append(o.spans, spans...)
}

// AddLog takes a log record, if there is room.
func (o *Output) AddLog(log model.Log) {
	if !o.Refuses(log.Name) {
		o.charge(log.Name, log.Attributes)
		o.logs = append(o.logs, log)
	}
}

// Take ends an interval, and hands over its spans and logs.
func (o *Output) Take() ([]model.Span, []model.Log) {
	spans, logs := o.spans, o.logs
	*o = Output{Drop: o.Drop}
	return spans, logs
}
