package events

import (
	"errors"

	"github.com/jvmtap/jvmtap/internal/jvm/hooks"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

const monitorSpan = "jvm.monitor.enter"

// waitEnd ends a span whose text, if it has one, names the class of what was waited for.
func (p *plan) waitEnd(name string) action {
	return p.end(func(record *unwinder.Record) { p.span(name, record, className(record)...) })
}

// waitOn makes a span of each call of a function that waits on an object.
func (p *plan) waitOn(name string, object unwinder.Path, condition *unwinder.Condition) {
	start := begin(object.Klass())
	start.Condition = condition
	p.at("call", start)
	p.atEnds("call", p.withClassName(p.waitEnd(name), unwinder.BeginArgument(0)))
}

func monitorBySymbols(p *plan) {
	const klass, reference, staleBits = 0, 1, 2
	monitor := unwinder.Parameter(0)
	arguments := paths{observed.MonitorObject(p.layout.LockLayout, monitor).Klass()}
	if p.layout.StaleBits != 0 && p.layout.MonitorIsHandle {
		// ZGC mends a handle long after its object has moved, and another may be there by now.
		arguments = append(arguments, monitor.Pointer(p.layout.MonitorObject).Pointer(0), unwinder.Constant(unwinder.Value(p.layout.StaleBits)).Pointer(0))
	}
	p.at("call", begin(arguments...))
	p.atEnds("call", p.withClassName(p.end(func(record *unwinder.Record) {
		if begun := &record.Event.BeginArguments; begun[reference]&begun[staleBits] != 0 {
			record.Event.Text = nil
		}
		p.span(monitorSpan, record, className(record)...)
	}), unwinder.BeginArgument(klass)))
}

// waitBySymbols reads a local JNI handle, which no collector colours.
func waitBySymbols(p *plan) { p.waitOn("jvm.monitor.wait", unwinder.Parameter(1).Pointer(0), nil) }

func monitorByUSDT(name string) func(*plan) {
	return func(p *plan) {
		p.at("begin", begin())
		p.atProbe("end", 4, func(a paths) action { return p.waitEnd(name).withText(a[2], a[3]) })
	}
}

// blocker leads to the object that was passed to LockSupport.park, if any.
func (p *plan) blocker() unwinder.Path { return p.jvm.ParkBlocker(p.layout.LockLayout) }

func parkBySymbols(p *plan) { p.waitOn("jvm.thread.park", p.blocker(), nil) }

func parkByUSDT(p *plan) {
	p.at("begin", begin(p.blocker().Klass()))
	p.at("end", p.withClassName(p.waitEnd("jvm.thread.park"), unwinder.BeginArgument(0)))
}

// pinned is a park with a virtual thread still mounted. One that is not pinned unmounts and never gets here.
func pinned(p *plan) {
	if p.layout.Continuation == 0 {
		p.fail(errors.New("this JVM has no virtual threads"))
	}
	p.waitOn("jvm.thread.pinned", p.blocker(), &unwinder.Condition{Path: unwinder.CurrentThread().Pointer(p.layout.Continuation)})
}

func (p *plan) sleepEnd(interrupted unwinder.Path, size int) action {
	return p.end(func(record *unwinder.Record) {
		p.span("jvm.thread.sleep", record, model.Bool("jvm.thread.interrupted", record.Event.Arguments[0]<<(64-8*size) != 0))
	}, interrupted)
}

func sleepBySymbols(p *plan) {
	p.at("call", begin())
	p.atEnds("call", p.sleepEnd(unwinder.CurrentThread().Pointer(p.layout.PendingException), 8))
}

func sleepByUSDT(p *plan) {
	p.at("begin", begin())
	p.atProbe("end", 1, func(a paths) action { return p.sleepEnd(a[0], 4) })
}

func calls(p *plan) { p.at("call", action{counted: true}) }

func notifications(p *plan) {
	if p.jvm.LibJVM.ELF.Stripped() {
		// The exported functions would miss the calls from compiled code.
		p.fail(hooks.ErrStripped)
	}
	p.at("one", action{counted: true})
	p.at("all", action{counted: true})
	if p.hooks.Has(p.roles["compiled one"]) {
		p.at("compiled one", action{counted: true})
		p.at("compiled all", action{counted: true})
	}
}
