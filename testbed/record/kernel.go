package record

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/unwinder"
)

// Kernel has an unwinder watch JVMs with no engine, for tests that call Collect and Drain themselves.
func Kernel(t testing.TB, options unwinder.Options, jvms ...*jvmtest.JVM) (_ *unwinder.Unwinder, all []*observed.JVM) {
	t.Helper()
	jvmtest.RequireRoot(t)
	options.MaxDepth = 2048
	u, err := unwinder.Load(options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, u.Close()) })
	host := observed.NewHost(observed.HostOptions{Unwinder: u, MaxDepth: options.MaxDepth})
	for _, jvm := range jvms {
		process, err := discovery.Open(model.PID(jvm.PID))
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, process.Close()) })
		watched, err := observed.Open(t.Context(), host, process)
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, watched.Close()) })
		require.NoError(t, watched.Watch())
		require.NoError(t, watched.Refresh(true))
		all = append(all, watched)
	}
	return u, all
}
