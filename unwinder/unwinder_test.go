package unwinder

import (
	"errors"
	"testing"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/hotspot/tracer"
	"github.com/jvmtap/jvmtap/hotspot/x86"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

func TestEveryProgramLoads(t *testing.T) {
	jvmtest.RequireRoot(t)
	u, err := Load(Options{MaxDepth: 8192, CPUFrequency: 19, WallFrequency: 5, Probes: true, Faults: true, Times: true, Spans: true, Waits: true, Watchpoints: true, Dumps: true})
	if rejected := (*ebpf.VerifierError)(nil); errors.As(err, &rejected) {
		t.Fatalf("%-60v", rejected)
	}
	require.NoError(t, err)
	for _, program := range []*ebpf.Program{u.bpf.OnTimer, u.bpf.OnProbe, u.bpf.OnDump, u.bpf.OnResume, u.bpf.OnOpenWait} {
		info, err := program.Info()
		require.NoError(t, err)
		name := info.Name
		verified, _ := info.VerifiedInstructions()
		t.Log(name, verified)
		assert.Less(t, verified, uint32(500_000), "%s is too near the verifier's limit to load on other kernels", name)
	}
	require.NoError(t, u.Close())
}

func TestGoAndCAgreeOnLayouts(t *testing.T) {
	var frame bpfFrame
	assert.Equal(t, unsafe.Sizeof(frame), unsafe.Sizeof(Frame{}))
	assert.Equal(t,
		[]uintptr{unsafe.Offsetof(frame.Cookie), unsafe.Offsetof(frame.Bci), unsafe.Offsetof(frame.Kind), unsafe.Offsetof(frame.Interrupted)},
		[]uintptr{unsafe.Offsetof(Frame{}.Cookie), unsafe.Offsetof(Frame{}.BCI), unsafe.Offsetof(Frame{}.Kind), unsafe.Offsetof(Frame{}.Interrupted)})
	assert.Len(t, bpfJvm{}.Entries, x86.MaxMethodEntries)
	assert.Len(t, bpfJvm{}.Layout.Thread.Vtables, javathread.MaxVTables)
	assert.Len(t, bpfTracerProgram{}.Steps, tracer.MaxSteps)
	for inGo, inC := range map[tracer.Op]bpfTracerOp{
		tracer.Fail: bpfTracerOpOP_FAIL, tracer.Try: bpfTracerOpOP_TRY, tracer.Keep: bpfTracerOpOP_KEEP,
		tracer.Back: bpfTracerOpOP_BACK, tracer.Call: bpfTracerOpOP_CALL, tracer.Return: bpfTracerOpOP_RETURN,
		tracer.IfEqual: bpfTracerOpOP_IF_EQUAL, tracer.IfKey: bpfTracerOpOP_IF_KEY, tracer.Advance: bpfTracerOpOP_ADVANCE,
		tracer.Unknown: bpfTracerOpOP_UNKNOWN, tracer.Field: bpfTracerOpOP_FIELD, tracer.Root: bpfTracerOpOP_ROOT,
		tracer.Element: bpfTracerOpOP_ELEMENT, tracer.Bucket: bpfTracerOpOP_BUCKET, tracer.Indexed: bpfTracerOpOP_INDEXED,
		tracer.Open: bpfTracerOpOP_OPEN, tracer.Class: bpfTracerOpOP_CLASS, tracer.Number: bpfTracerOpOP_NUMBER,
		tracer.Key: bpfTracerOpOP_KEY, tracer.ObjectKey: bpfTracerOpOP_OBJECT_KEY, tracer.SameHash: bpfTracerOpOP_SAME_HASH,
		tracer.AtLeast: bpfTracerOpOP_AT_LEAST, tracer.HasBits: bpfTracerOpOP_HAS_BITS, tracer.TraceHex: bpfTracerOpOP_TRACE_HEX,
		tracer.SpanHex: bpfTracerOpOP_SPAN_HEX, tracer.TraceHigh: bpfTracerOpOP_TRACE_HIGH, tracer.TraceLow: bpfTracerOpOP_TRACE_LOW,
		tracer.Span: bpfTracerOpOP_SPAN, tracer.Sampled: bpfTracerOpOP_SAMPLED, tracer.Found: bpfTracerOpOP_FOUND,
		tracer.Naming: bpfTracerOpOP_NAMING, tracer.Request: bpfTracerOpOP_REQUEST, tracer.Method: bpfTracerOpOP_METHOD,
		tracer.Route: bpfTracerOpOP_ROUTE,
	} {
		assert.EqualValues(t, inC, inGo)
	}
}
