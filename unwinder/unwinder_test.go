package unwinder

import (
	"errors"
	"testing"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/hotspot"
	"github.com/jvmtap/jvmtap/internal/jvm/tracer"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

func TestEveryProgramLoads(t *testing.T) {
	jvmtest.RequireRoot(t)
	u, err := Load(Options{MaxDepth: 8192, CPUFrequency: 19, WallFrequency: 5, Probes: true, SendOnce: true, Faults: true, Times: true, Spans: true})
	if rejected := (*ebpf.VerifierError)(nil); errors.As(err, &rejected) {
		t.Fatalf("%-60v", rejected)
	}
	require.NoError(t, err)
	for _, program := range []*ebpf.Program{u.bpf.OnTimer, u.bpf.OnProbe, u.bpf.OnTask} {
		info, err := program.Info()
		require.NoError(t, err)
		name := info.Name
		verified, _ := info.VerifiedInstructions()
		t.Log(name, verified)
		assert.Less(t, verified, uint32(500_000), "%s is too near the verifier's limit to load on other kernels", name)
	}
	require.NoError(t, u.SampleResting())
	require.NoError(t, u.Close())
}

func TestGoAndCAgreeOnLayouts(t *testing.T) {
	var frame bpfFrame
	assert.Equal(t, unsafe.Sizeof(frame), unsafe.Sizeof(Frame{}))
	assert.Equal(t,
		[]uintptr{unsafe.Offsetof(frame.Cookie), unsafe.Offsetof(frame.Bci), unsafe.Offsetof(frame.Kind), unsafe.Offsetof(frame.Interrupted)},
		[]uintptr{unsafe.Offsetof(Frame{}.Cookie), unsafe.Offsetof(Frame{}.BCI), unsafe.Offsetof(Frame{}.Kind), unsafe.Offsetof(Frame{}.Interrupted)})
	assert.Len(t, bpfJvm{}.Entries, hotspot.MaxMethodEntries)
	assert.Len(t, bpfJvm{}.Layout.Thread.Vtables, hotspot.MaxThreadVTables)
	assert.Len(t, bpfJvm{}.Tracer.Keys, tracer.MaxCopies)
	assert.Len(t, bpfJvm{}.Tracer.Classes, tracer.MaxClasses)
	assert.Equal(t,
		[]bpfTracerRole{bpfTracerRoleTRACER_CONTEXT, bpfTracerRoleTRACER_SPAN, bpfTracerRoleTRACER_SPAN_CONTEXT, bpfTracerRoleTRACER_FLAGS},
		[]bpfTracerRole{bpfTracerRole(tracer.Context), bpfTracerRole(tracer.Span), bpfTracerRole(tracer.SpanContext), bpfTracerRole(tracer.Flags)})
}

func TestFailureToLoadNamesCauseAndRemedy(t *testing.T) {
	assert.ErrorContains(t, explain(unix.EPERM, "6.8.0", true), "run as root")
	assert.ErrorContains(t, explain(unix.EINVAL, "5.15.0-91-generic", true), "Linux 5.15.0-91-generic, and 6.1 or newer is needed")
	assert.ErrorContains(t, explain(ebpf.ErrNotSupported, "6.8.0", false), "run as root")
	assert.ErrorIs(t, explain(unix.EINVAL, "6.1.0", true), unix.EINVAL)
}
