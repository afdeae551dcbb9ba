package collector

import (
	"net"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

func TestMain(m *testing.M) { Isolate(m) }

func TestIsolate(t *testing.T) {
	jvmtest.RequireRoot(t)
	self, err := os.Readlink("/proc/self")
	require.NoError(t, err)
	require.Equal(t, "1", self)
	interfaces, err := net.Interfaces()
	require.NoError(t, err)
	for _, i := range interfaces {
		require.Equal(t, i.Name == "lo", i.Flags&net.FlagUp != 0, i.Name)
	}
}
