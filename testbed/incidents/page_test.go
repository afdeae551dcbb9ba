package incidents

import (
	"cmp"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/testbed/browser"
	"github.com/jvmtap/jvmtap/testbed/collector"
)

// readOffThePage opens the slowest sampled request of each incident in the viewer, and then the findings and the threads of the incident.
func (o outcome) readOffThePage(t *testing.T, s *service, c *collector.Collector) {
	page, home := browser.Start(t), browser.Serve(t, filepath.Join(c.Dir, "profiles"))
	for _, incident := range []struct {
		endpoint string
		// cause is the request's largest, and shown is in its table of waits.
		cause string
		shown []string
		// finding is a regular expression for the findings of the incident's time.
		finding string
	}{
		{"invoice", "Wait", []string{"HikariPool.getConnection", s.database}, "for " + s.database + `(?s).*a pool is dry.*HikariPool\.getConnection`},
		{"quote", "Wait", []string{"Billing.quote"}, `HTTP response in Billing\.\S*quote`},
		{"rate", "Socket", []string{"Billing.rate", s.downstream}, "for " + s.downstream},
		{"payment", "Lock", []string{"Owner: ", "Billing$Ledger.replicate, waiting: socket " + s.database}, `owner of a Billing\$Ledger waits for ` + s.database},
		{"forecast", "Throttled", []string{"Billing."}, "quota"},
		{"statement", "Run queue", []string{"Billing."}, "take the CPUs"},
	} {
		requests := o.requests[incident.endpoint]
		sampled := slices.DeleteFunc(slices.Clone(requests), func(r request) bool { return !r.sampled })
		slowest := slices.MaxFunc(sampled, func(a, b request) int { return cmp.Compare(a.Elapsed, b.Elapsed) })
		page.Open(home + "#trace_id=" + slowest.trace.String())
		assert.Equal(t, "GET /"+incident.endpoint, page.Text(".request-title h2"))
		assert.Regexp(t, "^"+incident.cause, page.Text("#request-bar .key > span"), incident.endpoint)
		for _, text := range incident.shown {
			assert.Contains(t, page.Text("#waits"), text, incident.endpoint)
		}
		// The service times only its own method, and a starved request also waits in the framework.
		assert.Greater(t, browser.Duration(t, page.Text("#request-stats")), slowest.waited()*85/100, incident.endpoint)
		assert.Contains(t, page.Text("#flame button"), "Billing."+incident.endpoint)

		from, to := extentOf(requests)
		page.Open(home + browser.Showing("billing", from, to) + "&view=threads&thread=http-nio")
		assert.Regexp(t, incident.finding, page.Text("#findings"))
		assert.Contains(t, page.Texts("#waits [data-column=cause]"), incident.cause, incident.endpoint)
		assert.Contains(t, page.Texts("#waits [data-column=request]"), "GET /"+incident.endpoint)
	}
}

// extentOf returns the start of the first request, and the end of the last.
func extentOf(requests []request) (from, to time.Time) {
	var starts, ends []time.Time
	for _, r := range requests {
		starts, ends = append(starts, r.Start.AsTime()), append(ends, r.Start.AsTime().Add(r.Elapsed))
	}
	return slices.MinFunc(starts, time.Time.Compare), slices.MaxFunc(ends, time.Time.Compare)
}
