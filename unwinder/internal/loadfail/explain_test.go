package loadfail

import (
	"testing"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

func TestFailureToLoadNamesCauseAndRemedy(t *testing.T) {
	assert.ErrorContains(t, host{privileged: true, hasBTF: true}.explain(unix.EPERM), "run as root")
	assert.ErrorContains(t, host{lockedDown: true}.explain(ebpf.ErrNotSupported), "run as root")
	assert.ErrorContains(t, host{privileged: true, lockedDown: true}.explain(unix.EPERM), "lockdown")
	assert.ErrorContains(t, host{privileged: true}.explain(ebpf.ErrNotSupported), "CONFIG_DEBUG_INFO_BTF")
	jammy := host{release: "5.15.0-91-generic", privileged: true, hasBTF: true, lackedHelpers: []string{"bpf_loop"}}
	assert.ErrorContains(t, jammy.explain(unix.EINVAL), "Linux 5.15.0-91-generic, lacks bpf_loop: upgrade")
	backported := host{release: "5.14.0-503.el9", privileged: true, hasBTF: true}.explain(unix.EINVAL)
	assert.ErrorIs(t, backported, unix.EINVAL)
	assert.NotContains(t, backported.Error(), "upgrade")
}

func TestHelpersAreFoundByName(t *testing.T) {
	builder, err := btf.NewBuilder([]btf.Type{&btf.Func{Name: "bpf_loop", Type: &btf.FuncProto{Return: &btf.Void{}}}}, nil)
	require.NoError(t, err)
	types, err := builder.Spec()
	require.NoError(t, err)
	assert.Equal(t, []string{"bpf_copy_from_user_task"}, lackedHelpers(types))
	jvmtest.RequireRoot(t)
	here := inspectHost()
	assert.True(t, here.hasBTF)
	assert.Empty(t, here.lackedHelpers)
}
