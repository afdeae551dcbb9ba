package viewer

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/browser"
	"github.com/jvmtap/jvmtap/testbed/collector"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

func TestMain(m *testing.M) { collector.Isolate(m) }

const markup = `<img src=x onerror=alert(1)></script><script>alert(2)</script>`

// observe starts our collector on a config that names no feature gate, and returns the viewer's address.
func observe(t *testing.T, interval string) (*collector.Collector, string) {
	jvmtest.RequireRoot(t)
	c := collector.Run(t, nil, collector.Binary(t), "--config", filepath.Join(jvmtest.Root(t), "deploy/config.yaml"),
		"--config=yaml:{exporters: {pprof: {endpoint: '127.0.0.1:0'}}, "+
			"receivers: {hotspot: {exclude: [{service_name: javac}], collection_interval: "+interval+", profiles: {cpu: {frequency: 199}}}}}")
	c.Await(collector.Ready)
	address, _ := collector.SignIn(t, c.Await("viewer is ready"))
	return c, address
}

// millis reads the first duration of a text.
func millis(t *testing.T, text string) float64 {
	t.Helper()
	return float64(browser.Duration(t, text)) / float64(time.Millisecond)
}

// row returns a method's cells in the table: self and its share or change, and total and its share or change.
func row(t *testing.T, page *browser.Browser, method string) []string {
	t.Helper()
	cells := page.Texts("#stacks td")
	at := slices.Index(cells, method)
	require.GreaterOrEqual(t, at, 0, "%s is not in %q", method, cells)
	return cells[at+1 : at+5]
}

// pointAt is where the page says that the heat map has a time.
func pointAt(t *testing.T, page *browser.Browser, at time.Time) browser.Point {
	t.Helper()
	place := browser.Eval[browser.Point](page, fmt.Sprintf(`{
		const cell = Math.floor((%d - heatMap.grid.start) / heatMap.grid.step);
		({X: (Math.floor(cell / heatMap.rows) + 0.5) / heatMap.columns, Y: (cell %% heatMap.rows + 0.5) / heatMap.rows})
	}`, at.UnixMilli()))
	return page.Find("#heat", "", place)
}

// save fetches what the page's Save gives, and returns its address.
func save(t *testing.T, page *browser.Browser) string {
	reply, err := collector.Client.Get(browser.Eval[string](page, "document.getElementById('save').href"))
	require.NoError(t, err)
	defer reply.Body.Close()
	data, err := io.ReadAll(reply.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, reply.StatusCode, "%s", data)
	path := filepath.Join(t.TempDir(), "incident.html")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return "file://" + path
}

// work is what Obey was told to do, and when.
type work struct {
	alpha, beta [2]time.Time
	// paused is by the JVM's own log.
	paused float64
}

func (w *work) do(t *testing.T, c *collector.Collector) {
	// A log on a pipe would wake this test in each pause, which on a busy machine makes the pause longer than the log says.
	log := filepath.Join(t.TempDir(), "safepoints.log")
	jvm := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Obey("-Dotel.service.name="+markup, "-Xlog:safepoint:file="+log))
	c.Await("Observing a JVM")
	timed := func(command string, n int) [2]time.Time {
		// A margin keeps each command's samples apart from the next one's cells.
		defer time.Sleep(250 * time.Millisecond)
		begin := time.Now()
		jvm.Do(command, n)
		return [2]time.Time{begin.Add(-50 * time.Millisecond), time.Now().Add(50 * time.Millisecond)}
	}
	timed("alpha", 100)
	w.alpha, w.beta = timed("alpha", 1200), timed("beta", 600)
	jvm.Do("collect", 3)
	jvm.Do("allocate", 40)
	jvm.Do("contend", 300)
	time.Sleep(time.Second)
	jvm.Kill()
	logged, err := os.ReadFile(log)
	require.NoError(t, err)
	for _, line := range regexp.MustCompile(`Total: (\d+) ns`).FindAllStringSubmatch(string(logged), -1) {
		nanos, err := strconv.ParseFloat(line[1], 64)
		require.NoError(t, err)
		w.paused += nanos / 1e6
	}
}

func TestPage(t *testing.T) {
	c, home := observe(t, "1s")
	page := browser.Start(t)
	page.Open(home)
	assert.Contains(t, page.Text("#host"), "No profiles yet")
	page.Open("about:blank")
	var w work
	w.do(t, c)
	jvmtest.Start(t, jvmtest.Default(t), jvmtest.Program{Main: "Stuck", Args: []string{"locks"}, Flags: []string{"-Xmx64m"}})

	c.Until("the deadlock on the host's page", func() bool {
		page.Open(home)
		return strings.Contains(page.Text("#host .alarm"), "Deadlock")
	})
	assert.ElementsMatch(t, []string{markup, "Stuck"}, page.Texts("#host b"))
	assert.Contains(t, page.Text(".glance"), "exited at")
	shown := browser.Eval[float64](page, "lengthOf(page.services[0])")
	for chart, want := range map[string]float64{"cpu": 1900, "lock": 300} {
		var rate float64
		_, err := fmt.Sscan(strings.TrimLeft(page.Text("section:has(a[id*=onerror]) [data-chart="+chart+"]"), "CPULock wait"), &rate)
		require.NoError(t, err)
		assert.Greater(t, rate*shown, 0.85*want, chart)
		assert.Less(t, rate*shown, want+2000, "%s, with the JVM's start", chart)
	}
	page.Follow("#host b a", "Stuck")
	page.Follow("#standouts a", "Deadlock")
	assert.Contains(t, page.Text("#mark"), `deadlock of "monitor-a", "monitor-b"`)

	page.Click("#home", "")
	page.Await("document.querySelector('#host').checkVisibility() && document.body.ariaBusy === 'false'")
	page.Follow("#host b a", "onerror")
	service, file := page.URL(), save(t, page)
	for _, address := range []string{service, file} {
		if address == file {
			c.Stop()
		}
		page.Open(address)
		assert.Equal(t, markup, page.Text("h1"))
		assert.Empty(t, browser.Eval[[]string](page, "[...document.images].map(i => i.src)"))
		checkEvents(t, page, w)
		checkRanges(t, page, w)
		page.Open(address)
		checkKeyboard(t, page)
	}

	page.Resize(380, 800)
	page.Dark()
	page.Open(file)
	assert.Equal(t, 380, browser.Eval[int](page, "document.documentElement.scrollWidth"))
	assert.Equal(t, "rgb(17, 21, 28)", browser.Eval[string](page, "getComputedStyle(document.body).backgroundColor"))
	assert.Contains(t, page.Text("#flame button"), "Obey.alpha")
	for state, message := range map[string]string{"thread=nobody": "Clear the", "from=noon": "not a time", "type=none": "no none profile", "view=method": "Click a frame"} {
		page.Open(file + "#" + state)
		assert.Contains(t, page.Text(".warning, .problem"), message)
	}
}

func checkEvents(t *testing.T, page *browser.Browser, w work) {
	assert.InDelta(t, w.paused, millis(t, page.Text("#paused-name")), 0.2*w.paused+3)
	assert.Regexp(t, `up to [\d.]+ MiB`, page.Text("#heap-name"))
	assert.Len(t, page.Texts("#marks .exit"), 1)
	browser.Eval[bool](page, `document.querySelector('#marks [aria-label*="System.gc()"]').click(), true`)
	page.Await("document.body.ariaBusy === 'false'")
	assert.Regexp(t, `pause: System.gc\(\) at .*\nCollector: MarkSweepCompact\n(.*\n)*Asked for by: work`, page.Text("#mark"))
	page.Click("#clear", "")
}

func checkRanges(t *testing.T, page *browser.Browser, w work) {
	page.Drag(pointAt(t, page, w.alpha[0]), pointAt(t, page, w.alpha[1]), browser.Plain)
	assert.Contains(t, page.Texts("#flame button"), "Obey.alpha")
	assert.NotContains(t, page.Texts("#flame button"), "Obey.beta")
	page.Click("#view-table", "")
	alpha := millis(t, row(t, page, "Obey.alpha")[2])
	assert.InEpsilon(t, 1200, alpha, 0.2)

	page.Drag(pointAt(t, page, w.beta[1]), pointAt(t, page, w.beta[0]), browser.Shift)
	// The address alone gives the same view.
	page.Open(page.URL())
	assert.Equal(t, alpha, millis(t, row(t, page, "Obey.alpha")[3]))
	scaled := 600 * w.alpha[1].Sub(w.alpha[0]).Seconds() / w.beta[1].Sub(w.beta[0]).Seconds()
	assert.InEpsilon(t, -scaled, millis(t, row(t, page, "Obey.beta")[3]), 0.25)

	page.Click("#clear", "")
	page.Click("#stacks a", "Obey.burn")
	assert.Subset(t, page.Texts("#callers button"), []string{"Obey.burn", "Obey.alpha", "Obey.beta", "Obey.serve"})
	assert.NotContains(t, page.Texts("#callees button"), "Obey.alpha")
	page.Click("#view-flame", "")
	page.Click("#by-pool", "")
	assert.Contains(t, page.Texts("#flame .pool"), "work")
	page.Fill("#thread", "wo*")
	assert.Equal(t, []string{"work"}, page.Texts("#flame .pool"))
	page.Fill("#search", "BETA")
	assert.Equal(t, []string{"Obey.beta"}, slices.Compact(page.Texts("#flame .match")))
	share, err := strconv.ParseFloat(regexp.MustCompile(`matches ([\d.]+)%`).FindStringSubmatch(page.Text("#summary"))[1], 64)
	require.NoError(t, err)
	assert.InEpsilon(t, 600, share/100*millis(t, page.Text("#summary b")), 0.2)

	page.Fill("#thread", "rival")
	page.Click("#type-lock", "")
	assert.Greater(t, millis(t, page.Text("#summary b")), 290.0)
	assert.Contains(t, page.Texts("#flame button"), "Obey.enter")
}

func checkKeyboard(t *testing.T, page *browser.Browser) {
	tabTo := func(id string) {
		for range 60 {
			page.Press(browser.Plain, "Tab")
			if browser.Eval[string](page, "document.activeElement.id") == id {
				return
			}
		}
		t.Fatalf("the Tab key does not reach %s", id)
	}
	tabTo("heat")
	page.Press(browser.Plain, "Home")
	page.Press(browser.Shift, "End")
	whole := millis(t, page.Text("#summary b"))
	page.Press(browser.Plain, "Enter")
	assert.Contains(t, page.URL(), "select_from=")
	assert.Equal(t, whole, millis(t, page.Text("#summary b")))
	page.Press(browser.Plain, "Escape", "+", "+", "+", "+", "+", "+")
	assert.Contains(t, page.Text("#heat-name"), "20 ms a cell")
	assert.Contains(t, page.Text("#summary"), "(200 ms)")
	page.Press(browser.Plain, "-", "-", "-", "-", "-", "-", "-")
	tabTo("flame-top")
	for range 30 {
		page.Press(browser.Plain, "ArrowDown")
		if strings.HasPrefix(page.Text("#frame"), "Obey.alpha: ") {
			break
		}
	}
	assert.InEpsilon(t, 1300, millis(t, page.Text("#frame")), 0.2)
	assert.Contains(t, page.Text("#frame"), "interpreted")
	page.Press(browser.Plain, "Enter")
	assert.Equal(t, "Obey.alpha", page.Text("#flame :focus"))
	assert.NotContains(t, page.Texts("#flame button"), "Obey.beta")
	page.Press(browser.Plain, "m")
	assert.Contains(t, page.Text("#stacks h3"), "Who calls Obey.alpha")
}
