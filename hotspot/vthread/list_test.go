package vthread_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/hotspot"
	"github.com/jvmtap/jvmtap/hotspot/internal/hotspottest"
	"github.com/jvmtap/jvmtap/hotspot/vthread"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

type state struct {
	Phase vthread.Phase
	Timed bool
}

// census counts virtual threads by their name without its number, and by their state.
func census(vm *hotspot.VM, list vthread.List) map[string]map[state]int {
	counts := map[string]map[state]int{}
	for _, thread := range list.Threads {
		name, _, _ := strings.Cut(vm.JavaThreads.VirtualName(thread.Object, thread.ID), "-")
		if counts[name] == nil {
			counts[name] = map[state]int{}
		}
		counts[name][state{thread.Phase, thread.Timed}]++
	}
	return counts
}

func TestVirtualThreadsOfEveryContainer(t *testing.T) {
	parked, sleeping := state{Phase: vthread.Parked}, state{vthread.Parked, true}
	for _, run := range []struct {
		version int
		flags   string
	}{
		{21, "-XX:+UseG1GC"}, {21, "-XX:+UseZGC"}, {25, "-XX:+UseZGC"}, {25, "-XX:+UseShenandoahGC -XX:+UseCompactObjectHeaders"},
	} {
		t.Run(run.flags, func(t *testing.T) {
			vm := hotspottest.Open(t, jvmtest.Start(t, jvmtest.Version(t, run.version), jvmtest.Hangs("crowd 3000", strings.Fields(run.flags)...)))
			var list vthread.List
			jvmtest.Until(t, "a list between two GCs", func() bool {
				var err error
				list, err = vm.NewVirtualThreads().List()
				require.NoError(t, err)
				return list.Gap == nil
			})
			assert.Equal(t, map[string]map[state]int{
				"request": {parked: 3000}, "parent": {parked: 1}, "pooled": {sleeping: 1}, "loose": {sleeping: 1}, "subtask": {sleeping: 1},
			}, census(vm, list))
		})
	}
}

func TestUntrackedVirtualThreadsAreAGap(t *testing.T) {
	vm := hotspottest.Open(t, jvmtest.Start(t, jvmtest.Version(t, 21), jvmtest.Hangs("crowd 10", "-Djdk.trackAllThreads=false")))
	list, err := vm.NewVirtualThreads().List()
	require.NoError(t, err)
	require.ErrorIs(t, list.Gap, vthread.ErrUntracked)
	assert.Len(t, census(vm, list)["request"], 1)
}

func TestAJVMWithoutVirtualThreadsListsNone(t *testing.T) {
	for _, version := range []int{8, 21} {
		list, err := hotspottest.Open(t, jvmtest.Start(t, jvmtest.Version(t, version), jvmtest.Program{Main: "Names"})).NewVirtualThreads().List()
		require.NoError(t, err)
		assert.Zero(t, list)
	}
}
