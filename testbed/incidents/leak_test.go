package incidents

import (
	"flag"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

var full = flag.Bool("full", false, "also run the leak, which takes two minutes")

// allocated is the JVM's own count of bytes, at a time in nanoseconds since the epoch.
type allocated struct{ Time, Bytes int64 }

func TestAllocHasNoHoleWhileASmallHeapLeaks(t *testing.T) {
	if !*full {
		t.Skip("`make accuracy` runs it")
	}
	const perSecond, intervals = 20, 6
	s := startService(t, jvmtest.Version(t, 21), "-Xmx192m")
	c := startCollector(t)
	var counts []allocated
	ticker := time.NewTicker(time.Second / perSecond)
	defer ticker.Stop()
	// The first profile is left out, since it begins before the first count, and the last ends after the last count.
	for len(counts)%perSecond != 0 || len(storedProfiles(t, c, model.Alloc)) < intervals+2 {
		<-ticker.C
		count, _, err := get[allocated](s.url+"/history", true)
		require.NoError(t, err)
		counts = append(counts, count)
		require.Less(t, len(counts), 2*perSecond*10*intervals, "requests before the profiles were stored")
	}
	c.Stop()
	bytesAt := func(nanos int64) int64 {
		i := slices.IndexFunc(counts, func(count allocated) bool { return count.Time >= nanos })
		require.Positive(t, i)
		return counts[i].Bytes
	}

	profiles := storedProfiles(t, c, model.Alloc)[1 : 1+intervals]
	var stored, counted int64
	end := profiles[0].TimeNanos
	for _, p := range profiles {
		assert.InDelta(t, end, p.TimeNanos, float64(time.Millisecond), "a profile starts where the last one ended")
		end = p.TimeNanos + p.DurationNanos
		var sum int64
		for _, sample := range p.Sample {
			sum += sample.Value[0]
		}
		truth := bytesAt(end) - bytesAt(p.TimeNanos)
		t.Logf("%d of %d MB in %d samples, with the probe on for %.0f%% of the time", sum>>20, truth>>20, len(p.Sample), 100*pprof.SampledShare(p))
		assert.InEpsilon(t, truth, sum, 0.5, "one interval")
		stored, counted = stored+sum, counted+truth
	}
	rate := float64(len(counts)-1) / time.Duration(counts[len(counts)-1].Time-counts[0].Time).Seconds()
	t.Logf("alloc has %.1f%% of the JVM's %d MB, at %.1f requests a second", 100*float64(stored)/float64(counted), counted>>20, rate)
	assert.InEpsilon(t, counted, stored, 0.15)
}
