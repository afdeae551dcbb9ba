package bench

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/google/pprof/profile"
	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/testbed/browser"
	"github.com/jvmtap/jvmtap/testbed/collector"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

var dayFolder = flag.String("day", "", "keep the day's files in this folder, and use them if they are there")

const (
	dayInterval = 10 * time.Second
	dayPeriod   = time.Second / 19
	dayMethods  = 5000
)

var dayStart = time.Date(2026, 1, 31, 3, 17, 4, 0, time.UTC)

// busyProfile has one interval of so many busy cores. Its 100 frames are a server's 50, and then a random walk in which each
// method has a few callees. So hardly two samples of a day are alike.
func busyProfile(random *rand.Rand, profileType string, start time.Time, cores int) pprof.Profile {
	mapping := &profile.Mapping{ID: 1, File: string(pprof.C2), HasFunctions: true}
	p := &profile.Profile{
		TimeNanos: start.UnixNano(), DurationNanos: int64(dayInterval), Mapping: []*profile.Mapping{mapping},
		SampleType: []*profile.ValueType{{Type: profileType, Unit: "nanoseconds"}}, PeriodType: &profile.ValueType{},
	}
	locations, times := map[int]*profile.Location{}, map[*profile.Sample][]time.Time{}
	for tick := range cores * int(dayInterval/dayPeriod) {
		sample := &profile.Sample{Value: []int64{int64(dayPeriod)}, Label: map[string][]string{"thread.name": {fmt.Sprint("http-exec-", random.IntN(200))}}}
		for depth, method := 0, 0; depth < 100; depth++ {
			const width = dayMethods / 50
			if callee := int(random.ExpFloat64() / 1.5); depth < 50 {
				method = depth
			} else {
				method = 50 + (depth-50)*width + (method+callee*callee*depth)%width
			}
			if locations[method] == nil {
				name := fmt.Sprintf("com.example.shop.module%d.Service%d.handle%d", method%37, method/7, method)
				function := &profile.Function{ID: uint64(len(locations) + 1), Name: name, SystemName: name + "(Ljava/lang/String;)V", Filename: fmt.Sprintf("Service%d.java", method/7)}
				locations[method] = &profile.Location{ID: function.ID, Mapping: mapping, Line: []profile.Line{{Function: function, Line: int64(method % 500)}}}
				p.Function, p.Location = append(p.Function, function), append(p.Location, locations[method])
			}
			sample.Location = append(sample.Location, locations[method])
		}
		slices.Reverse(sample.Location)
		p.Sample = append(p.Sample, sample)
		if profileType == "cpu" {
			times[sample] = []time.Time{start.Add(time.Duration(tick/cores) * dayPeriod)}
		}
	}
	return pprof.Profile{Service: "shop", Type: model.ProfileType(profileType), JVMID: model.JVMID{PID: 7}, Pprof: p, Times: times}
}

// writeDay also has five pauses a second, which is the most that are kept singly.
func writeDay(b *testing.B, folder string) {
	dir, err := store.Create(folder)
	require.NoError(b, err)
	random := rand.New(rand.NewPCG(1, 2))
	var writing time.Duration
	for at := dayStart; at.Before(dayStart.Add(24 * time.Hour)); at = at.Add(dayInterval) {
		p := busyProfile(random, "cpu", at, 8)
		events := []store.Event{{Service: "shop", JVMID: model.JVMID{PID: 7}, Kind: store.HeapUsed, At: at, Value: random.Int64N(1 << 30)}}
		for pause := range 50 {
			events = append(events, store.Event{
				Service: "shop", JVMID: model.JVMID{PID: 7}, Kind: store.Pause, At: at.Add(time.Duration(pause) * dayInterval / 50), Value: random.Int64N(5e6),
				Text: "G1 Evacuation Pause\nCollector: G1 Young Generation\nOperation: G1CollectForAllocation\nAsked for by: http-exec-1",
			})
		}
		before := ownCPUTime(b)
		_, err := dir.Write(p)
		require.NoError(b, err)
		require.NoError(b, dir.Append(events))
		writing += ownCPUTime(b) - before
	}
	raw, before := dir.Written(), ownCPUTime(b)
	require.NoError(b, dir.RollUp(b.Context(), time.Unix(0, 0), dayStart.Add(24*time.Hour), func(time.Duration) {}))
	b.Logf("Of a core: %.2f%% to write %d MiB, and %.2f%% to roll up into %d MiB more",
		100*writing.Hours()/24, raw>>20, 100*(ownCPUTime(b)-before).Hours()/24, (dir.Written()-raw)>>20)
}

func ownCPUTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkDay opens ranges of a busy service's day in Chromium, each from a new viewer, until the flame graph is drawn.
func BenchmarkDay(b *testing.B) {
	folder := cmp.Or(*dayFolder, b.TempDir())
	if _, err := os.Stat(filepath.Join(folder, "shop")); err != nil {
		writeDay(b, folder)
	}
	jvmtap, page, random := filepath.Join(jvmtest.Root(b), "bin/jvmtap"), browser.Start(b), rand.New(rand.NewPCG(3, 4))
	open := func(from time.Time, length time.Duration) {
		viewer := collector.Run(b, nil, jvmtap, "view", "--no-token", folder)
		defer viewer.Kill()
		const layout = "2006-01-02T15:04:05.000"
		state := url.Values{"service": {"shop"}, "from": {from.Format(layout)}, "to": {from.Add(length).Format(layout)}}
		home, began := viewer.Await("http://"), time.Now()
		page.Open(home + "#" + state.Encode())
		browser.Eval[bool](page, "new Promise(drawn => requestAnimationFrame(() => setTimeout(drawn, 0, true)))")
		took := time.Since(began)
		require.Greater(b, len(page.Texts("#flame button")), 100, page.Text("main"))
		process, err := procfs.NewProc(viewer.PID)
		require.NoError(b, err)
		status, err := process.NewStatus()
		require.NoError(b, err)
		b.Logf("%9v from %s: %.2f s, %d MiB at the peak; %s", length, from.Format(time.TimeOnly), took.Seconds(), status.VmHWM>>20, page.Text("#summary b"))
	}
	page.Open("about:blank")
	open(dayStart, 24*time.Hour)
	// Of all ranges, this one takes the most files.
	open(dayStart.Truncate(6*time.Hour).Add(6*time.Hour+5*time.Second), 18*time.Hour-10*time.Second)
	for _, length := range []time.Duration{23 * time.Hour, 6 * time.Hour, time.Hour, 25 * time.Minute, 5 * time.Minute, time.Minute, 400 * time.Millisecond} {
		for range 2 {
			open(dayStart.Add(time.Duration(random.Int64N(int64(24*time.Hour-length)))), length)
		}
	}
}
