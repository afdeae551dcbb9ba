package links

import (
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/collector"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

var fullSamples = flag.Int64("samples", 50_000, "with -full, the number of CPU samples to take of each service")

// Each service has these paths, and the kind of a request decides which it takes. Kinds 5 to 7 are not sampled.
var paths = []string{"kind", "nested", "handed"}

func pathOf(kind byte) string   { return paths[int(kind)%len(paths)] }
func isExported(kind byte) bool { return kind < 5 }

// A service runs the work of testbed/java/Kinds.java under a tracer.
type service struct {
	name   string
	launch func(*testing.T) *jvmtest.JVM
	// nameless is set for a tracer that gives no endpoints, and light for a service that every test run includes.
	nameless, light bool
}

var small = []string{"-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Kinds::*"}

func withKinds(t *testing.T, jdk int, program jvmtest.Program, jars string, flags ...string) *jvmtest.JVM {
	version := jvmtest.Version(t, jdk)
	program.Classpath = slices.Concat(program.Classpath, jvmtest.Jars(t, jars), []string{jvmtest.Classes(t, version, "Kinds")})
	program.Flags = slices.Concat(small, flags)
	return jvmtest.Launch(t, version, program)
}

func springMVC(jars string, flags func(testing.TB) []string, more ...string) func(*testing.T) *jvmtest.JVM {
	return func(t *testing.T) *jvmtest.JVM {
		return withKinds(t, 21, jvmtest.Program{Main: "Routes"}, jars, append(flags(t), more...)...)
	}
}

func noAgent(testing.TB) []string { return nil }

// datadog traces and sends nothing. It still looks for its host's agent, and finds a server that has no features.
func datadog(t testing.TB) []string {
	host := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(host.Close)
	flags := []string{
		"-javaagent:" + jvmtest.Jars(t, "datadog")[0], "-Ddd.trace.agent.url=" + host.URL, "-Ddd.writer.type=LoggingWriter",
		"-Ddatadog.slf4j.simpleLogger.defaultLogLevel=warn",
	}
	for _, feature := range []string{
		"instrumentation.telemetry", "remote_config", "jmxfetch", "profiling", "crashtracking", "trace.health.metrics", "trace.tracer.metrics",
		"trace.stats.computation", "runtime.metrics", "appsec", "data.streams", "dynamic.instrumentation", "code.origin.for.spans", "exception.replay",
		"symbol.database.upload",
	} {
		flags = append(flags, "-Ddd."+feature+".enabled=false")
	}
	return append(flags, "-Ddd.trace.startup.logs=false")
}

func quarkus(t *testing.T) *jvmtest.JVM {
	jdk := jvmtest.Version(t, 21)
	_, port, _ := strings.Cut(collector.FreeAddress(t), ":")
	return jvmtest.Run(t, jdk, nil, slices.Concat([]string{jdk.Tool("java"), "-Xbootclasspath/a:" + jvmtest.Classes(t, jdk, "Kinds")}, small,
		[]string{"-Dquarkus.http.port=" + port, "-jar", filepath.Join(jvmtest.ToolsDir(t), "quarkus/target/quarkus-app/quarkus-run.jar")})...)
}

func coroutines(t *testing.T) *jvmtest.JVM {
	jdk, classes := jvmtest.Version(t, 21), t.TempDir()
	home := filepath.Join(jvmtest.ToolsDir(t), "kotlin/libexec/kotlin")
	output, err := exec.Command(jdk.Tool("java"), "-XX:TieredStopAtLevel=1", "-cp", filepath.Join(home, "lib/kotlin-compiler.jar"),
		"org.jetbrains.kotlin.cli.jvm.K2JVMCompiler", "-kotlin-home", home, "-no-stdlib", "-d", classes,
		"-cp", strings.Join(append(jvmtest.Jars(t, "webflux"), jvmtest.Classes(t, jdk, "Kinds")), ":"),
		filepath.Join(jvmtest.Root(t), "testbed/java/Suspending.kt")).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return withKinds(t, 21, jvmtest.Program{Main: "Reactive", Args: []string{"Suspending"}, Classpath: []string{classes}}, "webflux", jvmtest.NewestAgent.Flags(t)...)
}

func brave(jdk int, gc string, args ...string) func(*testing.T) *jvmtest.JVM {
	return func(t *testing.T) *jvmtest.JVM {
		return withKinds(t, jdk, jvmtest.Program{Main: "Braved", Args: args}, "brave", gc)
	}
}

const virtualThreads = "-Dspring.threads.virtual.enabled=true"

var services = []service{
	{name: "agent", launch: springMVC("spring", jvmtest.NewestAgent.Flags, virtualThreads)},
	{name: "old agent", launch: springMVC("spring", jvmtest.OldAgent.Flags, zgc)},
	{name: "micrometer otel", launch: springMVC("micrometer-otel", noAgent, virtualThreads), light: true},
	{name: "old micrometer otel", launch: springMVC("old-micrometer-otel", noAgent)},
	{name: "micrometer brave", launch: springMVC("micrometer-brave", noAgent, shenandoah)},
	{name: "brave inheritable", launch: brave(8, "-XX:+UseParallelGC"), nameless: true},
	{name: "brave plain", launch: brave(25, zgc, "plain"), nameless: true},
	{name: "datadog", launch: springMVC("spring", datadog)},
	{name: "datadog new contexts", launch: springMVC("spring", datadog, "-Ddd.legacy.context-manager.enabled=false")},
	{name: "quarkus", launch: quarkus},
	{name: "webflux", launch: func(t *testing.T) *jvmtest.JVM {
		return withKinds(t, 21, jvmtest.Program{Main: "Reactive"}, "webflux", jvmtest.NewestAgent.Flags(t)...)
	}},
	{name: "coroutines", launch: coroutines},
}

// client sends requests whose trace ids end in their kind, and remembers them.
type client struct {
	url  string
	sent sync.Map
}

func (c *client) get(kind byte) error {
	var id model.TraceID
	_, _ = rand.Read(id[:]) // It never fails.
	id[15] = id[15]&0xf0 | kind
	c.sent.Store(id, true)
	request, err := http.NewRequest(http.MethodGet, fmt.Sprintf("%s/%s/%d?secret=1", c.url, pathOf(kind), kind), nil)
	if err != nil {
		return err
	}
	flags := "00"
	if isExported(kind) {
		flags = "01"
	}
	request.Header.Set("traceparent", fmt.Sprintf("00-%x-00000000000000ff-%s", id[:], flags))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("%s: %s %s", request.URL, response.Status, body)
	}
	return err
}

// load warms a service up, and keeps it busy until the test ends.
func load(t *testing.T, jvm *jvmtest.JVM) *client {
	c := &client{url: "http://127.0.0.1:" + jvm.Await("ready")}
	for kind := range byte(8) {
		require.NoError(t, c.get(kind))
	}
	ctx, stop := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	t.Cleanup(func() { stop(); clients.Wait() })
	for first := range byte(2) {
		clients.Go(func() {
			for kind := 4 * first; ctx.Err() == nil; kind++ {
				if !assert.NoError(t, c.get(kind%8)) {
					return
				}
			}
		})
	}
	return c
}

func TestSamplesOfServicesHaveTheirOwnRequestsIDs(t *testing.T) {
	for _, s := range services {
		t.Run(s.name, func(t *testing.T) {
			enough := *fullSamples
			if !*full {
				if enough = 3000; !s.light {
					t.Skip("`make accuracy` runs this")
				}
				t.Parallel()
			}
			jvm := s.launch(t)
			checkService(t, s, jvm, load(t, jvm), enough)
		})
	}
}

func checkService(t *testing.T, s service, jvm *jvmtest.JVM, c *client, enough int64) {
	recording := record.Start(t, engine.Options{
		CPUFrequency: 4999, OffCPU: true, Alloc: true, SpanLinks: true, Endpoints: true, RequestSpans: true, Spans: true,
	}, jvm)
	cpu := samplesOfRequests(recording, jvm, enough)
	// A request that has handed its work over waits for it, which gives a span only if the tracer has sampled it.
	hasWaitSpan := func(report model.Report) bool {
		return slices.ContainsFunc(report.Spans, func(span model.Span) bool { return span.Parent != model.SpanID{} })
	}
	recording.Until("a wait's span", func() bool { return slices.ContainsFunc(recording.Reports(jvm.PID), hasWaitSpan) })
	recording.Stop()
	for _, report := range recording.Reports(jvm.PID) {
		for _, span := range report.Spans {
			assert.True(t, span.Parent == model.SpanID{} || isExported(span.Trace[15]&0xf), "a span in a trace that is not sampled: %+v", span)
		}
	}
	endpointOf := func(kind byte) string {
		if s.nameless {
			return ""
		}
		return "GET /" + pathOf(kind) + "/{kind}"
	}
	isNamed := func(sample model.Sample) bool {
		kind, _ := kindOf(sample)
		return sample.Endpoint == endpointOf(kind)
	}
	linked, named := cpu.Percent(cpu.Where(isLinked)), cpu.Percent(cpu.Where(isNamed))
	t.Logf("Of %d samples, %.2f%% have their id and %.2f%% their endpoint", cpu.Count(), linked, named)
	for kind := range byte(8) {
		some := cpu.Where(func(sample model.Sample) bool { k, _ := kindOf(sample); return k == kind })
		assert.Greater(t, some.Percent(some.Where(isLinked).Where(isNamed)), 90.0, "kind %d", kind)
	}
	assert.GreaterOrEqual(t, linked, 99.0)
	assert.GreaterOrEqual(t, named, 99.0)
	for _, profile := range []model.ProfileType{model.CPU, model.OffCPU, model.Alloc} {
		all := recording.Samples(jvm.PID, profile)
		assert.NotEmpty(t, all.Where(isLinked).Where(func(sample model.Sample) bool { return sample.Endpoint == endpointOf(2) }), profile)
		for _, sample := range all {
			_, sent := c.sent.Load(sample.Link.Trace)
			require.False(t, inRequest(sample) && isLinked(sample) && (!sent || isWrong(sample)), "%x in %s", sample.Link, record.Samples{sample})
			require.False(t, inRequest(sample) && sample.Endpoint != "" && !isNamed(sample), "%q in %s", sample.Endpoint, record.Samples{sample})
			if sent && sample.Endpoint != "" {
				require.Contains(t, []string{"GET", "GET /*", endpointOf(sample.Link.Trace[15] & 0xf)}, sample.Endpoint, "%s", record.Samples{sample})
			}
		}
	}
	assert.Equal(t, 1, recording.Log.FilterMessage("Reading the JVM's trace ids").Len())
	assert.Empty(t, recording.Log.FilterMessageSnippet("trace ids cannot be read").All())
}
