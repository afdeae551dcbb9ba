package events

import (
	"bytes"
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/hotspot"
	"github.com/jvmtap/jvmtap/hotspot/codecache"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
	"github.com/jvmtap/jvmtap/internal/jvm/naming"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
	"github.com/jvmtap/jvmtap/unwinder"
)

// textAt is where a fake JVM's memory starts.
const textAt = remote.PageSize

// fakePlan returns a plan for a JVM that has nothing but some bytes at textAt, and no libjvm.
func fakePlan(memory string) *plan {
	image := make([]byte, 3*remote.PageSize)
	copy(image[textAt:], memory)
	base := &vmstructs.VM{Memory: bytes.NewReader(image), Tables: &vmstructs.Tables{}}
	vm := &hotspot.VM{VM: base, Code: codecache.New(base, nil, base.Tables.Require())}
	names, _ := naming.New(vm, 1) // It has no code cache, and needs none for threads whose names came with the record.
	s := &source{jvm: &observed.JVM{VM: vm, Names: names}, options: &signal.Options{}}
	s.out.Drop, s.traces.out = func(string, int) {}, &s.out
	return &plan{source: s, wanted: true}
}

// recordOn returns the record of an event on a named thread. Its begin and its end have the same arguments.
func recordOn(thread string, begin, end time.Duration, arguments ...unwinder.Value) *unwinder.Record {
	event := &unwinder.Event{Begin: epoch.Add(begin), End: epoch.Add(end)}
	copy(event.Arguments[:], arguments)
	event.BeginArguments = event.Arguments
	return &unwinder.Record{Key: unwinder.Key{TID: 7, Identity: 1}, JavaID: 30, ThreadName: thread, Event: event}
}

func hasKey(attributes []model.Attribute, key string) bool {
	return slices.ContainsFunc(attributes, func(a model.Attribute) bool { return a.Key == key })
}
