package endtoend

import (
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/browser"
	"github.com/jvmtap/jvmtap/testbed/collector"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

var screenshot = flag.String("screenshot", "", "write a PNG of the demo's page to this path, for the README")

// action is one thing that the tour tells its reader. Exactly one field is set.
type action struct{ open, click, see string }

// chapter is the actions under one heading.
type chapter struct {
	title   string
	actions []action
}

var (
	stepPattern   = regexp.MustCompile(`(?m)^\d+\. .*(\n   .*)*`)
	actionPattern = regexp.MustCompile("Open \"([^\"]+)\"|\\*\\*([^*]+)\\*\\*|`([^`]+)`")
)

// readTour returns the numbered steps of docs/tour.md.
func readTour(t *testing.T) (tour []chapter) {
	text, err := os.ReadFile(filepath.Join(jvmtest.Root(t), "docs/tour.md"))
	require.NoError(t, err)
	for _, section := range strings.Split(string(text), "\n## ")[1:] {
		title, _, _ := strings.Cut(section, "\n")
		c := chapter{title: title}
		for _, step := range stepPattern.FindAllString(section, -1) {
			found := actionPattern.FindAllStringSubmatch(strings.Join(strings.Fields(step), " "), -1)
			require.NotEmpty(t, found, step)
			require.NotEmpty(t, found[len(found)-1][3], "a step must end with something to see: %s", step)
			for _, match := range found {
				c.actions = append(c.actions, action{match[1], match[2], match[3]})
			}
		}
		require.NotEmpty(t, c.actions, title)
		tour = append(tour, c)
	}
	require.NotEmpty(t, tour)
	return tour
}

// follow does what a chapter says. It stops at the first thing that the page does not have.
func follow(page *browser.Browser, addresses map[string]string, c chapter) error {
	// Until something is clicked in the views, the findings and the timeline are what is meant.
	place := "main"
	for _, a := range c.actions {
		switch {
		case a.open != "":
			page.Open(addresses[a.open])
		case a.click != "":
			id := browser.Eval[string](page, fmt.Sprintf(
				"[...document.querySelectorAll('main :is(a, button)')].find(e => e.checkVisibility() && e.innerText === %q)?.id ?? ''", a.click))
			if id == "" {
				return fmt.Errorf("nothing to click says %q", a.click)
			}
			target := fmt.Sprintf("[id=%q]", id)
			if len(page.Texts("#details "+target)) > 0 {
				place = "#stacks"
			}
			page.Follow(target, "")
		case !strings.Contains(page.Text(place), a.see):
			return fmt.Errorf("%s does not show %q:\n%.3000s", page.URL(), a.see, page.Text(place))
		}
	}
	return nil
}

func TestDemo(t *testing.T) {
	t.Parallel()
	jvmtest.RequireRoot(t)
	collector.Binary(t)
	tour, scratch := readTour(t), t.TempDir()
	// On a loaded machine, the shop's largest fault would be that it is starved.
	cpu := jvmtest.NewCgroup(t, "cpu")
	cpu.SetCPUWeight(2000)
	demo := collector.Run(t, []string{"DEMO_PORT=0", "TMPDIR=" + scratch}, append(cpu.Wrapper(), filepath.Join(jvmtest.Root(t), "scripts/demo"))...)
	pids := regexp.MustCompile(`PIDs (\d+) and (\d+)`).FindStringSubmatch(demo.Await("PIDs"))[1:]
	peers := regexp.MustCompile(`127\.0\.0\.1:\d+`).FindAllString(demo.Await("Its database"), 2)
	addresses := map[string]string{}
	for _, name := range []string{"The shop", "That request", "This host"} {
		addresses[name] = strings.Fields(demo.Await(name + ":"))[2]
	}
	_, home := collector.SignIn(t, addresses["This host"])
	page := browser.Start(t)

	// The data of some chapters takes a minute to arrive.
	for _, c := range tour {
		var err error
		for deadline := time.Now().Add(jvmtest.Patience); time.Now().Before(deadline); time.Sleep(3 * time.Second) {
			err = follow(page, addresses, c)
			if err == nil {
				break
			}
		}
		require.NoError(t, err, c.title)
	}
	if *screenshot != "" {
		time.Sleep(time.Minute)
		page.Resize(1280, 800)
		page.Open(addresses["The shop"] + "&type=off_cpu")
		page.Screenshot(*screenshot)
	}

	page.Open(addresses["That request"])
	assert.Contains(t, page.Text("#waits [data-column=subject]"), peers[0], "the database")
	assert.NotContains(t, page.Text("#flame button"), "Ledger.book", "the other requests are left out")
	checkLongRangeOfThreads(t, page, addresses["The shop"])
	checkSavedViews(t, page, home, peers[1])

	demo.Stop()
	for _, pid := range pids {
		assert.NoDirExists(t, "/proc/"+pid)
	}
	left, err := os.ReadDir(scratch)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func checkLongRangeOfThreads(t *testing.T, page *browser.Browser, shop string) {
	page.Open(shop + "&view=threads&from=" + time.Now().UTC().Add(-time.Hour).Format("2006-01-02T15:04:05"))
	require.Contains(t, page.Text(".refusal"), "too long")
	page.Follow(".refusal a", "Show the last")
	require.Contains(t, page.Text("#summary"), "(30 s)")
	assert.Contains(t, page.Text(".lane-group h3"), "http-nio-")
}

// checkSavedViews saves the page of a request, and opens each view in the file.
func checkSavedViews(t *testing.T, page *browser.Browser, home, gateway string) {
	page.Open(home + "#service=shop&last=4m&view=endpoints&endpoint=GET+/checkout")
	page.Follow("#slowest a", "Open")
	waits := page.Text("#waits")
	require.Contains(t, waits, gateway)
	reply, err := collector.Client.Get(browser.Eval[string](page, "document.getElementById('save').href"))
	require.NoError(t, err)
	defer reply.Body.Close()
	content, err := io.ReadAll(reply.Body)
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "incident.html")
	require.NoError(t, os.WriteFile(file, content, 0o600))

	page.Open("file://" + file)
	assert.Equal(t, waits, page.Text("#waits"))
	page.Open("file://" + file + "#service=shop&view=threads")
	assert.Contains(t, page.Text(".lane-group h3"), "http-nio-")
	page.Follow("#views a", "Endpoints")
	assert.Contains(t, page.Text("#slowest"), "GET /orders")
	page.Follow("#compare-versions", "")
	assert.Regexp(t, `GET /search\s[^/]*×`, page.Text("#cost-changes"))
	page.Open("file://" + file + "#service=shop&type=holders")
	assert.Contains(t, page.Text("#holders"), "Product.VISITS")
	page.Follow("#types a", "heap")
	assert.Contains(t, page.Text("#classes"), "java.lang.String")
}
