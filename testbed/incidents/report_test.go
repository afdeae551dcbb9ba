package incidents

import (
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/testbed/collector"
	"github.com/jvmtap/jvmtap/testbed/report"
)

// reports has, by endpoint, when each incident was, and what `jvmtap report` said while it lasted.
type reports struct {
	service *service
	folder  string
	ranges  map[string][]string
	live    map[string]report.Report
}

func newReports(s *service, c *collector.Collector) *reports {
	return &reports{s, filepath.Join(c.Dir, "profiles"), map[string][]string{}, map[string]report.Report{}}
}

// time causes an incident, and notes when that was.
func (r *reports) time(endpoint string, cause func()) {
	from := time.Now()
	cause()
	r.ranges[endpoint] = []string{"--from", report.Moment(from), "--to", report.Moment(time.Now())}
}

// during causes an incident while a live report watches.
func (r *reports) during(t *testing.T, endpoint string, cause func()) {
	t.Helper()
	watch := report.Start(t, r.service.JVM, 2*time.Minute)
	r.time(endpoint, cause)
	r.live[endpoint] = watch.Interrupt()
}

func (r *reports) requireCauses(t *testing.T) {
	database, downstream := regexp.QuoteMeta(r.service.database), regexp.QuoteMeta(r.service.downstream)
	for endpoint, want := range map[string]report.Want{
		"invoice":   {Check: "peer", Symptoms: []check.Name{"dry_pool"}, Text: database + `.*Billing\.lambda\$invoice.*GET /invoice.*HikariPool\.getConnection`},
		"quote":     {Check: "wait", Text: `an HTTP response in Billing\.quote`},
		"rate":      {Check: "peer", Text: downstream + `.*Billing\.lambda\$rate`},
		"payment":   {Check: "lock_owner", Symptoms: []check.Name{"lock"}, Text: `owner of a Billing\$Ledger waits for ` + database + `.*Billing\$Ledger\.replicate`},
		"forecast":  {Check: "throttling", Text: `CPU quota stopped it`},
		"statement": {Check: "starvation", Text: `other processes take the CPUs`},
	} {
		t.Run(endpoint, func(t *testing.T) {
			want.Alarm = true
			stored, err := report.Stored(t, r.folder, "billing", r.ranges[endpoint]...)
			require.NoError(t, err)
			t.Logf("stored:\n%s", stored)
			stored.RequireFirst(t, want)
			if live, watched := r.live[endpoint]; watched {
				t.Logf("live:\n%s", live)
				live.RequireFirst(t, want)
			}
		})
	}
}
