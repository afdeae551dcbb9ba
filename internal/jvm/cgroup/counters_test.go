package cgroup

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/model"
)

func filesOf(texts map[string]string) fstest.MapFS {
	files := fstest.MapFS{}
	for path, text := range texts {
		files[path] = &fstest.MapFile{Data: []byte(text + "\n")}
	}
	return files
}

func inV1(controller, path string) procfs.Cgroup {
	return procfs.Cgroup{HierarchyID: 1, Controllers: []string{controller}, Path: path}
}

func TestThrottlings(t *testing.T) {
	const ms = time.Millisecond
	files := filesOf(map[string]string{
		"pod/cpu.max": "250000 100000", "pod/cpu.stat": "usage_usec 9000000\nuser_usec 8000000\nsystem_usec 1000000\nnr_periods 90\nnr_throttled 3\nthrottled_usec 4000",
		"pod/half/cpu.max": "25000 50000", "pod/half/cpu.stat": "nr_periods 80\nnr_throttled 70\nthrottled_usec 900000",
		"open/cpu.max": "max 100000", "mute/cpu.max": "50000 100000",
		"cpu/old/cpu.cfs_quota_us": "200000", "cpu/old/cpu.cfs_period_us": "100000", "cpu/old/cpu.stat": "nr_periods 9\nnr_throttled 5\nthrottled_time 7000000",
	})
	read := func(group procfs.Cgroup) ([]Throttling, error) {
		return flatten(throttlings.inOurMounts(files, []procfs.Cgroup{group}))
	}
	for _, c := range []struct {
		group procfs.Cgroup
		want  []Throttling
	}{
		{procfs.Cgroup{Path: "/open"}, nil},
		{procfs.Cgroup{Path: "/pod/half"}, []Throttling{{"/pod/half", 25 * ms, 50 * ms, 70, 900 * ms, 80}, {"/pod", 250 * ms, 100 * ms, 3, 4 * ms, 90}}},
		{inV1("cpu", "/old"), []Throttling{{"/old", 200 * ms, 100 * ms, 5, 7 * ms, 9}}},
	} {
		got, err := read(c.group)
		require.NoError(t, err)
		assert.Equal(t, c.want, got, c.group.Path)
	}
	_, err := read(procfs.Cgroup{Path: "/mute"})
	assert.ErrorContains(t, err, "has no nr_throttled")
	_, err = read(procfs.Cgroup{Path: "/elsewhere"})
	assert.ErrorIs(t, err, errHidden)
}

func TestAnonymousMemory(t *testing.T) {
	files := filesOf(map[string]string{
		"pod/memory.max": "1000", "pod/memory.current": "990", "pod/memory.stat": "anon 300\nfile 690\nshmem 20",
		"pod/free/memory.max": "max", "pod/free/memory.current": "5", "pod/free/memory.stat": "anon 5\nshmem 0", "open/memory.max": "max",
		"memory/old/memory.limit_in_bytes": "50", "memory/old/memory.usage_in_bytes": "49", "memory/old/memory.stat": "rss 1\ntotal_rss 30\ntotal_shmem 4",
	})
	for want, group := range map[*model.ContainerMemory]procfs.Cgroup{
		nil: {Path: "/open"}, {Limit: 1000, Usage: 320}: {Path: "/pod/free"}, {Limit: 50, Usage: 34}: inV1("memory", "/old"),
	} {
		got, err := flatten(anonymousMemory.inOurMounts(files, []procfs.Cgroup{group}))
		require.NoError(t, err)
		assert.Equal(t, want, got, group.Path)
	}
}

func TestCountersThatAreCutAnywhereAreNeverWrong(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		written, text := map[string]int64{}, ""
		for i := range random.IntN(20) {
			key := fmt.Sprint("key_", i)
			written[key] = random.Int64() >> random.IntN(63)
			text += fmt.Sprintln(key, written[key])
		}
		require.Equal(t, written, parseCounters(text))
		cut := text[:random.IntN(len(text)+1)]
		require.Len(t, parseCounters(cut), strings.Count(cut, "\n"))
		require.Subset(t, written, parseCounters(cut))
	}
}

func FuzzCounters(f *testing.F) {
	f.Add("nr_periods 9\nnr_throttled -5\n\nanon 99999999999999999999\nshmem 1")
	f.Fuzz(func(t *testing.T, text string) {
		counters, again := parseCounters(text), ""
		for key, count := range counters {
			require.GreaterOrEqual(t, count, int64(0))
			again += fmt.Sprintln(key, count)
		}
		require.Equal(t, counters, parseCounters(again))
	})
}
