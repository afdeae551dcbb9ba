package viewer

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/browser"
	"github.com/jvmtap/jvmtap/testbed/collector"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// TestFigures records real JVMs once, and then reads each figure off the page. What it expects comes from the JVMs' own
// clocks and from the test's.
func TestFigures(t *testing.T) {
	jvmtest.RequireRoot(t)
	s := &scene{folder: t.TempDir() + "/profiles", shippedFolder: t.TempDir()}
	shipped := startCollector(t, fmt.Sprintf("directory: %q", s.shippedFolder), "exclude: [{service_name: javac}, {service_name: shop}]")
	s.page = browser.Start(t)
	s.recordLive(t)
	s.checkNewTrace(t)

	// The page needs some seconds to call the viewer hung, which pass while the rest is recorded.
	viewer, home := s.view(t, s.folder)
	s.page.Open(home + "#service=shop")
	require.NoError(t, syscall.Kill(viewer.PID, syscall.SIGSTOP))
	browser.Eval[string](s.page, "location.hash += '&type=alloc'")
	shipped.Await(collector.Ready)
	s.recordTroubles(t, shipped)
	s.page.Await("document.querySelector('#connection').innerText.includes('hangs')")
	require.NoError(t, syscall.Kill(viewer.PID, syscall.SIGCONT))
	s.page.Await("document.querySelector('#connection').hidden")

	s.home = home
	for _, row := range []struct {
		name  string
		check func(*testing.T)
	}{
		{"unobserved time", s.checkUnobserved}, {"baseline before the first scan", s.checkEarlyBaseline}, {"brief JVM", s.checkBriefJVM},
		{"restart", s.checkRestart}, {"filtered heat map", s.checkFilteredHeat}, {"freeze", s.checkFreeze}, {"wall", s.checkWall},
		{"link to a pause", s.checkLinkToAPause}, {"heap before the first GC", s.checkEarlyHeap}, {"split by thread", s.checkSplitByThread},
		{"state is kept", s.checkStateIsKept}, {"times", s.checkTimes},
		{"saved comparison", s.checkSavedComparison}, {"saved JVM", s.checkSavedJVM}, {"saved views", s.checkSavedViews},
		{"two files", s.checkTwoFiles}, {"paths that overlap", s.checkOverlappingPaths}, {"a service's files", s.checkAServicesFiles},
		{"other folders", s.checkOtherFolders}, {"truncated file", s.checkTruncatedFile},
	} {
		t.Run(row.name, func(t *testing.T) {
			s.page = s.page.For(t)
			row.check(t)
		})
	}
}

// sampled returns five standard deviations of a CPU time that is estimated from samples, in milliseconds.
func sampled(cpu float64, hertz int) float64 { return 5 * math.Sqrt(cpu*1000/float64(hertz)) }

// assertCPU checks the first duration of a text.
func assertCPU(t *testing.T, want float64, text string) {
	t.Helper()
	assert.InDelta(t, want, millis(t, text), sampled(want, sceneHertz), text)
}

// number reads the first group of a pattern.
func number(t *testing.T, pattern, text string) float64 {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	require.NotNil(t, match, "%s is not in %q", pattern, text)
	value, err := strconv.ParseFloat(match[1], 64)
	require.NoError(t, err)
	return value
}

// pointed is the amount that the page gives for what is pointed at in the heat map, and the time that it is of.
func (s *scene) pointed() string {
	_, amount, _ := strings.Cut(s.page.Text("#pointer"), ": ")
	return amount
}

// wholeHeatMap points at all of it, by keyboard.
func (s *scene) wholeHeatMap() string {
	browser.Eval[bool](s.page, "document.getElementById('heat').focus(), true")
	s.page.Press(browser.Plain, "Home")
	s.page.Press(browser.Shift, "End")
	return s.pointed()
}

func (s *scene) shown() period {
	ends := browser.Eval[[2]int64](s.page, "[shownNow.from, shownNow.to]")
	return period{time.UnixMilli(ends[0]), time.UnixMilli(ends[1])}
}

// checkNewTrace pastes a request that is newer than the page.
func (s *scene) checkNewTrace(t *testing.T) {
	s.page.Fill("#trace_id", s.traceID)
	require.Contains(t, s.page.URL(), s.traceID, s.page.Text("#problem"))
	s.page.Follow("#view-flame", "")
	assertCPU(t, s.request.cpu, s.total())
	whole := s.total()
	s.page.Follow("#zoom-in", "")
	assert.Equal(t, whole, s.total(), "Zoom in keeps all of the request")
	assert.WithinRange(t, s.shown().middle(), s.request.from, s.request.to)
}

// The sleeper is off the CPU all the time, however busy the machine is.
func (s *scene) checkUnobserved(t *testing.T) {
	across := period{s.steady.from, s.collections.to}
	s.open("&type=off_cpu&thread=sleeper&cause=all&view=table" + across.as("select_") + s.steady.as("base_"))
	summary := s.page.Text("#summary")
	_, observed, _ := strings.Cut(summary, "of which ")
	assert.Less(t, millis(t, observed), 1.005*(across.millis()-s.gap.millis()), summary)
	assert.InEpsilon(t, millis(t, observed), millis(t, summary), 0.05, summary)
	if change := row(t, s.page, "Figures.nap")[3]; change != "0" && !strings.HasSuffix(change, " ns") {
		assert.InDelta(t, 0, millis(t, change), 0.05*millis(t, summary), summary)
	}

	s.open(s.gap.as(""))
	assert.Equal(t, "Unknown amount", s.total())
	assert.Equal(t, "not observed", s.wholeHeatMap())
}

// items returns the size of the objects that Figures keeps, in the table that is open.
func (s *scene) items(t *testing.T) float64 {
	return number(t, `^([\d.]+) KiB`, row(t, s.page, "Figures$Item")[0]) * 1024 / itemBytes
}

func (s *scene) checkEarlyBaseline(t *testing.T) {
	s.open("&type=heap&view=table" + s.held.as("select_") + s.steady.as("base_"))
	assert.Contains(t, s.page.Text("#stack-notes"), "Nothing is compared")
	assert.NotContains(t, s.page.Text("#summary"), "against")
	assert.EqualValues(t, firstItems, s.items(t))
	s.page.Open(s.home + "view?service=shop&type=heap" + s.held.as("") + s.steady.as("base_"))
	assert.Contains(t, s.page.Text("body"), "nothing is known about it")
}

// The JVM was observed from some time in its launch, and the shipped interval ended long after its exit.
func (s *scene) checkBriefJVM(t *testing.T) {
	_, shipped := s.view(t, s.shippedFolder)
	for home, hertz := range map[string]int{s.home: sceneHertz, shipped: 19} {
		s.page.Open(home + "#" + period{s.steady.from, time.Now()}.as(""))
		card := browser.Eval[string](s.page, fmt.Sprintf("document.getElementById(%q).closest('section').innerText", "open-"+longName))
		assert.Contains(t, card, longName)
		cores := number(t, `CPU\s+([\d.]+) cores`, card)
		// A timer misses less than chance does.
		assert.Greater(t, cores, (s.spin.cpu-sampled(s.spin.cpu, hertz)/2)/period{s.launch.from, s.briefEnd}.millis())
		assert.Less(t, cores, (s.briefCPU+sampled(s.briefCPU, hertz))/s.spin.millis())
	}
}

func (s *scene) checkRestart(t *testing.T) {
	s.open("&type=heap&view=table")
	for _, address := range []string{s.page.URL(), save(t, s.page)} {
		s.page.Open(address)
		assert.EqualValues(t, secondItems, s.items(t))
		home, _, _ := strings.Cut(address, "#")
		s.page.Open(fmt.Sprintf("%s#service=shop&type=heap&view=table&pid=%d", home, s.first.PID))
		assert.EqualValues(t, firstItems, s.items(t))
		assert.Contains(t, s.page.Text("#stack-notes"), "no longer ran")
	}
}

func (s *scene) checkFilteredHeat(t *testing.T) {
	s.open("")
	for _, home := range []string{s.home, save(t, s.page)} {
		for filter, want := range map[string]float64{
			"&thread=batch-1": s.batch.cpu, "&trace_id=" + s.traceID: s.request.cpu, "&thread=http-nio" + period{s.alpha.from, s.beta.to}.as(""): s.alpha.cpu + s.beta.cpu,
		} {
			s.page.Open(home + "#service=shop&view=flame" + filter)
			assertCPU(t, want, s.total())
			assertCPU(t, want, s.wholeHeatMap())
			assert.Contains(t, s.page.Text("#heat-name"), "filtered")
		}
	}
}

func (s *scene) checkFreeze(t *testing.T) {
	s.open("&type=lock&thread=rival")
	// The rivals take a moment to get the lock, one after the other.
	assert.Less(t, millis(t, s.total()), rivals*(s.held.millis()-s.frozen.millis())+1000)
	assert.Positive(t, millis(t, s.total()))
	require.Len(t, s.page.Texts("#marks .freeze"), 1)
	s.page.Click("#marks .freeze", "")
	length := millis(t, s.page.Text("#mark"))
	assert.Greater(t, length, 0.98*s.frozen.millis())
	assert.Less(t, length, 1.02*s.freezing.millis())
	s.page.Click("#spent-stopped", "")
	assert.InEpsilon(t, rivals*length, millis(t, s.total()), 0.1)
}

func (s *scene) checkWall(t *testing.T) {
	for _, filter := range []string{"", "&thread=sleeper"} {
		s.open("&type=wall" + filter)
		s.page.Hover(pointAt(t, s.page, s.alpha.to))
		assert.GreaterOrEqual(t, millis(t, s.page.Text("#heat-name")), float64(sceneInterval.Milliseconds()))
	}
	amount, length, _ := strings.Cut(s.pointed(), " in ")
	assert.InEpsilon(t, millis(t, length), millis(t, amount), 0.15, "one thread has all of the time")
}

// In a longer range, only the longest of the three pauses would have a mark.
func (s *scene) checkLinkToAPause(t *testing.T) {
	s.open(s.collections.as(""))
	ids := browser.Eval[[]string](s.page, `[...document.querySelectorAll('#marks [aria-label*="System.gc()"]')].map(mark => mark.id)`)
	require.Len(t, ids, 3)
	for _, id := range ids {
		s.open(s.collections.as(""))
		s.page.Click("#"+id, "")
		text := s.page.Text("#mark")
		assert.Less(t, millis(t, text), s.collections.millis())
		for _, later := range []string{s.collections.widened(6 * time.Hour).as(""), "&last=2s"} {
			s.open("&mark=" + id + later)
			assert.Equal(t, text, s.page.Text("#mark"))
		}
	}
}

func (s *scene) checkEarlyHeap(t *testing.T) {
	s.openService(s.home, longName, "")
	assert.Equal(t, longName, s.page.Text("h1"))
	assert.Empty(t, s.page.Texts(`#marks [aria-label*="G1"]`), "it had no GC")
	if lane := s.page.Text("#heap-name"); !strings.Contains(lane, "none") {
		assert.InEpsilon(t, s.briefHeapMB, number(t, `up to ([\d.]+) MiB`, lane), 0.5)
	}
}

func (s *scene) checkSplitByThread(t *testing.T) {
	s.page.Open(s.home + "view?service=shop" + period{s.batch.from, s.request.to}.as(""))
	s.page.Open(browser.Eval[string](s.page, "[...document.links].find(a => a.text === 'Split by thread').href"))
	s.page.Await("document.querySelector('.boxtext')")
	assert.Subset(t, s.page.Texts(".boxtext"), []string{"batch-1", "http-nio-8080-exec-1"})
	s.page.Open(strings.Replace(s.page.URL(), "flamegraph", "top", 1))
	// The columns before a name are flat, its share, their sum, cumulative and its share.
	cumulative := number(t, `([\d.]+)ms\s+[\d.]+%\s+batch-1`, s.page.Text("#rows"))
	assert.InDelta(t, s.batch.cpu, cumulative, sampled(s.batch.cpu, sceneHertz))
}

func (s *scene) checkStateIsKept(t *testing.T) {
	s.open("&local=1&thread=http-nio")
	s.page.Click("#flame button", "Figures.alpha")
	zoomed := s.page.Texts("#flame button")
	require.NotContains(t, zoomed, "Figures.beta")
	for _, id := range []string{"type-heap", "type-cpu", "view-table", "view-flame", "last-15m", "jit", "compare", "clear"} {
		s.page.Click("#"+id, "")
		assert.Equal(t, id, browser.Eval[string](s.page, "document.activeElement.id"))
	}
	assert.Equal(t, zoomed, s.page.Texts("#flame button"))
	assert.Equal(t, "http-nio", browser.Eval[string](s.page, "document.getElementById('thread').value"))
	s.page.Click("#home", "")
	s.page.Click("#open-shop", "")
	// The browser's clock is India's.
	assert.Contains(t, s.page.Text("#shown"), s.shown().to.UTC().Add(330*time.Minute).Format("15:04:05")+" local")
}

func (s *scene) checkTimes(t *testing.T) {
	long := period{s.steady.from, s.steady.from.Add(70 * time.Second)}
	s.open(long.as(""))
	assert.Regexp(t, "from "+long.from.UTC().Format(time.DateTime)+` to .* \(1 min 10 s\)`, s.page.Text("#summary"))
	s.open(period{long.to, long.from}.as(""))
	assert.Contains(t, s.page.Text("#problem"), "does not end after it starts")
	assert.Len(t, s.page.Texts("#from, #to"), 2)
}
