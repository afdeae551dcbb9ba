package incidents

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// answer has the share of an incident's waiting that each finding explains.
type answer map[string]float64

func TestVirtualThreadsGiveTheSameAnswer(t *testing.T) {
	if !*full {
		t.Skip("`make accuracy` runs this")
	}
	for _, jdk := range jvmtest.Since(t, 21) {
		t.Run(jdk.String(), func(t *testing.T) {
			var platform, virtual answer
			t.Run("platform", func(t *testing.T) { platform = investigate(t, jdk, false) })
			t.Run("virtual", func(t *testing.T) { virtual = investigate(t, jdk, true) })
			require.NotEmpty(t, platform)
			for finding, share := range platform {
				t.Logf("%s: %.1f%% on platform threads, %.1f%% on virtual ones", finding, 100*share, 100*virtual[finding])
				assert.InEpsilon(t, share, virtual[finding], 0.2, finding)
			}
		})
	}
}

// investigate dries the pool and calls the slow service. It returns what the stored profile and the spans say of that.
func investigate(t *testing.T, jdk jvmtest.JDK, virtual bool) answer {
	s := startService(t, jdk, "-Xmx256m", "-XX:TieredStopAtLevel=1", fmt.Sprint("-Dspring.threads.virtual.enabled=", virtual))
	for _, endpoint := range []string{"invoice", "quote", "rate"} {
		s.load(t, endpoint, 2, 1)
	}
	c := startTracing(t, s)
	requests := map[string][]request{"invoice": s.load(t, "invoice", 12, 6), "quote": s.load(t, "quote", 4, 12), "rate": s.load(t, "rate", 4, 12)}
	// The last waits are known to have ended only once there has been a later sample.
	s.load(t, "warm-up", 1, 3)
	c.Stop()
	stored, spans := storedWaits(t, c, model.OffCPU), exportedSpans(t, c)

	found := answer{}
	explain := func(finding, endpoint, spanName string, cause waits) {
		var waited, sampledWaited, inSpans time.Duration
		for _, r := range requests[endpoint] {
			waited += r.waited()
			if !r.sampled {
				assert.Empty(t, spans[r.trace], "the spans of a request that is not sampled")
				continue
			}
			sampledWaited += r.waited()
			for _, span := range spans[r.trace] {
				if strings.HasPrefix(span.Name(), spanName) {
					assert.Equal(t, virtual, attribute(span.Attributes(), model.EstimatedKey) == "true", span.Name())
					inSpans += span.EndTimestamp().AsTime().Sub(span.StartTimestamp().AsTime())
				}
			}
		}
		all := stored.in("Billing." + endpoint)
		assert.InEpsilon(t, waited.Seconds(), all.seconds(), 0.2, "the time of %s:\n%s", endpoint, all)
		found[finding] = cause.in("Billing."+endpoint).seconds() / waited.Seconds()
		found[finding+", in spans"] = inSpans.Seconds() / sampledWaited.Seconds()
	}
	explain("the pool", "invoice", "wait HikariPool.getConnection", stored.in("HikariPool.getConnection").of(model.CauseWait))
	explain("the query", "invoice", "socket ", stored.on(s.database))
	explain("the service, through HttpClient", "quote", "wait Billing.quote", stored.in("HttpClientImpl.send").of(model.CauseWait))
	explain("the service, on a socket", "rate", "socket Billing.rate", stored.on(s.downstream))

	outside := stored.outsideRequests()
	t.Logf("%.1f s are outside requests:\n%s", outside.seconds(), outside)
	assert.Less(t, outside.seconds(), 0.05*stored.asleep().seconds())
	return found
}
