package endtoend

import (
	"flag"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/browser"
	"github.com/jvmtap/jvmtap/testbed/collector"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

var screenshot = flag.String("screenshot", "", "write a PNG of the demo's flame graph to this path")

// download fetches what the viewer shows at an address, or nil while there is none.
func download(t *testing.T, view string) *profile.Profile {
	page, err := http.Get(view)
	require.NoError(t, err)
	require.NoError(t, page.Body.Close())
	if page.StatusCode != http.StatusOK {
		return nil
	}
	address, err := page.Request.URL.Parse("download")
	require.NoError(t, err)
	response, err := http.Get(address.String())
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	parsed, err := profile.ParseData(body)
	require.NoError(t, err, "%s", body)
	return parsed
}

func hasStack(p *profile.Profile, leafFirst ...string) bool {
	return p != nil && slices.ContainsFunc(p.Sample, func(sample *profile.Sample) bool {
		var names []string
		for _, location := range sample.Location {
			for _, line := range location.Line {
				names = append(names, line.Function.Name)
			}
		}
		return len(names) >= len(leafFirst) && slices.Equal(names[:len(leafFirst)], leafFirst)
	})
}

func TestDemo(t *testing.T) {
	t.Parallel()
	jvmtest.RequireRoot(t)
	collector.Binary(t)
	scratch := t.TempDir()
	demo := collector.Run(t, []string{"DEMO_PORT=0", "TMPDIR=" + scratch}, filepath.Join(jvmtest.Root(t), "scripts/demo"))
	tomcat := regexp.MustCompile(`PID (\d+)`).FindStringSubmatch(demo.Await("Tomcat (PID"))[1]
	viewer := strings.Fields(demo.Await("All profiles:"))[2]
	flameGraph := strings.Fields(demo.Await("Flame graph:"))[2]

	// These are the three finds of docs/tour.md.
	for profileType, stack := range map[string][]string{
		"alloc": {"int[]", "Shop.thumbnail"}, "lock": {"Shop$AuditLog", "Shop$AuditLog.append"}, "heap": {"Shop$Visit"},
		"holders": {"Shop$Visit", "java.lang.Object[]", "java.util.ArrayList.elementData", "Shop.VISITS"},
	} {
		demo.Until(profileType, func() bool { return hasStack(download(t, viewer+"view?service=Shop&type="+profileType), stack...) })
	}
	h2Method := regexp.MustCompile(`\b(executeQuery|queryWithoutCache|queryGroup)$`)
	demo.Until("an H2 method in the flame graph", func() bool {
		return slices.ContainsFunc(browser.FlameFrames(browser.DOM(t, flameGraph)), h2Method.MatchString)
	})
	if *screenshot != "" {
		browser.Screenshot(t, flameGraph, *screenshot)
	}

	assert.Contains(t, demo.Await("jvm.monitor.enter Shop$Ledger"), " ms ")
	request := strings.Fields(demo.Await("That request:"))[2]
	var alone *profile.Profile
	demo.Until("the slow request's profile", func() bool {
		alone = download(t, request+"&type=cpu")
		return hasStack(alone, "Shop.forecast")
	})
	assert.NotContains(t, alone.String(), "Shop.thumbnail", "the other requests are left out")

	demo.Stop()
	assert.NoDirExists(t, "/proc/"+tomcat)
	left, err := os.ReadDir(scratch)
	require.NoError(t, err)
	assert.Empty(t, left)
}
