package receiver

import (
	"encoding/json"
	"testing"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/hotspot"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal/metrics"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

type symbolMap map[string]uintptr

func (s symbolMap) Lookup(name string) (remote.Address, bool) {
	address, ok := s[name]
	return remote.Address(address), ok
}

func TestMetricsOfAnotherUsersJVMOnAReadOnlyRoot(t *testing.T) {
	jvmtest.RequireRoot(t)
	// The bind flag keeps the change to the new mount namespace. Every user can read the system's JDK.
	const confine = `mount -o remount,bind,ro / && cd / && exec setpriv --reuid=65534 --regid=65534 --clear-groups "$@"`
	jvm := jvmtest.Start(t, jvmtest.System(t), jvmtest.Program{
		Main: "Beans", Args: []string{"0"}, Flags: []string{"-Xmx64m", "-XX:+PerfDisableSharedMem"},
		Wrapper: []string{"unshare", "--mount", "sh", "-c", confine, "sh"},
	})
	jvm.Send("beans")
	var truth struct {
		Pools               []model.MemoryPool
		Loaded, ThreadCount int64
	}
	require.NoError(t, json.Unmarshal([]byte(jvm.Await("beans ")), &truth))

	vm, err := hotspot.Open(jvm.Memory(), symbolMap(jvm.LibJVMSymbols()))
	require.NoError(t, err)
	proc, err := procfs.NewProc(jvm.PID)
	require.NoError(t, err)
	reader := metrics.New(vm, proc, metrics.Options{})
	metrics := reader.Read()
	require.Empty(t, reader.Missing())
	assert.Len(t, metrics.Pools, len(truth.Pools))
	assert.InEpsilon(t, truth.Loaded, metrics.Classes.Loaded, 0.05)
	var threads int64
	for _, count := range metrics.Threads {
		threads += count.Count
	}
	assert.Equal(t, truth.ThreadCount, threads)
}
