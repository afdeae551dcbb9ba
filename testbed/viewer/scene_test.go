package viewer

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/browser"
	"github.com/jvmtap/jvmtap/testbed/collector"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

const (
	sceneInterval = time.Second
	sceneHertz    = 499
	// The two JVMs of the service shop keep this many objects of itemBytes.
	firstItems, secondItems, itemBytes = 3072, 1024, 64
	rivals                             = 3
)

// longName has a joined emoji, and is too long for a folder's name.
var longName = "👩‍💻 " + strings.Repeat("注文処理", 10)

// period is a time that the test measured around something.
type period struct{ from, to time.Time }

func during(action func()) period {
	from := time.Now()
	action()
	return period{from, time.Now()}
}

func (p period) millis() float64 { return float64(p.to.Sub(p.from).Microseconds()) / 1000 }

func (p period) middle() time.Time { return p.from.Add(p.to.Sub(p.from) / 2) }

func (p period) widened(by time.Duration) period { return period{p.from.Add(-by), p.to.Add(by)} }

// as returns the keys of an address that choose the period. They start with a prefix, such as base_.
func (p period) as(prefix string) string {
	const layout = "2006-01-02T15:04:05.000"
	return fmt.Sprintf("&%[1]sfrom=%s&%[1]sto=%[3]s", prefix, p.from.UTC().Format(layout), p.to.UTC().Format(layout))
}

// job is some work, with the CPU time that its JVM measured.
type job struct {
	period
	cpu float64
}

// scene is one recording of real JVMs, with what the test and the JVMs know of it.
type scene struct {
	page      *browser.Browser
	collector *collector.Collector
	// folder is the collector's, and shippedFolder that of one with the shipped interval. home is a viewer's front page.
	folder, shippedFolder, home string
	first, second, brief        *jvmtest.JVM

	// The collector is restarted in gap, and takes heap snapshots only after that.
	steady, gap                 period
	alpha, beta, batch, request job
	traceID                     string
	collections                 period
	// frozen lies within the freeze and freezing around it. Both are within held, in which the rivals wait.
	held, frozen, freezing period
	// spin is all the work of the brief JVM, whose start is in launch.
	launch      period
	spin        job
	briefCPU    float64
	briefEnd    time.Time
	briefHeapMB float64
}

func figures(t *testing.T, service string, items int) *jvmtest.JVM {
	return jvmtest.Start(t, jvmtest.Default(t), jvmtest.Program{
		Main: "Figures", Args: []string{strconv.Itoa(items)}, Classpath: jvmtest.Jars(t, "sdk"), Env: []string{"OTEL_SERVICE_NAME=" + service},
		// Without shared classes, G1 counts nothing as used until it has filled a region.
		Flags: []string{"-Xmx128m", "-XX:+UseG1GC", "-XX:G1HeapRegionSize=8m", "-Xshare:off", "-XX:+PerfDisableSharedMem", "-XX:TieredStopAtLevel=1"},
	})
}

func startCollector(t *testing.T, exporter, receiver string) *collector.Collector {
	return collector.Run(t, nil, collector.Binary(t), "--config", filepath.Join(jvmtest.Root(t), "deploy/config.yaml"),
		fmt.Sprintf("--config=yaml:{exporters: {pprof: {%s}}, receivers: {hotspot: {%s}}}", exporter, receiver))
}

// observe starts the collector, or starts it again at the same address.
func (s *scene) observe(t *testing.T, address string, heap bool) (signIn string) {
	s.collector = startCollector(t, fmt.Sprintf("directory: %q, endpoint: %q", s.folder, address), fmt.Sprintf(
		"exclude: [{service_name: javac}], collection_interval: %s, profiles: {cpu: {frequency: %d}, wall: {enabled: true}, heap: {enabled: %t, interval: 2s}}",
		sceneInterval, sceneHertz, heap))
	signIn, s.home = collector.SignIn(t, s.collector.Await("viewer is ready"))
	return signIn
}

// files returns a JVM's stored profiles of one type, the oldest first.
func (s *scene) files(t *testing.T, profileType string, jvm *jvmtest.JVM) []string {
	paths, err := filepath.Glob(filepath.Join(s.folder, "*", fmt.Sprintf("%s-%d-*", profileType, jvm.PID)))
	require.NoError(t, err)
	return paths
}

// awaitStored waits until a JVM has a profile that reaches past a time.
func (s *scene) awaitStored(t *testing.T, profileType string, jvm *jvmtest.JVM, past time.Time) {
	s.collector.Until("a new "+profileType+" profile", func() bool {
		paths := s.files(t, profileType, jvm)
		if len(paths) == 0 {
			return false
		}
		p := collector.ReadProfile(t, paths[len(paths)-1])
		return p.TimeNanos+p.DurationNanos > past.UnixNano()
	})
}

// work keeps a margin, so that no cell of the heat map has two jobs.
func (s *scene) work(command string, millis int) (j job) {
	const margin = 150 * time.Millisecond
	j.period = during(func() { j.cpu = float64(s.first.Do(command, millis)) })
	time.Sleep(margin)
	return j
}

// recordLive records with the page open, and checks what needs that.
func (s *scene) recordLive(t *testing.T) {
	address := collector.FreeAddress(t)
	signIn := s.observe(t, address, false)
	s.first = figures(t, "shop", firstItems)
	s.first.Do("warm", 0)
	s.awaitStored(t, "off_cpu", s.first, time.Now())
	s.steady = during(func() {
		s.page.Open(signIn + "#service=shop&view=table")
		s.alpha, s.beta = s.work("alpha", 600), s.work("beta", 400)
	})
	require.NotContains(t, s.page.Texts("#types a"), "heap")
	browser.Eval[bool](s.page, "window.loadedOnce = true")
	s.awaitStored(t, "off_cpu", s.first, s.steady.to)
	s.collector.Stop()
	s.gap = during(func() {
		s.page.Follow("#type-alloc", "")
		assert.Contains(t, s.page.Text("#connection"), "does not answer")
		s.page.Follow("#type-cpu", "")
		time.Sleep(sceneInterval)
	})
	s.observe(t, address, true)
	s.collector.Until("samples have trace ids", func() bool {
		s.first.Do("warm", 20)
		paths := s.files(t, "cpu", s.first)
		return len(paths) > 0 && slices.ContainsFunc(collector.ReadProfile(t, paths[len(paths)-1]).Sample, func(sample *profile.Sample) bool {
			return sample.Label["trace_id"] != nil
		})
	})
	s.batch, s.request = s.work("batch", 200), s.work("request", 600)
	s.traceID = s.first.Await("request ")
	s.collections = during(func() {
		for range 3 {
			s.work("collect", 0)
		}
	})

	// The page was opened before all of this.
	s.page.Await(fmt.Sprintf("shownNow.to > %d && document.querySelector('#type-heap')", s.collections.to.UnixMilli()))
	assert.True(t, browser.Eval[bool](s.page, "window.loadedOnce === true"))
	assert.Empty(t, s.page.Text("#connection"))
	s.page.Fill("#thread", "batch-1")
	assertCPU(t, s.batch.cpu, s.page.Text("#summary b"))
}

// recordTroubles freezes the service while another JVM works and exits, and then restarts the service.
func (s *scene) recordTroubles(t *testing.T, shipped *collector.Collector) {
	s.launch = during(func() {
		s.brief = figures(t, longName, 0)
		shipped.Await("Observing a JVM")
		s.collector.Await(fmt.Sprintf(`"pid": %d`, s.brief.PID))
	})
	s.held = during(func() {
		s.first.Do("hold", rivals)
		time.Sleep(100 * time.Millisecond)
		s.freezing = during(func() {
			s.first.Suspend()
			s.frozen = during(func() {
				s.spin.period = during(func() { s.spin.cpu = float64(s.brief.Do("spin", 3000)) })
			})
			s.first.Resume()
			s.first.Do("used", 0)
		})
		s.first.Do("release", 0)
	})
	s.briefHeapMB, s.briefCPU = float64(s.brief.Do("used", 0))/(1<<20), float64(s.brief.CPUTime().Milliseconds())
	s.brief.Kill()
	s.briefEnd = time.Now()
	s.awaitStored(t, "off_cpu", s.first, time.Now())
	s.first.Kill()
	s.second = figures(t, "shop", secondItems)
	s.awaitStored(t, "heap", s.second, time.Now())
	s.awaitStored(t, "off_cpu", s.second, time.Now())
	s.collector.Stop()
	shipped.Stop()
	s.second.Kill()
}

// view starts the command, and returns it with its front page.
func (s *scene) view(t *testing.T, paths ...string) (*collector.Collector, string) {
	command := append([]string{filepath.Join(jvmtest.Root(t), "bin/jvmtap"), "view", "--no-token"}, paths...)
	viewer := collector.Run(t, nil, command...)
	return viewer, viewer.Await("http://")
}

// open opens the service shop in a state, which is some keys of the address.
func (s *scene) open(state string) { s.page.Open(s.home + "#service=shop" + state) }

// openService opens another service, from a viewer's front page.
func (s *scene) openService(home, name, state string) {
	s.page.Open(home + "#service=" + url.QueryEscape(name) + state)
}

// total is the figure that the summary starts with.
func (s *scene) total() string { return s.page.Text("#summary b") }

// copyFolder returns a copy of the collector's folder.
func (s *scene) copyFolder(t *testing.T) string {
	folder := t.TempDir()
	require.NoError(t, os.CopyFS(folder, os.DirFS(s.folder)))
	return folder
}
