package events

import (
	"strings"
	"time"

	"github.com/jvmtap/jvmtap/internal/elf/native"
	"github.com/jvmtap/jvmtap/internal/jvm/hooks"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

// Every safepoint and VM operation is sent to Go, whatever its threshold, since its children wait for it.

func pauseFamily(record *unwinder.Record) family { return family{tid: record.Key.TID, pause: true} }

// inSafepoint reads the JVM's safepoint counter, which goes up at each begin and each end.
func inSafepoint(counter unwinder.Value) bool { return counter&1 == 1 }

func (p *plan) pauseSpan(name string, record *unwinder.Record, attributes []model.Attribute) *node {
	n := p.newSpan(name, record, attributes)
	n.hidden = !p.wanted || duration(record.Event) < p.settings.Threshold
	return n
}

func safepoints(p *plan) {
	var synchronized *unwinder.Event
	p.at("begin", begin())
	var held heldRequests
	p.at("end", always(unwinder.End, func(record *unwinder.Record) {
		n := p.pauseSpan(model.SafepointSpan, record, nil)
		n.held = held.take(n)
		if synchronized != nil && synchronized.At(record.Event).After(n.Start) {
			sync := &node{Span: model.Span{Name: model.SafepointSyncSpan, Start: n.Start, End: synchronized.At(record.Event)}, hidden: n.hidden}
			n.children, *p.sync = append(n.children, sync), *p.sync+time.Duration(p.weight())*sync.End.Sub(sync.Start)
			if p.options.Logs {
				p.stragglers.note(sync.Span)
			}
		}
		p.traces.add(pauseFamily(record), n, false)
	}).withCount(true))
	p.withinPause = true
	if p.options.RequestSpans {
		p.optional("the requests that it held up", func() { held.watch(p) })
	}
	if p.optional("the time to reach a safepoint", func() {
		p.at("synchronized", always(unwinder.Instant, func(record *unwinder.Record) { synchronized = record.Event }))
	}) {
		p.sync = new(time.Duration)
	}
}

// request is a thread's call for a VM operation.
type request struct {
	event      *unwinder.Event
	attributes []model.Attribute
	// ambiguous is set if several threads may have asked.
	ambiguous bool
}

// operations joins each VM operation with its request. Both have two arguments that identify it.
type operations struct {
	*plan
	requests map[[2]unwinder.Value]request
}

func requestKey(arguments *[unwinder.MaxArguments]unwinder.Value) [2]unwinder.Value {
	return [2]unwinder.Value(arguments[:2])
}

// requested records a request for a VM operation. Many are never run, such as a GC that another thread triggered first.
func (o *operations) requested(record *unwinder.Record) {
	const maxRequests = 256
	if len(o.requests) == maxRequests {
		var oldest [2]unwinder.Value
		for key, r := range o.requests {
			if other, ok := o.requests[oldest]; !ok || r.event.End.Before(other.event.End) {
				oldest = key
			}
		}
		delete(o.requests, oldest)
	}
	key := requestKey(&record.Event.Arguments)
	_, again := o.requests[key]
	o.requests[key] = request{
		event: record.Event, ambiguous: again && o.origin == fromUSDT,
		attributes: known(o.jvm.Names.Thread(record).Attributes("jvm.vm_operation.requester."), "code.stacktrace", o.stackText(record)),
	}
}

func (o *operations) ended(record *unwinder.Record, name string, atSafepoint bool) {
	attributes := known([]model.Attribute{model.Bool("jvm.vm_operation.at_safepoint", atSafepoint)}, "jvm.vm_operation.name", name)
	key := requestKey(&record.Event.BeginArguments)
	if r, ok := o.requests[key]; ok && !r.event.At(record.Event).After(record.Event.Begin) {
		delete(o.requests, key)
		if queued := record.Event.Begin.Sub(r.event.At(record.Event)); !r.ambiguous {
			attributes = append(append(attributes, r.attributes...), model.Int("jvm.vm_operation.queue_time_ns", int64(queued)))
		}
	}
	o.traces.add(pauseFamily(record), o.pauseSpan(model.VMOperationSpan, record, attributes), atSafepoint && o.watches(model.Safepoint))
}

func newOperations(p *plan) *operations {
	// The stack that asked for a GC or a safepoint is that of the request for its operation.
	events := p.options.Events
	p.settings.Stack = p.settings.Stack || events[model.GC].Stack || events[model.Safepoint].Stack
	p.withinPause = p.watches(model.Safepoint)
	return &operations{plan: p, requests: map[[2]unwinder.Value]request{}}
}

func (o *operations) end(handle func(*unwinder.Record), arguments ...unwinder.Path) action {
	do := always(unwinder.End, handle, arguments...).keyed().withCount(true)
	do.Emit = o.wanted
	return do
}

func operationsBySymbols(p *plan) {
	const vtable, safepoint = 1, 2
	o, operation := newOperations(p), unwinder.Parameter(0)
	names := map[unwinder.Value]string{}
	// Operations can nest, and at an exit only this variable tells which one ends.
	current := p.variable(hooks.CurrentOperation).Pointer(0)
	p.at("evaluate", begin(current, operation.Pointer(0), p.variable(hooks.SafepointCounter).Load(0, 4)).keyed())
	p.atEnds("evaluate", o.end(func(record *unwinder.Record) {
		const maxNames = 256
		arguments := &record.Event.BeginArguments
		name, ok := names[arguments[vtable]]
		if !ok {
			symbol, _ := p.jvm.LibJVM.ELF.SymbolAt(p.inFile(arguments[vtable]))
			name = operationName(symbol.Name)
			if len(names) < maxNames {
				names[arguments[vtable]] = name
			}
		}
		o.ended(record, name, inSafepoint(arguments[safepoint]))
	}, current))
	p.withinPause = false
	if p.wanted {
		p.optional("the request", func() {
			p.at("request", always(unwinder.Instant, o.requested, operation, operation.Pointer(0)).withStack(p.settings.Stack))
		})
	}
}

// operationName turns the symbol of a vtable, such as _ZTV12VM_ThreadDump, into the name in the JVM's log.
func operationName(vtable string) string {
	_, class, ok := strings.Cut(native.Demangle(vtable), "vtable for ")
	if !ok {
		return ""
	}
	return strings.TrimPrefix(class, "VM_")
}

// asLogged converts the descriptions that Shenandoah passes to USDT probes into the names used in the JVM's log.
var asLogged = strings.NewReplacer(" Marking", "Mark", " and Start Evacuation", "StartEvac", " References", "Refs", " ", "")

func operationsByUSDT(p *plan) {
	const name, mode, arguments = 0, 2, 3
	const noSafepoint, concurrent = 1, 2
	o := newOperations(p)
	p.atProbe("begin", arguments, func(a paths) action { return begin(a[name], unwinder.Path{}, a[mode]).keyed() })
	p.atProbe("end", arguments, func(a paths) action {
		return o.end(func(record *unwinder.Record) {
			how := int32(record.Event.BeginArguments[mode])
			o.ended(record, asLogged.Replace(p.literal(record.Event.BeginArguments[name])), how != noSafepoint && how != concurrent)
		}, a[name])
	})
	p.withinPause = false
	if p.wanted {
		p.optional("the request", func() {
			p.atProbe("request", arguments, func(a paths) action {
				return always(unwinder.Instant, o.requested, a[name]).withStack(p.settings.Stack)
			})
		})
	}
}
