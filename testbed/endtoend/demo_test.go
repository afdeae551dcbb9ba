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
	"time"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/browser"
	"github.com/jvmtap/jvmtap/testbed/collector"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

var screenshot = flag.String("screenshot", "", "write a PNG of the demo's page to this path, for the README")

// download fetches what the viewer shows at an address, or nil while there is none.
func download(t *testing.T, view string) *profile.Profile {
	page, err := collector.Client.Get(view)
	require.NoError(t, err)
	require.NoError(t, page.Body.Close())
	if page.StatusCode != http.StatusOK {
		return nil
	}
	address, err := page.Request.URL.Parse("download")
	require.NoError(t, err)
	response, err := collector.Client.Get(address.String())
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
	_, viewer := collector.SignIn(t, demo.Await("This host:"))
	shop := strings.Fields(demo.Await("The shop:"))[2]

	// These are the three finds of docs/tour.md.
	for profileType, stack := range map[string][]string{
		"alloc": {"int[]", "Shop.thumbnail"}, "lock": {"Shop$AuditLog", "Shop$AuditLog.append"}, "heap": {"Shop$Visit"},
		"holders":    {"Shop$Visit", "java.lang.Object[]", "java.util.ArrayList.elementData", "Shop.VISITS"},
		"lock_owner": {"Shop$AuditLog", "jdk.internal.misc.Unsafe.park", "java.util.concurrent.locks.LockSupport.parkNanos", "Shop$AuditLog.append"},
	} {
		demo.Until(profileType, func() bool { return hasStack(download(t, viewer+"view?service=Shop&type="+profileType), stack...) })
	}
	page := browser.Start(t)
	demo.Until("an H2 method in the flame graph", func() bool {
		page.Open(shop + "&fold=1")
		return strings.Contains(page.Text("#flame button"), "JdbcPreparedStatement.executeQuery")
	})
	assert.Subset(t, page.Texts("#legend span"), []string{"compiled", "inlined", "interpreted", "native", "kernel"})
	assert.NotContains(t, page.Text("#flame button"), "Http11Processor.service", "Tomcat is folded")
	if *screenshot != "" {
		time.Sleep(time.Minute)
		page.Open(shop + "&fold=1")
		page.Drag(page.Find("#heat", "", browser.Point{X: 0.55, Y: 0.2}), page.Find("#heat", "", browser.Point{X: 0.8, Y: 0.7}), browser.Plain)
		page.Screenshot(*screenshot)
	}

	assert.Contains(t, demo.Await("jvm.monitor.enter Shop$Ledger"), " ms ")
	request := strings.Fields(demo.Await("That request:"))[2]
	demo.Until("the slow request's profile", func() bool {
		page.Open(request + "&view=table")
		return strings.Contains(page.Text("#stacks td"), "Shop.forecast")
	})
	assert.NotContains(t, page.Text("#stacks td"), "Shop.thumbnail", "the other requests are left out")

	demo.Stop()
	assert.NoDirExists(t, "/proc/"+tomcat)
	left, err := os.ReadDir(scratch)
	require.NoError(t, err)
	assert.Empty(t, left)
}
