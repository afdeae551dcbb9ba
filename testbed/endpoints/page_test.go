package endpoints

import (
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/testbed/browser"
	"github.com/jvmtap/jvmtap/testbed/collector"
)

// readComparisonOffThePage finds the regression in the viewer, as a user would. Version 1.0 had rounds requests to each endpoint.
func readComparisonOffThePage(t *testing.T, c *collector.Collector, rounds int, slowest query.SlowRequest) {
	page := browser.Start(t)
	page.Open(browser.Serve(t, filepath.Join(c.Dir, "profiles")) + "#service=catalog")
	page.Follow("#views a", "Endpoints")
	table := page.Text("#endpoints")
	assert.Contains(t, table, search+"\t1.0\t"+strconv.Itoa(rounds)+"\t")
	assert.Contains(t, table, search+"\t2.0\t"+strconv.Itoa(2*rounds)+"\t")

	page.Follow("#stacks a", "Compare 2.0 with 1.0")
	// On a loaded machine, other endpoints may be said to wait longer.
	named := regexp.MustCompile(`(?m)^(.+): (?:CPU|Allocation|I/O) for each request .* \(([\d.]+)×\)`).FindAllStringSubmatch(page.Text("#outcomes"), -1)
	require.Len(t, named, 1, page.Text("#outcomes"))
	assert.Equal(t, item, named[0][1])
	ratio, err := strconv.ParseFloat(named[0][2], 64)
	require.NoError(t, err)
	assert.InEpsilon(t, 4, ratio, 0.25)
	assert.Contains(t, page.Text("#flame .more"), "Catalog.serve")

	page.Follow("#compare-stop", "")
	page.Follow("#slowest-"+slowest.TraceID, "")
	assert.Equal(t, item, page.Text(".request-title h2"))
	assert.InEpsilon(t, slowest.Duration, browser.Duration(t, page.Text("#request-stats")), 0.01)
	assert.Contains(t, page.Text("#waits"), "Sleep\tCatalog.serve")
}
