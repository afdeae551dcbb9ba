package compat

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/exporter/exportertest"
	"go.opentelemetry.io/collector/exporter/xexporter"

	"github.com/jvmtap/jvmtap/exporter/pprofexporter"
	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/store/index"
	"github.com/jvmtap/jvmtap/testbed/collector"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// view serves paths with the command, and returns the address of the index.
func view(t *testing.T, path string) string {
	t.Helper()
	path, err := filepath.Abs(path)
	require.NoError(t, err)
	_, home := collector.SignIn(t, collector.Run(t, []string{"XDG_CONFIG_HOME=" + t.TempDir()}, jvmtap(t), "view", path).Await("http://"))
	return home
}

// get returns a page, and its address after redirects.
func get(t *testing.T, address string) (page, final string) {
	t.Helper()
	response, err := collector.Client.Get(address)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode, "%s: %s", address, body)
	return string(body), response.Request.URL.String()
}

// download returns the profile behind a flame graph, or behind an address that leads to one.
func download(t *testing.T, address string) *profile.Profile {
	t.Helper()
	_, graph := get(t, address)
	data, _ := get(t, strings.TrimSuffix(graph, "flamegraph")+"download")
	parsed, err := profile.ParseData([]byte(data))
	require.NoError(t, err)
	return parsed
}

// contents adds up each sample type by stack and labels.
func contents(profiles ...*profile.Profile) map[string]int64 {
	sums := map[string]int64{}
	for _, p := range profiles {
		for _, sample := range p.Sample {
			key := fmt.Sprint(sample.Label, sample.NumLabel)
			for _, location := range sample.Location {
				key += ";"
				for _, line := range location.Line {
					key += fmt.Sprintf(" %s %s:%d", line.Function.Name, line.Function.Filename, line.Line)
				}
			}
			for i, value := range sample.Value {
				if value != 0 {
					sums[p.SampleType[i].Type+" "+key] += value
				}
			}
		}
	}
	return sums
}

func TestStoredProfilesOpenWhole(t *testing.T) {
	checkOpensWhole(t, "profiles")
	checkOpensWhole(t, "profiles-format2")
	file := testdata(t, "profiles/recorded/cpu-*")[0]
	assert.Equal(t, contents(collector.ReadProfile(t, file)), contents(download(t, view(t, file)+"view?service=recorded")))
}

func checkOpensWhole(t *testing.T, folder string) {
	home := view(t, "testdata/"+folder)
	front, _ := get(t, home)
	series := map[[3]string][]*profile.Profile{}
	snapshots := map[string]bool{}
	for _, path := range slices.Backward(testdata(t, folder+"/*/*.pb.gz")) {
		service, err := url.PathUnescape(filepath.Base(filepath.Dir(path)))
		require.NoError(t, err)
		name := strings.Split(filepath.Base(path), "-")
		kind, pid := name[0], name[1]
		key := [3]string{service, kind}
		if kind == "heap" {
			if snapshots[pid] {
				continue // Only the newest of each process is shown.
			}
			// The heap of a process that has ended is not added to the others, so each is asked for.
			snapshots[pid], key[2] = true, pid
		}
		series[key] = append(series[key], collector.ReadProfile(t, path))
	}
	for key, files := range series {
		assert.Contains(t, front, key[0])
		want := contents(files...)
		require.NotEmpty(t, want, key)
		assert.Equal(t, want, contents(download(t, home+"view?"+url.Values{"service": {key[0]}, "type": {key[1]}, "pid": {key[2]}}.Encode())), key)
	}
}

// A day's heat map is drawn from roll-ups. It must have all that their parts have, before and after the exporter replaces them.
func TestRollUpsAndEventsOfFormat2OpenWhole(t *testing.T) {
	const service, stored = "shop/café", "profiles-format2/shop%2Fcafé/"
	folder := t.TempDir()
	require.NoError(t, os.CopyFS(folder, os.DirFS("testdata/profiles-format2")))
	day := index.Range{From: index.At(time.Date(2026, 12, 31, 0, 0, 0, 0, time.UTC)), To: index.At(time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC))}
	open := func() *query.Reader {
		catalog, err := store.NewCatalog(folder)
		require.NoError(t, err)
		reader, err := query.Open(catalog, service, query.Screen, day)
		require.NoError(t, err)
		return reader
	}
	sum := func(cells []float64) (total float64) {
		for _, cell := range cells {
			total += cell
		}
		return total
	}
	checkHeat := func() {
		for _, kind := range []model.ProfileType{model.CPU, model.Wall, model.Alloc, model.Lock} {
			testdata(t, stored+".timeline/"+string(kind)+"-*.pprof")
			var total int64
			var observed index.Ranges
			for _, path := range testdata(t, stored+string(kind)+"-*") {
				p := collector.ReadProfile(t, path)
				total += pprof.Total(p)
				observed = observed.Add(index.Range{From: index.Millis(p.TimeNanos / 1e6), To: index.Millis((p.TimeNanos + p.DurationNanos + 1e6 - 1) / 1e6)})
			}
			heat, err := open().Heat(t.Context(), query.Query{Type: kind, Range: day})
			require.NoError(t, err)
			assert.InDelta(t, total, sum(heat.Cells), 2, kind)
			assert.Equal(t, observed, heat.Observed, kind)
		}
	}
	checkHeat()
	dir, err := store.Create(folder)
	require.NoError(t, err)
	require.NoError(t, dir.RollUp(t.Context(), time.Unix(0, 0), day.To.Time(), func(time.Duration) {}))
	checkHeat()

	var paused float64
	for _, line := range released(t, stored+".timeline/events-20261231T13Z.tsv") {
		if fields := strings.Split(line, "\t"); strings.HasPrefix(fields[1], "pause") {
			nanos, err := strconv.ParseFloat(fields[3], 64)
			require.NoError(t, err)
			paused += nanos
		}
	}
	events, err := open().Events(t.Context(), query.Query{Range: day})
	require.NoError(t, err)
	require.Positive(t, paused)
	assert.InDelta(t, paused, sum(events.Paused.Cells), 1)
	assert.Len(t, events.Heaps, 2)
	assert.Len(t, slices.DeleteFunc(events.Marks, func(m query.Mark) bool { return m.Kind == store.Pause }), 4, "two starts and two exits")
}

// Each line of links.txt is an address of /view, the link that the release sent it to, and the totals shown there.
func TestViewerLinks(t *testing.T) {
	home := view(t, "testdata/profiles")
	totals := func(address string) string {
		var shown, baseline int64
		for _, sample := range download(t, home+address).Sample {
			shown, baseline = shown+max(sample.Value[0], 0), baseline+min(sample.Value[0], 0)
		}
		return fmt.Sprint(shown, baseline)
	}
	lines := released(t, "links.txt")
	if *recording {
		for i, line := range lines {
			address := strings.Fields(line)[0]
			_, link := get(t, home+address)
			lines[i] = strings.Join([]string{address, strings.TrimPrefix(link, home), totals(address)}, " ")
		}
		record(t, "links.txt", lines)
	}
	for _, line := range lines {
		fields := strings.SplitN(line, " ", 3)
		address, link, want := fields[0], fields[1], fields[2]
		// That release took the files that start in a range. Now a range has what lies in it, so only whole ones are alike.
		if !regexp.MustCompile(`from=|to=|last=`).MatchString(address) {
			assert.Equal(t, want, totals(address), address)
		}
		values, err := base64.RawURLEncoding.DecodeString(strings.Split(link, "/")[1])
		require.NoError(t, err)
		assert.Equal(t, totals("view?"+string(values)), totals(link), "the saved link for %s", address)
		assert.NotEqual(t, "0 0", totals(address), address)
	}
	for _, page := range []string{"", "top", "peek?f=main", "flamegraph?tagroot=thread.name"} {
		body, _ := get(t, home+strings.TrimSuffix(strings.Fields(lines[0])[1], "flamegraph")+page)
		assert.Contains(t, body, "Again.main", page)
	}
}

func TestRetentionKnowsStoredProfiles(t *testing.T) {
	folder := t.TempDir()
	require.NoError(t, os.CopyFS(folder, os.DirFS("testdata/profiles")))
	list := func() []string {
		files, _ := filepath.Glob(filepath.Join(folder, "*/*")) // The pattern is well formed.
		return files
	}
	files, expired := list(), time.Now().Add(-25*time.Hour)
	require.Greater(t, len(files), 2)
	for _, file := range files[1:] {
		require.NoError(t, os.Chtimes(file, expired, expired))
	}
	fresh, renamed := files[0], filepath.Join(filepath.Dir(files[1]), "keep.pb.gz")
	require.NoError(t, os.Rename(files[1], renamed))

	factory := pprofexporter.NewFactory().(xexporter.Factory)
	config := factory.CreateDefaultConfig().(*pprofexporter.Config)
	config.Directory = folder
	exporter, err := factory.CreateProfiles(t.Context(), exportertest.NewNopSettings(factory.Type()), config)
	require.NoError(t, err)
	require.NoError(t, exporter.Start(t.Context(), componenttest.NewNopHost()))
	assert.Eventually(t, func() bool { return len(list()) <= 2 }, jvmtest.Patience, 10*time.Millisecond)
	require.NoError(t, exporter.Shutdown(t.Context()))
	assert.Equal(t, slices.Sorted(slices.Values([]string{fresh, renamed})), list())
}
