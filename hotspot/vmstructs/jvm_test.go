package vmstructs_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/hotspot/internal/hotspottest"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

func TestSettingsWithAndWithoutTheirFlags(t *testing.T) {
	for _, jdk := range append(jvmtest.All(t), jvmtest.Newest(t)) {
		t.Run(jdk.String(), func(t *testing.T) {
			vm := hotspottest.Open(t, jvmtest.Start(t, jdk, jvmtest.Program{Main: "Names", Flags: []string{"-Xmx64m", "-Xint"}}))
			locks, err := vm.NewLocks(nil)
			require.NoError(t, err)
			assert.True(t, vm.Objects.Format.Klasses.Enabled)
			assert.Equal(t, jdk.Version >= 27, vm.Objects.Format.MarkKlassShift != 0)
			assert.Equal(t, jdk.Version >= 27, locks.Layout.MonitorInTable)
			assert.True(t, vm.Processors().HonorsQuota)

			// A later release may drop the flag of whatever is on by default.
			for _, s := range []vmstructs.Setting{vmstructs.CompressedKlasses, vmstructs.CompactHeaders, vmstructs.ContainerSupport} {
				if vm.Uses(s) {
					delete(vm.Flags, s.Flag)
					assert.True(t, vm.Uses(s), s.Flag)
				}
			}
			require.NoError(t, vm.Objects.ReadFormat())
			assert.Subset(t, hotspottest.ThreadNames(t, vm), hotspottest.AwkwardThreads)

			delete(vm.Flags, vmstructs.CompressedOops.Flag)
			err = vm.Objects.ReadFormat()
			require.ErrorIs(t, err, vmstructs.ErrUnsupported)
			assert.ErrorContains(t, err, "UseCompressedOops")
		})
	}
}

func TestPerfText(t *testing.T) {
	vm := hotspottest.Open(t, jvmtest.Start(t, jvmtest.Default(t), jvmtest.Program{Main: "Names", Flags: []string{"-XX:+PerfDisableSharedMem"}}))
	command, err := vm.PerfText("sun.rt.javaCommand")
	require.NoError(t, err)
	assert.Equal(t, "Names", command)
	_, err = vm.PerfCounter("sun.rt.javaCommand")
	require.ErrorIs(t, err, remote.ErrCorrupt)
	_, err = vm.PerfCounter("no.such.counter")
	assert.ErrorContains(t, err, "no counter no.such.counter")
}
