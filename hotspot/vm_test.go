package hotspot_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/hotspot"
	"github.com/jvmtap/jvmtap/hotspot/internal/hotspottest"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

func TestOpen(t *testing.T) {
	jvmtest.Each(t, func(t *testing.T, jdk jvmtest.JDK) {
		jvm := jvmtest.Start(t, jdk, jvmtest.Program{Main: "Names"})
		vm := hotspottest.Open(t, jvm)
		assert.Subset(t, hotspottest.ThreadNames(t, vm), hotspottest.AwkwardThreads)

		truth, runtime := strings.Split(jvm.Await("truth vm"), "|"), vm.Runtime()
		assert.Equal(t, truth, []string{runtime.VMName, runtime.VMVersion, runtime.Version})

		layout, err := vm.Layout()
		require.NoError(t, err)
		assert.NotZero(t, layout.Thread.Slot)
		assert.Less(t, layout.Interpreter.ReturnsBegin, layout.Interpreter.ReturnsEnd)
		assert.Equal(t, jdk.Version >= 21, layout.Continuation.Entry != 0)
		framed := 0
		for _, entry := range layout.Interpreter.Entries {
			if entry.Pop != 0 {
				framed++
			}
		}
		assert.GreaterOrEqual(t, framed, 4, "plain and native methods, each also synchronized")
	})
}

func TestMissingFieldIsNamed(t *testing.T) {
	vm := hotspottest.Open(t, jvmtest.Start(t, jvmtest.Default(t), jvmtest.Program{Main: "Names"}))
	delete(vm.Tables.Fields, "nmethod::_orig_pc_offset")
	_, err := vm.Layout()
	require.ErrorIs(t, err, vmstructs.ErrUnsupported)
	assert.ErrorContains(t, err, "nmethod::_orig_pc_offset")
}

func TestLibraryThatIsNotHotSpot(t *testing.T) {
	_, err := hotspot.Open(strings.NewReader(""), hotspottest.Symbols{})
	assert.ErrorIs(t, err, vmstructs.ErrNotHotSpot)
}
