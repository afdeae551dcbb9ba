package model

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestThreadPool(t *testing.T) {
	for thread, want := range map[string]string{
		"http-nio-8080-exec-17": "http-nio-8080-exec-*", "pool-2-thread-1": "pool-2-thread-*", "node12": "node*",
		"C2 CompilerThread0": "C2 CompilerThread*", "G1 Service": "G1 Service", "GC Thread#3": "GC Thread#*",
		"Executor task launch worker for task 0.0 in stage 215.0 (TID 118)": "Executor task launch worker for task * in stage * (TID *)",
		"VirtualThread[#31]": "VirtualThread[#*]", "worker-7-io": "worker-*-io", "main": "main", "": "",
		"job-0b6f2c1e-77aa-4c1d-9e10-5d2f3a4b6c7d": "job-*", "qtp1a2b-Acceptor@5e91993f": "qtp1a2b-Acceptor@*",
	} {
		assert.Equal(t, want, ThreadPool(thread))
		assert.Equal(t, want, ThreadPool(want), "a pool is its own pool")
	}
}

func TestProfileTypes(t *testing.T) {
	types := []ProfileType{"goroutines", Heap, "block", CPU}
	slices.SortFunc(types, ProfileType.Compare)
	assert.Equal(t, []ProfileType{CPU, Heap, "block", "goroutines"}, types)
	for name, want := range map[ProfileType]bool{Heap: true, "inuse_objects": true, NativeMemory: true, Alloc: false, "alloc_space": false, "": false} {
		assert.Equal(t, want, name.IsSnapshot(), name)
	}
}

func TestPauses(t *testing.T) {
	span := func(name string, trace, id, parent byte, length time.Duration, attributes ...Attribute) Span {
		return Span{Name: name, Trace: TraceID{trace}, ID: SpanID{id}, Parent: SpanID{parent}, End: time.Time{}.Add(length), Attributes: attributes}
	}
	pauses := Pauses([]Span{
		span(GCSpan, 1, 4, 3, 5, Bool("jvm.gc.pause", true), Text("jvm.gc.name", "G1 Concurrent GC"), Text("jvm.gc.cause", "No GC")),
		span(SafepointSpan, 1, 1, 0, 10),
		span(SafepointSyncSpan, 1, 2, 1, 3),
		span(VMOperationSpan, 1, 3, 1, 7, Text("jvm.vm_operation.name", "G1PauseRemark")),
		span(VMOperationSpan, 2, 1, 0, 9, Bool("jvm.vm_operation.at_safepoint", false)),
		span(GCSpan, 3, 1, 0, 900, Bool("jvm.gc.pause", false)),
		span(GCSpan, 4, 1, 0, 20, Bool("jvm.gc.pause", true), Text("jvm.gc.cause", "System.gc()")),
	})
	require.Len(t, pauses, 2)
	assert.Equal(t, []time.Duration{10, 3, 20, 0}, []time.Duration{pauses[0].Duration(), pauses[0].TimeToSafepoint(), pauses[1].Duration(), pauses[1].TimeToSafepoint()})
	assert.Equal(t, []string{"G1 Remark pause", "G1 Concurrent GC", "System.gc()"}, []string{pauses[0].Cause(), pauses[0].Collector(), pauses[1].Cause()})
}
