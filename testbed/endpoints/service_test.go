package endpoints

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/testbed/collector"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

var full = flag.Bool("full", false, "sample as the shipped config does, which takes minutes")

func TestMain(m *testing.M) { collector.Isolate(m) }

const (
	search, item = "GET /search", "GET /items/{id}"

	// spansAddress is free, since the tests have a network of their own.
	spansAddress = "127.0.0.1:4318"
	takeSpans    = "--config=yaml:{receivers: {otlp: {protocols: {http: {endpoint: '" + spansAddress + "'}}}}," +
		" service: {pipelines: {traces: {receivers: [hotspot, otlp]}}}}"
	copyMetrics = "--config=yaml:{exporters: {file: {path: metrics.json}}, service: {pipelines: {metrics: {exporters: [pprof, file]}}}}"
	quickly     = "--config=yaml:{receivers: {hotspot: {collection_interval: 1s, profiles: {cpu: {frequency: 997}}}}}"
)

// startCollector runs deploy/config.yaml. Without -full it samples faster.
func startCollector(t *testing.T, flags ...string) *collector.Collector {
	t.Helper()
	config, err := os.ReadFile(filepath.Join(jvmtest.Root(t), "deploy/config.yaml"))
	require.NoError(t, err)
	if !*full {
		flags = append(flags, quickly)
	}
	return collector.Start(t, string(config), flags...)
}

// service is one release of testbed/java/Catalog.java under the Java agent.
type service struct {
	*jvmtest.JVM
	// warmUpPath is an endpoint that only this release has, so that it is in no comparison.
	url, warmUpPath string
}

func startService(t *testing.T, version, warmUpPath string) *service {
	t.Helper()
	jvm := jvmtest.Launch(t, jvmtest.Version(t, 21), jvmtest.Program{
		Main: "Catalog", Classpath: jvmtest.Jars(t, "spring"),
		Flags: slices.Concat(jvmtest.NewestAgent.Flags(t), []string{
			"-Xmx256m", "-XX:TieredStopAtLevel=1", "-Dwarm-up=" + warmUpPath, "-Dotel.service.name=catalog", "-Dotel.resource.attributes=service.version=" + version,
			"-Dotel.traces.exporter=otlp", "-Dotel.bsp.schedule.delay=500", "-Dotel.exporter.otlp.endpoint=http://" + spansAddress,
		}),
	})
	return &service{jvm, "http://127.0.0.1:" + jvm.Await("ready"), warmUpPath}
}

// discardSpans takes the service's spans until the test ends, or the agent would keep them for the next collector.
func (s *service) discardSpans(t *testing.T) {
	t.Helper()
	const lastQuery = "compute=0&sleep=1"
	var sawLast atomic.Bool
	listener, err := net.Listen("tcp", spansAddress)
	require.NoError(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // The agent sends again what did not arrive.
		if bytes.Contains(body, []byte(lastQuery)) {
			sawLast.Store(true)
		}
	})}}
	server.Start()
	t.Cleanup(func() {
		defer server.Close()
		s.get(t, new(timing), s.warmUpPath, 0, time.Millisecond)
		jvmtest.Until(t, "the agent has sent its last span", sawLast.Load)
	})
}

// stop lets the agent send its last spans.
func (s *service) stop(t *testing.T) {
	t.Helper()
	require.NoError(t, syscall.Kill(s.PID, syscall.SIGTERM))
	s.Wait()
}

// timing is what the service has measured of some requests.
type timing struct{ CPU, Waited time.Duration }

// get makes a request that computes and then sleeps, and adds its timing to a sum.
func (s *service) get(t *testing.T, sum *timing, path string, compute, sleep time.Duration) {
	t.Helper()
	response, err := (&http.Client{Timeout: jvmtest.Patience}).Get(fmt.Sprintf("%s%s?compute=%d&sleep=%d", s.url, path, compute.Milliseconds(), sleep.Milliseconds()))
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, http.StatusOK, response.StatusCode)
	var own timing
	require.NoError(t, json.NewDecoder(response.Body).Decode(&own))
	sum.CPU, sum.Waited = sum.CPU+own.CPU, sum.Waited+own.Waited
}

// warmUp makes requests until the framework is compiled, and the collector has stored a sample of one.
func (s *service) warmUp(t *testing.T, c *collector.Collector) {
	t.Helper()
	for range 300 {
		s.get(t, new(timing), s.warmUpPath, 0, 0)
	}
	c.Until("a sample has its endpoint", func() bool {
		s.get(t, new(timing), s.warmUpPath, 100*time.Millisecond, 200*time.Millisecond)
		return command(t, c, "--endpoint", "GET "+s.warmUpPath).Run() == nil
	})
}

func command(t *testing.T, c *collector.Collector, flags ...string) *exec.Cmd {
	return exec.Command(filepath.Join(jvmtest.Root(t), "bin/jvmtap"), append([]string{"endpoints", "catalog", "--directory", filepath.Join(c.Dir, "profiles")}, flags...)...)
}

// ask runs `jvmtap endpoints` on a collector's folder. It logs the text, and returns the JSON.
func ask[Answer query.Endpoints | query.Comparison | query.Slowest](t *testing.T, c *collector.Collector, flags ...string) (answer Answer) {
	t.Helper()
	text, err := command(t, c, flags...).CombinedOutput()
	require.NoError(t, err, "%s", text)
	t.Logf("\n%s", text)
	text, err = command(t, c, append(flags, "--json")...).Output()
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &answer))
	return answer
}

func rowOf(t *testing.T, answer query.Endpoints, name string) query.Endpoint {
	t.Helper()
	i := slices.IndexFunc(answer.Rows, func(e query.Endpoint) bool { return e.Name == name })
	require.GreaterOrEqual(t, i, 0, name)
	return answer.Rows[i]
}

// lastCPUSeconds returns an endpoint's jvm.endpoint.cpu.time, from a collector that ran with copyMetrics.
func lastCPUSeconds(t *testing.T, c *collector.Collector, endpoint string) (seconds float64) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(c.Dir, "metrics.json"))
	require.NoError(t, err)
	for line := range bytes.Lines(text) {
		metrics, err := new(pmetric.JSONUnmarshaler).UnmarshalMetrics(line)
		require.NoError(t, err)
		for _, metric := range metrics.ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics().All() {
			if metric.Name() != "jvm.endpoint.cpu.time" {
				continue
			}
			for _, point := range metric.Sum().DataPoints().All() {
				if point.Attributes().AsRaw()[model.EndpointKey] == endpoint {
					seconds = point.DoubleValue()
				}
			}
		}
	}
	return seconds
}
