package viewer

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/pprof"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/browser"
	"github.com/jvmtap/jvmtap/testbed/collector"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

func create(t *testing.T, path string) *os.File {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	file, err := os.Create(path)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, file.Close()) })
	return file
}

// download writes the profile of one job to a file.
func (s *scene) download(t *testing.T, j job, path string) {
	graph, err := collector.Client.Get(s.home + "view?service=shop&thread=http-nio" + j.as(""))
	require.NoError(t, err)
	defer graph.Body.Close()
	reply, err := collector.Client.Get(strings.TrimSuffix(graph.Request.URL.String(), "flamegraph") + "download")
	require.NoError(t, err)
	defer reply.Body.Close()
	_, err = io.Copy(create(t, path), reply.Body)
	require.NoError(t, err)
}

func (s *scene) checkTwoFiles(t *testing.T) {
	folder := t.TempDir()
	before, after := filepath.Join(folder, "before/cpu.pprof"), filepath.Join(folder, "after/cpu.pprof")
	s.download(t, s.alpha, before)
	s.download(t, s.beta, after)
	_, home := s.view(t, before, after)
	s.page.Open(home)
	assert.ElementsMatch(t, []string{"after/cpu.pprof", "before/cpu.pprof"}, s.page.Texts("#host b"))
	s.page.Click("#host a", "Compare with before/cpu.pprof")
	s.page.Click("#view-table", "")
	for _, address := range []string{s.page.URL(), save(t, s.page)} {
		s.page.Open(address)
		assertCPU(t, s.beta.cpu, s.total())
		assert.Contains(t, s.page.Text("#summary"), "against before/cpu.pprof")
		scale := s.beta.millis() / s.alpha.millis()
		assert.InDelta(t, -scale*s.alpha.cpu, millis(t, row(t, s.page, "Figures.alpha")[3]), scale*sampled(s.alpha.cpu, sceneHertz))
	}
}

func (s *scene) checkOverlappingPaths(t *testing.T) {
	_, home := s.view(t, s.folder, filepath.Join(s.folder, "shop"), s.files(t, "cpu", s.first)[1])
	s.openService(home, "shop", "&view=table&search=alpha")
	assertCPU(t, s.alpha.cpu, row(t, s.page, "Figures.alpha")[2])
	paused := s.page.Text("#paused-name")
	s.open("")
	assert.Equal(t, s.page.Text("#paused-name"), paused)
}

func (s *scene) checkAServicesFiles(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(s.folder, "shop/*.gz"))
	require.NoError(t, err)
	_, home := s.view(t, paths...)
	for jvm, items := range map[*jvmtest.JVM]int{s.first: firstItems, s.second: secondItems} {
		s.openService(home, "shop", fmt.Sprintf("&type=heap&view=table&pid=%d", jvm.PID))
		assert.EqualValues(t, items, s.items(t))
	}
	assert.ElementsMatch(t, []string{"", strconv.Itoa(s.first.PID), strconv.Itoa(s.second.PID)},
		browser.Eval[[]string](s.page, "[...document.getElementById('pid').options].map(option => option.value)"))
}

// goProfile is another program's: the test's own.
var goProfile = pprof.NewProfile("things")

func (s *scene) checkOtherFolders(t *testing.T) {
	_, home := s.view(t, filepath.Dir(s.folder))
	s.openService(home, "shop", "&thread=batch-1")
	assertCPU(t, s.batch.cpu, s.total())

	folder := t.TempDir()
	create(t, filepath.Join(folder, "notes.txt"))
	refusal := collector.Run(t, nil, filepath.Join(jvmtest.Root(t), "bin/jvmtap"), "view", "--no-token", folder)
	assert.NotZero(t, refusal.Wait())
	assert.Contains(t, refusal.Log(), "name the folder that `jvmtap record` or the pprof exporter writes to")

	for range 3 {
		goProfile.Add(new(int), 0)
	}
	require.NoError(t, goProfile.WriteTo(create(t, filepath.Join(folder, "things.pprof")), 0))
	_, home = s.view(t, folder)
	s.page.Open(home)
	s.page.Click("#host a", "things.pprof")
	assert.Equal(t, strconv.Itoa(goProfile.Count()), s.total())
}

// A roll-up would still have all of the file, so the copy has none.
func (s *scene) checkTruncatedFile(t *testing.T) {
	folder := s.copyFolder(t)
	rollups, err := filepath.Glob(filepath.Join(folder, "shop/.timeline/*.pprof"))
	require.NoError(t, err)
	for _, path := range rollups {
		require.NoError(t, os.Remove(path))
	}
	path := filepath.Join(folder, "shop", filepath.Base(s.files(t, "cpu", s.first)[1]))
	info, err := os.Stat(path)
	require.NoError(t, err)
	require.NoError(t, os.Truncate(path, info.Size()-20))
	_, home := s.view(t, folder)
	s.page.Open(home)
	assert.Contains(t, s.page.Text("#host .warning"), filepath.Base(path))
}
