package storms

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/cilium/ebpf"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/collector"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// These are the figures of "Cost" in docs/events.md.
const (
	budget      = 0.01
	savedBudget = 50 * time.Millisecond
	hitCost     = 2 * time.Microsecond
)

func TestAStormKeepsItsTotalWithinTheBudget(t *testing.T) {
	if !*full {
		t.Skip("`make accuracy` runs it, and testbed/profiles has short ones")
	}
	for name, storm := range map[string]struct {
		mode, truth    string
		profile        model.ProfileType
		jvm, collector []string
	}{
		"refills": {mode: "odd", truth: "odd", profile: model.Alloc, jvm: []string{"-Xmx32m", "-Xmn8m"}},
		"pauses":  {mode: "lines", truth: "lines", profile: model.Alloc, jvm: []string{"-Xms32m", "-Xmx32m", "-Xmn2m", "-XX:TLABSize=8k", "-XX:-ResizeTLAB"}},
		"exceptions": {
			mode: "throw", truth: "thrown", profile: model.Exceptions,
			collector: []string{"--config=yaml:{receivers: {hotspot: {profiles: {exceptions: {enabled: true}}}}}"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			jvm := start(t, jvmtest.Default(t), name, storm.jvm...)
			stats, err := ebpf.EnableStats(unix.BPF_STATS_RUN_TIME)
			require.NoError(t, err)
			defer stats.Close()
			c := observe(t, 1, storm.collector...)
			before := jvm.CPUTime()
			jvm.Send(storm.mode)
			time.Sleep(time.Minute)
			jvm.Send("")
			truth := jvm.Truth(storm.truth)
			cost, used := time.Duration(probeHits(t, c))*hitCost, jvm.CPUTime()-before
			c.Stop()
			total := sum("", stored(t, c, name, storm.profile)...)
			t.Logf("the profiles have %.1f%% of the truth, and the probes cost %.2f%%", 100*total/float64(truth), 100*cost.Seconds()/used.Seconds())
			assert.InEpsilon(t, truth, total, 0.15)
			assert.Positive(t, cost)
			assert.LessOrEqual(t, (cost - savedBudget).Seconds(), budget*used.Seconds())
		})
	}
}

// probeHits returns the kernel's count of the runs of a collector's uprobe program.
func probeHits(t *testing.T, c *collector.Collector) (hits uint64) {
	t.Helper()
	paths, err := filepath.Glob(fmt.Sprintf("/proc/%d/fdinfo/*", c.PID))
	require.NoError(t, err)
	for _, path := range paths {
		text, _ := os.ReadFile(path) // It may have been closed since.
		match := regexp.MustCompile(`(?s)^.*prog_type:.*prog_id:\s+(\d+)`).FindSubmatch(text)
		if match == nil {
			continue
		}
		id, err := strconv.ParseUint(string(match[1]), 10, 32)
		require.NoError(t, err)
		program, err := ebpf.NewProgramFromID(ebpf.ProgramID(id))
		require.NoError(t, err)
		info, err := program.Info()
		require.NoError(t, err)
		if info.Name == "on_probe" {
			stats, err := program.Stats()
			require.NoError(t, err)
			hits = stats.RunCount
		}
		require.NoError(t, program.Close())
	}
	return hits
}
