package incidents

import (
	"net"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/collector"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// startPostgres runs Debian's PostgreSQL as nobody, on an empty cluster, until the test ends. It returns the address.
func startPostgres(t *testing.T) string {
	t.Helper()
	const nobody = 65534
	servers, err := filepath.Glob("/usr/lib/postgresql/*/bin/postgres")
	require.NoError(t, err)
	if len(servers) == 0 {
		jvmtest.Missing(t, "PostgreSQL")
	}
	// Only root can enter t.TempDir's parent.
	data, err := os.MkdirTemp("", "jvmtap-postgres")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(data)) })
	require.NoError(t, os.Chown(data, nobody, nobody))
	run := func(program string, args ...string) *collector.Collector {
		return collector.Run(t, nil, slices.Concat([]string{
			"unshare", "--ipc", "--wd=" + data, "--setuid=65534", "--setgid=65534", filepath.Join(filepath.Dir(servers[0]), program), "-D", data,
		}, args)...)
	}
	require.Zero(t, run("initdb", "--no-sync", "--no-locale", "--encoding=UTF8", "--auth=trust", "--username=billing").Wait())

	address := collector.FreeAddress(t)
	host, port, err := net.SplitHostPort(address)
	require.NoError(t, err)
	server := run("postgres", "-h", host, "-p", port, "--unix_socket_directories=", "--fsync=off", "--dynamic_shared_memory_type=mmap")
	t.Cleanup(func() {
		// Its children have sessions of their own, so only the server can end them.
		assert.NoError(t, syscall.Kill(server.PID, syscall.SIGQUIT))
		server.Wait()
	})
	server.Await("ready to accept connections")
	return address
}
