package oops_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/hotspot/internal/hotspottest"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

func TestThreadNamesInEveryObjectFormat(t *testing.T) {
	for _, flags := range []string{"-XX:-UseCompressedOops", "-XX:+UseCompactObjectHeaders", "-XX:+UseZGC", "-XX:-CompactStrings"} {
		t.Run(flags, func(t *testing.T) {
			jvm := jvmtest.Start(t, jvmtest.Version(t, 25), jvmtest.Program{Main: "Names", Flags: []string{flags}})
			assert.Subset(t, hotspottest.ThreadNames(t, hotspottest.Open(t, jvm)), hotspottest.AwkwardThreads)
		})
	}
}

// After a GC, a stale reference can lead to any object.
func TestAnArrayOfBytesIsNoName(t *testing.T) {
	vm := hotspottest.Open(t, jvmtest.Start(t, jvmtest.Version(t, 11), jvmtest.Program{Main: "Names", Flags: []string{"-XX:+UnlockExperimentalVMOptions", "-XX:+UseEpsilonGC"}}))
	threads, err := vm.JavaThreads.List()
	require.NoError(t, err)
	r := vm.NewReader()
	name := vm.Objects.Reference(r, vm.JavaThreads.Object(r, threads[0]), vm.JavaThreads.Fields.JavaName)
	require.NotEmpty(t, vm.Objects.StringText(r, name))
	require.NoError(t, r.Err)
	vm.Objects.StringText(r, vm.Objects.Reference(r, name, vm.Objects.Format.StringValue))
	assert.ErrorIs(t, r.Err, remote.ErrCorrupt)
}
