package viewer

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/browser"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// awaitText waits until an element has a text, and does not load the page again.
func awaitText(page *browser.Browser, selector, text string) {
	page.Await(fmt.Sprintf("[...document.querySelectorAll(%q)].some(e => e.checkVisibility() && (e.textContent || e.ariaLabel || '').includes(%q))", selector, text))
}

// One page stays open from before the first profile until the collector has gone.
func TestAnOpenPageFollowsItsJVMs(t *testing.T) {
	c, home := observe(t, "1s")
	page := browser.Start(t)
	page.Resize(1280, 800)
	page.Open(home)
	browser.Eval[bool](page, "window.neverReloaded = true")
	calm := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Obey("-Dotel.service.name=calm"))
	c.Await("Observing a JVM")
	jvmtest.Start(t, jvmtest.Default(t), jvmtest.Program{Main: "Stuck", Args: []string{"locks"}, Flags: []string{"-Xmx64m", "-Dotel.service.name=stuck"}})
	calm.Do("alpha", 600)

	awaitText(page, "#host a", "calm")
	page.Follow("#host b a", "calm")
	awaitText(page, "#flame button", "Obey.alpha")
	assert.Equal(t, "Live", page.Text("#live"))
	checkFirstScreen(t, page)
	checkNewDataDisturbsNothing(t, page, calm)
	fixed := copiedLink(t, page)

	page.Click("#home", "")
	awaitText(page, ".headline", "eadlock")
	assert.Equal(t, []string{"stuck", "calm"}, page.Texts("#host b"), "the deadlock comes first, though its name does not")
	page.Follow(".headline a", "eadlock")
	assert.Equal(t, "stuck", page.Text("h1"))
	assert.Contains(t, page.Text(".finding[data-check=deadlock][aria-current=true]"), "monitor-a")
	assert.Contains(t, page.Text("#mark"), `deadlock of "monitor-a", "monitor-b"`, "one click leads to the event")
	assert.Contains(t, page.Texts("#flame .application"), "Stuck.transfer", "and to the stacks")
	assert.True(t, browser.Eval[bool](page, "window.neverReloaded"))
	// A file of one JVM has its findings, whatever the address says of JVMs.
	pid := browser.Eval[string](page, "String(currentService().jvms[0].pid)")
	browser.Eval[bool](page, fmt.Sprintf("go({pid: %q, findings: 'all'}), true", pid))
	page.Await("document.body.ariaBusy === 'false'")
	page.Open(save(t, page))
	assert.Contains(t, page.Text(".finding[data-check=deadlock]"), "monitor-a")

	page.Open(fixed)
	assert.Empty(t, page.Text("#live"))
	checkSpent(t, page)
	checkSearch(t, page)
	checkCounts(t, page)

	c.Stop()
	awaitText(page, "#connection", "does not answer")
	assert.Contains(t, page.Text("#flame button"), "Obey.", "what was shown stays")
}

// checkFirstScreen checks that the findings and the application's code are seen without scrolling.
func checkFirstScreen(t *testing.T, page *browser.Browser) {
	for _, selector := range []string{"#findings > *", "#spent canvas", "#flame .application"} {
		bottom := browser.Eval[float64](page, fmt.Sprintf("scrollY + document.querySelector(%q).getBoundingClientRect().bottom", selector))
		assert.Greater(t, bottom, 0.0, selector)
		assert.Less(t, bottom, 700.0, selector)
	}
	colours := browser.Eval[[]string](page, "['application', 'jdk'].map(kind => getComputedStyle(document.querySelector('#flame .' + kind)).backgroundColor)")
	assert.NotEqual(t, colours[0], colours[1])
}

func checkNewDataDisturbsNothing(t *testing.T, page *browser.Browser, jvm *jvmtest.JVM) {
	page.Resize(1280, 500)
	page.Follow("#flame button", "Obey.obey")
	page.Press(browser.Plain, "ArrowDown")
	browser.Eval[bool](page, "document.getElementById('thread').value = 'half typed', scrollTo(0, 200), true")
	const state = "JSON.stringify([scrollY, document.activeElement.textContent, document.getElementById('flame-top').textContent, thread.value, location.hash])"
	before := browser.Eval[string](page, state)
	require.Contains(t, before, `[200,"Obey.alpha","Obey.obey","half typed"`)
	jvm.Do("beta", 300)
	jvm.Do("contend", 800)
	done := time.Now()
	awaitText(page, "#flame button", "Obey.beta")
	page.Await(fmt.Sprintf("shownNow.to > %d && !document.querySelector('#service .loading')", done.Add(time.Second).UnixMilli()))
	assert.Equal(t, before, browser.Eval[string](page, state))
	page.Resize(1280, 800)
	page.Follow("#flame button", "all")
}

func copiedLink(t *testing.T, page *browser.Browser) string {
	browser.Eval[bool](page, "navigator.clipboard.writeText = async (text) => { window.copied = text }, true")
	page.Click("#copy", "")
	link := browser.Eval[string](page, "window.copied")
	assert.Regexp(t, `service=calm.*&from=\d.*&to=\d`, link)
	assert.NotContains(t, link, "token")
	assert.NotContains(t, page.URL(), "from=", "the page itself stays live")
	return link
}

// checkSpent compares the chart's key with what the program was told to do.
func checkSpent(t *testing.T, page *browser.Browser) {
	observed := browser.Eval[float64](page, "source.spent({ ...queryOf(currentService(), shownNow) }).then(({ waiting }) => totalLength(waiting.observed))")
	threads, err := strconv.ParseFloat(page.Text("#spent-lock .dim"), 64)
	require.NoError(t, err)
	assert.Greater(t, threads*observed, 400.0, "a busy machine has the rest of the 800 ms under run_queue")
	page.Click("#spent-lock", "")
	assert.InEpsilon(t, threads*observed, millis(t, page.Text("#summary b")), 0.02, "the indexes and the stacks agree")
	assert.Contains(t, page.Texts("#flame button"), "Obey.enter")

	for chart, text := range map[string]string{
		"#spent .u-over": " to ", "#heat": "All", "#paused .u-over": " to ", "#heap .u-over": "Heap used", "#flame-top": "100.0%",
	} {
		browser.Eval[bool](page, "hideTooltip(), true")
		page.Hover(page.Find(chart, "", browser.Point{X: 0.9, Y: 0.5}))
		assert.Contains(t, page.Text("#tooltip"), text, chart)
	}
	page.Hover(page.Find("#spent .u-over", "", browser.Point{X: 0.8, Y: 0.5}))
	browser.Eval[bool](page, "render({quietly: true}).then(() => true)")
	assert.NotEmpty(t, page.Text("#tooltip"), "new data leaves it open")
	page.Drag(page.Find("#spent .u-over", "", browser.Point{X: 0.5, Y: 0.5}), page.Find("#spent .u-over", "", browser.Point{X: 0.75, Y: 0.5}), browser.Plain)
	share := browser.Eval[float64](page, "lengthOf(getRange('select_', shownNow)) / lengthOf(shownNow)")
	assert.InDelta(t, 0.25, share, 0.03)
	page.Click("#clear", "")
	page.Click("#spent-cpu", "")
}

// checkSearch checks that the timeline is lit only where the method ran, and that Enter goes to it.
func checkSearch(t *testing.T, page *browser.Browser) {
	lit := func(method string) (first, last int) {
		page.Fill("#search", method)
		assert.Equal(t, method, page.Text("#flame .found"))
		cells := browser.Eval[[]int](page, "heatMap.lit.cells.flatMap((amount, cell) => (amount ? [cell] : []))")
		require.NotEmpty(t, cells)
		return slices.Min(cells), slices.Max(cells)
	}
	_, alphaEnds := lit("Obey.alpha")
	betaBegins, _ := lit("Obey.beta")
	assert.LessOrEqual(t, alphaEnds, betaBegins)
}

// checkCounts relies on the rate of 199 samples a second.
func checkCounts(t *testing.T, page *browser.Browser) {
	spent := millis(t, page.Text("#summary b"))
	page.Click("#measure-count", "")
	count, err := strconv.ParseFloat(page.Text("#summary b"), 64)
	require.NoError(t, err)
	assert.InEpsilon(t, spent*199/1000, count, 0.02)
	assert.True(t, strings.HasPrefix(page.Text("#summary"), page.Text("#summary b")+" samples of cpu"), page.Text("#summary"))
}
