package compat

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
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
	"github.com/jvmtap/jvmtap/testbed/collector"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// view serves paths with the command, and returns the address of the index.
func view(t *testing.T, path string) string {
	t.Helper()
	path, err := filepath.Abs(path)
	require.NoError(t, err)
	return strings.TrimSuffix(collector.Run(t, nil, jvmtap(t), "view", path).Await("http://"), "/") + "/"
}

// get returns a page, and its address after redirects.
func get(t *testing.T, address string) (page, final string) {
	t.Helper()
	response, err := http.Get(address)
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
	home := view(t, "testdata/profiles")
	index, _ := get(t, home)
	series := map[[2]string][]*profile.Profile{}
	snapshots := map[string]bool{}
	for _, path := range slices.Backward(testdata(t, "profiles/*/*")) {
		service, err := url.PathUnescape(filepath.Base(filepath.Dir(path)))
		require.NoError(t, err)
		name := strings.Split(filepath.Base(path), "-")
		kind, pid := name[0], name[1]
		key := [2]string{service, kind}
		if kind == "heap" {
			if snapshots[pid] {
				continue // Only the newest of each process is shown.
			}
			snapshots[pid] = true
		}
		series[key] = append(series[key], collector.ReadProfile(t, path))
	}
	for key, files := range series {
		assert.Contains(t, index, key[0])
		want := contents(files...)
		require.NotEmpty(t, want, key)
		assert.Equal(t, want, contents(download(t, home+"view?"+url.Values{"service": {key[0]}, "type": {key[1]}}.Encode())), key)
	}

	file := testdata(t, "profiles/recorded/cpu-*")[0]
	assert.Equal(t, contents(collector.ReadProfile(t, file)), contents(download(t, view(t, file)+"view?service=recorded")))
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
		assert.Equal(t, want, totals(address), address)
		assert.Equal(t, want, totals(link), "the saved link for %s", address)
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
