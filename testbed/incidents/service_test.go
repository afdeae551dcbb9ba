package incidents

import (
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/jvmtap/jvmtap/testbed/collector"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

func TestMain(m *testing.M) { collector.Isolate(m) }

// serviceWeight keeps the machine's other work from adding waits for a CPU to every incident.
const serviceWeight = 2000

// service is testbed/java/Billing.java under the Java agent, in a cgroup of its own.
type service struct {
	*jvmtest.JVM
	container *jvmtest.Cgroup
	url       string
	// database and downstream are the addresses of PostgreSQL and of an HTTP server that is slow.
	database, downstream string
}

func startService(t *testing.T, jdk jvmtest.JDK, flags ...string) *service {
	t.Helper()
	jvmtest.RequireRoot(t)
	slow := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(700 * time.Millisecond) }))
	t.Cleanup(slow.Close)
	s := &service{container: jvmtest.NewCgroup(t, "cpu"), database: startPostgres(t), downstream: slow.Listener.Addr().String()}
	s.container.SetCPUWeight(serviceWeight)
	s.liftQuota()
	s.JVM = jvmtest.Launch(t, jdk, jvmtest.Program{
		Main: "Billing", Args: []string{s.database, slow.URL}, Wrapper: s.container.Wrapper(),
		Classpath: slices.Concat(jvmtest.Jars(t, "spring"), jvmtest.Jars(t, "postgresql")),
		Flags:     slices.Concat(jvmtest.NewestAgent.Flags(t), []string{"-Dotel.service.name=billing", "-XX:+UseG1GC"}, flags),
	})
	s.url = "http://127.0.0.1:" + s.Await("ready")
	return s
}

// liftQuota gives the service two CPUs, which is more than it needs.
func (s *service) liftQuota() { s.container.LimitCPU(200 * time.Millisecond) }

// startCollector runs deploy/config.yaml.
func startCollector(t *testing.T, flags ...string) *collector.Collector {
	t.Helper()
	config, err := os.ReadFile(filepath.Join(jvmtest.Root(t), "deploy/config.yaml"))
	require.NoError(t, err)
	return collector.Start(t, string(config), flags...)
}

// get asks for a page in a new trace, and decodes the answer.
func get[T any](url string, sampled bool) (answer T, trace pcommon.TraceID, err error) {
	request, err := http.NewRequest(http.MethodGet, url, nil)
	if err != nil {
		return answer, trace, err
	}
	_, _ = rand.Read(trace[:]) // It never fails.
	flags := "00"
	if sampled {
		flags = "01"
	}
	request.Header.Set("traceparent", "00-"+trace.String()+"-"+hex.EncodeToString(trace[8:])+"-"+flags)
	response, err := (&http.Client{Timeout: jvmtest.Patience}).Do(request)
	if err != nil {
		return answer, trace, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return answer, trace, fmt.Errorf("%s: %s", url, response.Status)
	}
	err = json.NewDecoder(response.Body).Decode(&answer)
	return answer, trace, err
}

// request is one request, as the service has timed it.
type request struct {
	Start        pcommon.Timestamp
	Elapsed, CPU time.Duration

	trace   pcommon.TraceID
	sampled bool
}

func (r request) waited() time.Duration { return r.Elapsed - r.CPU }

// load has several clients ask for an endpoint some times each. Those of every other client are sampled.
func (s *service) load(t *testing.T, endpoint string, clients, each int) []request {
	t.Helper()
	requests := make([]request, clients*each)
	var running sync.WaitGroup
	for client := range clients {
		running.Go(func() {
			for i := range each {
				sampled := client%2 == 0
				r, trace, err := get[request](s.url+"/"+endpoint, sampled)
				assert.NoError(t, err)
				r.trace, r.sampled = trace, sampled
				requests[client*each+i] = r
			}
		})
	}
	running.Wait()
	require.False(t, t.Failed(), "%q", s.Lines())
	return requests
}
