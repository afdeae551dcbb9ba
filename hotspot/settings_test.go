package hotspot

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

func TestSettingsWithAndWithoutTheirFlags(t *testing.T) {
	for _, jdk := range append(jvmtest.All(t), jvmtest.Newest(t)) {
		t.Run(jdk.String(), func(t *testing.T) {
			vm := openChild(t, jvmtest.Start(t, jdk, jvmtest.Program{Main: "Names", Flags: []string{"-Xmx64m", "-Xint"}}))
			locks, err := vm.LockLayout()
			require.NoError(t, err)
			assert.True(t, vm.objects.Klasses.Enabled)
			assert.Equal(t, jdk.Version >= 27, vm.objects.MarkKlassShift != 0)
			assert.Equal(t, jdk.Version >= 27, locks.MonitorInTable)
			assert.True(t, vm.Processors().HonorsQuota)

			// A later release may drop the flag of whatever is on by default.
			for _, s := range []setting{compressedKlasses, compactHeaders, containerSupport} {
				if vm.uses(s) {
					delete(vm.flags, s.flag)
					assert.True(t, vm.uses(s), s.flag)
				}
			}
			require.NoError(t, vm.readObjectLayout())
			assert.Subset(t, threadNames(t, vm), awkwardThreads)

			delete(vm.flags, compressedOops.flag)
			err = vm.readObjectLayout()
			require.ErrorIs(t, err, ErrUnsupported)
			assert.ErrorContains(t, err, "UseCompressedOops")
		})
	}
}
