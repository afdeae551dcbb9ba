package bench

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/browser"
	"github.com/jvmtap/jvmtap/testbed/collector"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

var dayFolder = flag.String("day", "", "keep the day's files in this folder, and use them if they are there")

// BenchmarkDay opens ranges of a busy service's day in Chromium, each from a new viewer, until the findings, the timeline and the
// flame graph are drawn.
func BenchmarkDay(b *testing.B) {
	folder := cmp.Or(*dayFolder, b.TempDir())
	if _, err := os.Stat(filepath.Join(folder, "shop")); err != nil {
		writeDayProfiles(b, folder)
	}
	if journals, _ := filepath.Glob(filepath.Join(folder, "shop/.timeline/events-*")); journals == nil { // The pattern is valid.
		writeDayMetrics(b, folder)
	}
	jvmtap, page, random := filepath.Join(jvmtest.Root(b), "bin/jvmtap"), browser.Start(b), rand.New(rand.NewPCG(3, 4))
	open := func(profile model.ProfileType, from time.Time, length time.Duration) {
		viewer := collector.Run(b, nil, jvmtap, "view", "--no-token", folder)
		defer viewer.Kill()
		const layout = "2006-01-02T15:04:05.000"
		state := url.Values{"service": {"shop"}, "type": {string(profile)}, "from": {from.Format(layout)}, "to": {from.Add(length).Format(layout)}}
		home, began := viewer.Await("http://"), time.Now()
		page.Open(home + "#" + state.Encode())
		browser.Eval[bool](page, "new Promise(drawn => requestAnimationFrame(() => setTimeout(drawn, 0, true)))")
		took := time.Since(began)
		require.Greater(b, len(page.Texts("#flame button")), 50, page.Text("main"))
		require.Contains(b, page.Text("#checks"), "found nothing", page.Text("#findings"))
		require.Contains(b, page.Text("#spent-key"), "CPU")
		process, err := procfs.NewProc(viewer.PID)
		require.NoError(b, err)
		status, err := process.NewStatus()
		require.NoError(b, err)
		fmt.Printf("%-7s %9v from %s: %.2f s, %d MiB at the peak; %s\n",
			profile, length, from.Format(time.TimeOnly), took.Seconds(), status.VmHWM>>20, page.Text("#summary b"))
	}
	// Chromium goes on starting for a second or two, and a user's browser has done that.
	page.Open("about:blank")
	time.Sleep(5 * time.Second)
	for _, profile := range []model.ProfileType{model.CPU, model.OffCPU} {
		open(profile, dayStart, 24*time.Hour)
		// Of all ranges, this one takes the most files.
		open(profile, dayStart.Truncate(6*time.Hour).Add(6*time.Hour+5*time.Second), 18*time.Hour-10*time.Second)
		for _, length := range []time.Duration{23 * time.Hour, 6 * time.Hour, time.Hour, 25 * time.Minute, 5 * time.Minute, 2 * time.Minute, time.Minute, 400 * time.Millisecond} {
			open(profile, dayStart.Add(time.Duration(random.Int64N(int64(24*time.Hour-length)))), length)
		}
	}
}
