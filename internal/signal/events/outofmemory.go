package events

import (
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
	"github.com/jvmtap/jvmtap/internal/jvm/hooks"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

func outOfMemory(p *plan) {
	p.settings.Stack = true
	p.at("report", p.instant(func(record *unwinder.Record) {
		const class = "java.lang.OutOfMemoryError"
		message := p.literal(record.Event.Arguments[0])
		p.log(record, model.Log{
			Name: model.OutOfMemoryLog, Severity: model.Error, Message: class + ": " + message,
			Attributes: known([]model.Attribute{model.Text("exception.type", class)}, "exception.message", message),
		})
	}, unwinder.Parameter(0)))
}

// nameStacksBeforeDeath serves a JVM that ends at its first OutOfMemoryError, and is gone before that stack's names can be
// read. The failing thread waits for a collection in the same stack first, so this names the stack of each such wait.
// It is a probe of its own, so that the budget never sheds the error's with it.
func (s *source) nameStacksBeforeDeath() {
	vm := s.jvm.VM
	if !s.options.Logs || !s.watches(model.OutOfMemory) || !vm.Enabled("ExitOnOutOfMemoryError") && !vm.Enabled("CrashOnOutOfMemoryError") {
		return
	}
	p := &plan{source: s, event: "out_of_memory_stack", raw: true, wanted: true, roles: roles{"request": hooks.OperationRequest}}
	switch vm.Collector() {
	case vmstructs.ZGC:
		p.roles = roles{"stall": hooks.ZStall, "stall without generations": hooks.SingleGenZStall}
	case vmstructs.Shenandoah:
		p.roles = roles{"stall": hooks.ShenandoahStall}
	}
	for role, hook := range p.roles {
		if s.hooks.Has(hook) {
			p.at(role, always(unwinder.Instant, func(record *unwinder.Record) { s.jvm.Names.Stack(record.Frames) }).withStack(true))
		}
	}
	_ = s.attach(p) // Without it, a frame that no sample has had is marked as stale.
}
