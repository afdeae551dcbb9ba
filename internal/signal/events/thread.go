package events

import (
	"cmp"

	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/internal/jvm/hooks"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

// threadLog logs thread starts and stops, and counts only starts. BPF copies the name, since the thread may be gone at
// once. The first argument is the thread's Java id.
func (p *plan) threadLog(role string, name func(*unwinder.Event) string, arguments ...unwinder.Path) action {
	return p.instant(func(record *unwinder.Record) {
		thread := model.Thread{ID: model.ThreadID(record.Key.TID), JavaID: int64(record.Event.Arguments[0]), Name: name(record.Event)}
		message := cmp.Or(thread.Name, "A thread") + map[string]string{"start": " started", "stop": " stopped"}[role]
		p.addLog(record, model.Log{Name: "jvm.thread." + role, Message: message, Attributes: thread.Attributes("")})
	}, arguments...).withStack(false).withCount(role == "start")
}

// threadObject leads from a JavaThread to its java.lang.Thread.
func (p *plan) threadObject(thread unwinder.Path) unwinder.Path {
	if p.layout.ThreadObjectIsHandle {
		return thread.Pointer(p.layout.ThreadObject).Root(0)
	}
	return thread.Root(p.layout.ThreadObject)
}

func threadsBySymbols(p *plan) {
	l := &p.layout
	object := p.threadObject(unwinder.Parameter(0))
	name := object.Reference(l.ThreadName)
	array := name.Reference(l.StringValue)
	length := array.Load(l.ArrayLength, 4)
	wide, size := name.Load(l.StringCoder, 1), length
	if l.StringCoder == 0 {
		// The length of a char[] is not its size, so this copies all that fits.
		wide, size = unwinder.Constant(1), unwinder.Constant(unwinder.Value(unwinder.MaxText))
	}
	decode := func(event *unwinder.Event) string {
		// A concurrent collector may have moved the string.
		if l.ArrayData == 0 || oops.Klass(event.Arguments[3]) != l.StringClass {
			return ""
		}
		size := int(uint32(event.Arguments[1]))
		if l.StringCoder == 0 {
			size *= 2
		}
		return unwinder.JavaString(event.Text[:min(size, len(event.Text))], event.Arguments[2] != 0)
	}
	for _, role := range []string{"start", "stop"} {
		p.at(role, p.threadLog(role, decode, object.Load(p.jvm.Layout.Thread.JavaID, 8), length, wide, name.Klass()).withText(array.Field(l.ArrayData), size))
	}
}

func threadsByUSDT(p *plan) {
	decode := func(event *unwinder.Event) string { return remote.Text(event.Text) }
	for _, role := range []string{"start", "stop"} {
		p.atProbe(role, 3, func(a paths) action { return p.threadLog(role, decode, a[2]).withText(a[0], a[1]) })
	}
}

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
