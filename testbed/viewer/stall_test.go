package viewer

import (
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/store/index"
	"github.com/jvmtap/jvmtap/testbed/browser"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// replay writes a stored profile again at another time.
func replay(t *testing.T, dir *store.Dir, f store.File, start time.Time) {
	content, err := f.Content()
	require.NoError(t, err)
	p, x, err := f.Parse(content)
	require.NoError(t, err)
	times := map[*profile.Sample][]time.Time{}
	for i, sample := range x.Ticks.Samples {
		times[p.Sample[sample]] = append(times[p.Sample[sample]], start.Add(time.Duration(x.Ticks.Offsets[i])*time.Millisecond))
	}
	p.TimeNanos = start.UnixNano()
	_, err = dir.Write(pprof.Profile{Service: f.Service, Type: f.Type, JVMID: f.JVMID, Pprof: p, Times: times})
	require.NoError(t, err)
}

// The hour is the program's real spike, between copies of its real steady work.
func TestAStallIsFoundInAnHour(t *testing.T) {
	const interval = 3 * time.Second
	c, _ := observe(t, interval.String())
	jvm := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Program{
		// A burst needs half of a core, whatever else runs.
		Main: "Cases", Args: []string{"spike", "3600"}, Flags: []string{"-Xmx64m"}, Wrapper: []string{"nice", "-n", "-20"},
	})
	stall := index.Range{From: index.Millis(jvm.Truth("spike_begin_ms")), To: index.Millis(jvm.Truth("spike_end_ms"))}
	catalog, err := store.NewCatalog(filepath.Join(c.Dir, "profiles"))
	require.NoError(t, err)
	var files []store.File
	c.Until("an interval after the spike", func() bool {
		listing, err := catalog.List("Cases", index.Range{To: index.At(time.Now())})
		require.NoError(t, err)
		if listing.Series["cpu"] != nil {
			files = listing.Series["cpu"].Files
		}
		return len(files) > 0 && index.At(files[len(files)-1].Start) > stall.To
	})
	jvm.Kill()
	c.Stop()

	folder, steady := t.TempDir(), files[len(files)-1]
	dir, err := store.Create(folder)
	require.NoError(t, err)
	// The program goes by the clock, so its CPU time depends on the machine's load.
	spent := 0.0
	for _, f := range files[1:] {
		replay(t, dir, f, f.Start)
		p, _, err := f.Read()
		require.NoError(t, err)
		for _, sample := range p.Sample {
			if slices.ContainsFunc(sample.Location, func(l *profile.Location) bool {
				return slices.ContainsFunc(l.Line, func(line profile.Line) bool { return line.Function.Name == "Cases.rebuildIndex" })
			}) {
				spent += float64(sample.Value[0]) / 1e6
			}
		}
	}
	for at := files[1].Start.Add(-interval); at.After(steady.Start.Add(-37 * time.Minute)); at = at.Add(-interval) {
		replay(t, dir, steady, at)
	}
	for at := steady.Start.Add(interval); at.Before(steady.Start.Add(24 * time.Minute)); at = at.Add(interval) {
		replay(t, dir, steady, at)
	}
	require.NoError(t, dir.RollUp(t.Context(), time.Unix(0, 0), time.Now().Add(24*time.Hour), func(time.Duration) {}))

	page := browser.Start(t)
	page.Open(serve(t, folder))
	page.Click("#host a", "Cases")
	assert.Contains(t, page.Text("#summary"), "(1 h)")
	assert.Contains(t, page.Text("#heat-name"), "400 ms a cell")
	assert.NotContains(t, page.Texts("#flame button"), "Cases.rebuildIndex", "it is far too small to see")
	for _, address := range []string{page.URL(), save(t, page)} {
		page.Open(address)
		require.Regexp(t, `^.* in Cases.rebuildIndex`, page.Text("#standouts a"), "it comes first; the stall of %d ms had %.0f ms of CPU time", stall.Length(), spent)
		page.Click("#standouts a", "")
		assert.Contains(t, page.Texts("#flame button"), "Cases.rebuildIndex")
		chosen := browser.Eval[index.Range](page, "getRange('select_', {})")
		// An interval's end may cut it in two.
		assert.Greater(t, chosen.Overlap(stall), index.Millis(150))
		assert.Greater(t, chosen.Overlap(stall), chosen.Length()-20)

		page.Drag(pointAt(t, page, stall.From.Time()), pointAt(t, page, stall.To.Time()), browser.Plain)
		page.Click("#view-table", "")
		took := millis(t, row(t, page, "Cases.rebuildIndex")[2])
		assert.InEpsilon(t, spent, took, 0.01)
		assert.Less(t, took, 1.1*float64(stall.Length()))
	}
}
