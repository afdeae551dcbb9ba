package bench

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/testbed/collector"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

const releasedFolder = "_build/released"

// shippedConfig returns deploy/config.yaml of a checkout.
func shippedConfig(b *testing.B, checkout string) string {
	config, err := os.ReadFile(filepath.Join(jvmtest.Root(b), checkout, "deploy/config.yaml"))
	require.NoError(b, err)
	return string(config)
}

func onlyFor(b *testing.B, config string, jvm *jvmtest.JVM) string {
	const receiver = "  hotspot:\n"
	require.Contains(b, config, receiver)
	return strings.Replace(config, receiver, fmt.Sprintf("%s    include: [{pid: %d}]\n", receiver, jvm.PID), 1)
}

func bothShipped(b *testing.B) []entrant {
	return []entrant{released(b, shippedConfig(b, releasedFolder)), current(b, shippedConfig(b, "."))}
}

// BenchmarkShipped measures deploy/config.yaml. The release and this version take turns alone, since one collector would share
// the other's traps and warm its caches.
func BenchmarkShipped(b *testing.B) {
	const jitTime = 3 * interval
	b.Run("Tomcat", func(b *testing.B) {
		jvm := jvmtest.Tomcat(b, jvmtest.Default(b))
		time.Sleep(jitTime)
		takeTurns(b, jvm)
	})
	b.Run("Spring", func(b *testing.B) {
		jvm, address := jvmtest.Spring(b, jvmtest.Default(b), jvmtest.NewestAgent.Flags(b)...)
		fullLoad(b, address+"/orders", 2*jitTime)
		perSecond := fullLoad(b, address+"/orders", interval/2) / 10
		b.Logf("%.0f requests a second", perSecond)
		steadyLoad(b, address+"/orders", perSecond)
		takeTurns(b, jvm)
	})
}

func takeTurns(b *testing.B, jvm *jvmtest.JVM) {
	figures := map[string][]float64{}
	for range *repeats {
		var totals []float64
		for _, e := range bothShipped(b) {
			meters := startMeters(b, 1, []entrant{e})
			time.Sleep(interval + interval/2)
			used, whole := over(2*interval, meters, jvm.PID)
			require.NotZero(b, used[0].bpf, "nothing was sampled")
			for name, figure := range map[string]float64{
				"%JVM": percent(used[0].total(), whole), "BPF": percent(used[0].bpf, whole), "Go": percent(used[0].process, whole),
				"traps": percent(used[0].traps, whole), "MiB": meters[0].memory(),
			} {
				figures[e.name+"-"+name] = append(figures[e.name+"-"+name], figure)
			}
			totals = append(totals, percent(used[0].total(), whole))
			meters[0].Stop()
		}
		figures["ratio"] = append(figures["ratio"], totals[1]/totals[0])
	}
	for _, unit := range slices.Sorted(maps.Keys(figures)) {
		report(b, unit, figures[unit])
	}
}

// asTheUnitsUser starts the shipped config as a user who has only the capabilities of deploy/jvmtap.service.
func asTheUnitsUser(b *testing.B) meter {
	unit, err := os.ReadFile(filepath.Join(jvmtest.Root(b), "deploy/jvmtap.service"))
	require.NoError(b, err)
	_, line, _ := strings.Cut(string(unit), "AmbientCapabilities=")
	line, _, _ = strings.Cut(line, "\n")
	capabilities := strings.ToLower(strings.NewReplacer("CAP_", "+", " ", ",").Replace(line))
	home := b.TempDir()
	config := filepath.Join(home, "config.yaml")
	require.NoError(b, os.WriteFile(config, []byte(shippedConfig(b, ".")), 0o644))
	require.NoError(b, os.Chmod(filepath.Dir(home), 0o755))
	require.NoError(b, os.Chmod(home, 0o777))
	c := collector.Run(b, nil, "env", "-C", home, "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--inh-caps="+capabilities,
		"--ambient-caps="+capabilities, installed(b, collector.Binary(b)), "--config", config)
	c.Await("Observing a JVM")
	c.Dir = home
	return meter{c, b}
}

// BenchmarkFootprint measures the memory and the disk that the shipped config takes beside Tomcat at full load. It runs until
// two whole minutes have been rolled up, and scales those to a day.
func BenchmarkFootprint(b *testing.B) {
	jvmtest.Tomcat(b, jvmtest.Default(b))
	time.Sleep(interval)
	release, ours := startMeters(b, 1, bothShipped(b)[:1])[0], asTheUnitsUser(b)
	from := time.Now().Add(interval).Truncate(store.RollUpEvery).Add(store.RollUpEvery)
	var memory []float64
	for time.Until(from.Add(store.RollUpEvery+3*interval)) > 0 {
		time.Sleep(interval / 2)
		memory = append(memory, ours.memory())
	}
	report(b, "MiB", memory)
	b.ReportMetric(slices.Max(memory), "MiB-at-most")
	before, now := bytesOfADay(b, release.Dir, from), bytesOfADay(b, ours.Dir, from)
	b.ReportMetric(before/1e6, "released-MB/day")
	b.ReportMetric(now/1e6, "current-MB/day")
	b.ReportMetric(now/before, "ratio")
}

// bytesOfADay scales up the files of the two minutes from a time. A longer roll-up is taken to be as large as theirs.
func bytesOfADay(b *testing.B, folder string, from time.Time) (total float64) {
	const day = 24 * time.Hour
	var rollups, journals, intervals float64
	for _, window := range store.Windows() {
		rollups += float64(day.Milliseconds()) / float64(window)
	}
	first, last := time.Now(), time.Time{}
	require.NoError(b, filepath.WalkDir(filepath.Join(folder, "profiles"), func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		name, isInterval := store.ParseName(entry.Name())
		switch size := float64(info.Size()); {
		case isInterval:
			first, last = slices.MinFunc([]time.Time{first, name.Start}, time.Time.Compare), slices.MaxFunc([]time.Time{last, name.Start}, time.Time.Compare)
			if name.Start.Truncate(store.RollUpEvery).Equal(from) {
				intervals += size * float64(day/store.RollUpEvery)
			}
		case filepath.Ext(entry.Name()) != ".pprof":
			journals += size
		case strings.Contains(entry.Name(), from.UTC().Format("20060102T1504")):
			total += size * rollups
		}
		return nil
	}))
	require.Positive(b, total, "nothing was rolled up")
	require.Positive(b, intervals)
	return total + intervals + journals*float64(day)/float64(last.Sub(first)+interval)
}
