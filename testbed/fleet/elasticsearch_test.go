//go:build fleet

package fleet_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/jvmtap/jvmtap/testbed/collector"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// toFile has the receiver that examples/contrib/elasticsearch.yaml asks for. The low max_depth brings out markers.
const toFile = `
receivers:
  hotspot:
    span_links: true
    profiles: {alloc: {enabled: false}, lock: {enabled: false}, lock_owner: {enabled: false}, off_cpu: {enabled: false}, holders: {on_growth: false}}
    max_depth: 8
    events: {thread: {enabled: true}}
exporters:
  pprof:
  file/profiles: {path: profiles.jsonl}
  file/traces: {path: traces.jsonl}
  file/metrics: {path: metrics.jsonl}
  file/logs: {path: logs.jsonl}
service:
  telemetry: {metrics: {level: none}}
  pipelines:
    profiles: {receivers: [hotspot], exporters: [pprof, file/profiles]}
    traces: {receivers: [hotspot], exporters: [file/traces]}
    metrics: {receivers: [hotspot], exporters: [file/metrics]}
    logs: {receivers: [hotspot], exporters: [file/logs]}
`

// document has the fields of all indices that the test reads.
type document struct {
	id        string
	Stack     string                     `json:"Stacktrace.id"`
	Service   string                     `json:"service.name"`
	Host      string                     `json:"host.name"`
	Frames    string                     `json:"Stacktrace.frame.ids"`
	Functions []string                   `json:"Stackframe.function.name"`
	Metrics   map[string]json.RawMessage `json:"metrics"`
}

// sentBy returns all that a collector has written as OTLP JSON.
func sentBy(t *testing.T, c *collector.Collector) (lines []byte) {
	t.Helper()
	for _, signal := range []string{"profiles", "traces", "metrics", "logs"} {
		text, err := os.ReadFile(c.Dir + "/" + signal + ".jsonl")
		require.NoError(t, err)
		lines = append(lines, text...)
	}
	return lines
}

// throughExporter returns the documents that a stand-in for the bulk API got, by index, and the exporter's complaints.
func throughExporter(t *testing.T, sent []byte) (indices map[string][]document, complaints string) {
	t.Helper()
	var mu sync.Mutex
	indices = map[string][]document{}
	bulk := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		body, err := gzip.NewReader(r.Body)
		if !assert.NoError(t, err, r.URL) {
			return
		}
		var items []string
		for lines := json.NewDecoder(body); lines.More(); {
			var action map[string]struct {
				Index string `json:"_index"`
				ID    string `json:"_id"`
			}
			var d document
			if !assert.NoError(t, lines.Decode(&action)) || !assert.NoError(t, lines.Decode(&d)) {
				return
			}
			for verb, target := range action {
				d.id = target.ID
				indices[target.Index] = append(indices[target.Index], d)
				items = append(items, fmt.Sprintf(`{%q: {"_index": %q, "status": 201}}`, verb, target.Index))
			}
		}
		w.Header().Set("X-Elastic-Product", "Elasticsearch")
		_, _ = fmt.Fprintf(w, `{"errors": false, "items": [%s]}`, strings.Join(items, ",")) // The exporter would complain.
	}))
	exporter := exec.Command(inRepo(t, "_build/fleet/elasticsearch"), bulk.URL)
	exporter.Stdin = bytes.NewReader(sent)
	output, err := exporter.CombinedOutput()
	bulk.Close()
	require.NoError(t, err, "%s", output)
	return indices, string(output)
}

type counts struct{ spans, logs, points int }

func countSent(t *testing.T, text []byte) (sent counts) {
	t.Helper()
	for line := range bytes.Lines(text) {
		// Each reader finds nothing in another signal's line.
		traces, err := new(ptrace.JSONUnmarshaler).UnmarshalTraces(line)
		require.NoError(t, err)
		logs, err := new(plog.JSONUnmarshaler).UnmarshalLogs(line)
		require.NoError(t, err)
		metrics, err := new(pmetric.JSONUnmarshaler).UnmarshalMetrics(line)
		require.NoError(t, err)
		sent = counts{sent.spans + traces.SpanCount(), sent.logs + logs.LogRecordCount(), sent.points + metrics.DataPointCount()}
	}
	return sent
}

func TestElasticsearch(t *testing.T) {
	jvmtest.RequireRoot(t)
	startCheckout(t, "2")
	agent := collector.Start(t, toFile, collector.Quick)
	agent.Until("many samples, and a marker", func() bool {
		samples := written(t, agent, "cpu")
		_, count := total(samples, func(s sample) bool { return s.has("Checkout.work") })
		return count >= 300 && slices.ContainsFunc(samples, func(s sample) bool { return s.has("[truncated]") })
	})
	agent.Stop()
	indices, complaints := throughExporter(t, sentBy(t, agent))
	assert.Empty(t, complaints)

	want := map[string]int64{}
	for _, s := range written(t, agent, "cpu") {
		want[strings.Join(slices.DeleteFunc(s.names, func(name string) bool { return name == "" }), ";")] += s.count
	}
	assert.Equal(t, want, storedStacks(t, indices))

	sent := countSent(t, sentBy(t, agent))
	stored := counts{spans: len(indices["traces-hotspotreceiver.otel-default"]), logs: len(indices["logs-hotspotreceiver.otel-default"])}
	for _, d := range indices["metrics-hotspotreceiver.otel-default"] {
		stored.points += len(d.Metrics)
	}
	t.Logf("%d samples of %d stacks, and %+v", len(indices["profiling-events-all"]), len(want), stored)
	assert.Positive(t, min(sent.spans, sent.logs, sent.points))
	assert.Equal(t, sent, stored)
}

// storedStacks joins the three profiling indices, as Kibana does, and counts the events by their names, leaf first.
func storedStacks(t *testing.T, indices map[string][]document) map[string]int64 {
	const frameIDLength = 32
	functions, stacks, events := map[string][]string{}, map[string]string{}, map[string]int64{}
	for _, frame := range indices["profiling-stackframes"] {
		functions[frame.id] = frame.Functions
	}
	for _, stack := range indices["profiling-stacktraces"] {
		var names []string
		for id := range slices.Chunk([]byte(stack.Frames), frameIDLength) {
			names = slices.Concat(functions[string(id)], names)
		}
		stacks[stack.id] = strings.Join(names, ";")
	}
	for _, event := range indices["profiling-events-all"] {
		require.Equal(t, "checkout", event.Service)
		require.NotEmpty(t, event.Host)
		events[stacks[event.Stack]]++
	}
	return events
}

// This is why the example turns the other profiles off.
func TestElasticsearchRefusesOtherProfiles(t *testing.T) {
	jvmtest.RequireRoot(t)
	startCheckout(t, "1")
	agent := collector.Start(t, toFile, collector.Quick, "--set=receivers::hotspot::profiles::alloc::enabled=true")
	agent.Until("there is an alloc profile", func() bool { return len(written(t, agent, "alloc")) > 0 })
	agent.Stop()
	_, complaints := throughExporter(t, sentBy(t, agent))
	assert.Contains(t, complaints, "alloc_space")
}
