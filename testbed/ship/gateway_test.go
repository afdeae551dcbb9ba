//go:build ship

package ship_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/collector"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// batches maps each batch that a collector wrote, by its whole content, to its signal.
type batches map[string]string

func written(t *testing.T, collectors ...*collector.Collector) batches {
	t.Helper()
	found := batches{}
	for _, c := range collectors {
		text, err := os.ReadFile(c.Dir + "/telemetry.jsonl")
		if !errors.Is(err, fs.ErrNotExist) {
			require.NoError(t, err)
		}
		for line := range strings.Lines(string(text)) {
			if strings.HasSuffix(line, "\n") {
				found[line] = strings.Split(line, `"`)[1]
			}
		}
		for _, path := range glob(t, c.Dir+"/profiles/*/cpu-*.pb.gz") {
			found[filepath.Base(filepath.Dir(path))+collector.ReadProfile(t, path).String()] = "profiles"
		}
	}
	return found
}

func (b batches) without(other batches) batches {
	rest := batches{}
	for content, signal := range b {
		if other[content] == "" {
			rest[content] = signal
		}
	}
	return rest
}

func (b batches) haveAllSignals() bool {
	seen := map[string]bool{}
	for _, signal := range b {
		seen[signal] = true
	}
	return seen["profiles"] && seen["resourceSpans"] && seen["resourceMetrics"] && seen["resourceLogs"]
}

// keepCopies makes an agent also write what it sends, in the way that the gateway writes what it gets.
const keepCopies = `--config=yaml:
exporters: {pprof: {}, file: {path: telemetry.jsonl, flush_interval: 100ms}}
service:
  telemetry: {metrics: {level: none}}
  pipelines:
    profiles: {exporters: [otlp_grpc, pprof]}
    traces: {exporters: [otlp_grpc, file]}
    metrics: {exporters: [otlp_grpc, file]}
    logs: {exporters: [otlp_grpc, file]}`

func TestNothingIsLostWhileTheGatewayRestarts(t *testing.T) {
	jvmtest.RequireRoot(t)
	env := []string{"GATEWAY=127.0.0.1:4317", "TLS_DIR=" + collector.Certificates(t)}
	first := example(t, "gateway.yaml", env)
	var agents []*collector.Collector
	for _, service := range []string{"east", "west"} {
		collector.Busy(t, service)
		agents = append(agents, example(t, "agent.yaml", env, collector.Quick, keepCopies, threadLogs,
			"--config=yaml:receivers::hotspot::include: [{service_name: "+service+"}]"))
	}
	first.AwaitBusyProfile(first.Dir + "/profiles/east")
	first.AwaitBusyProfile(first.Dir + "/profiles/west")
	first.Until("all signals arrived", func() bool { return written(t, first).haveAllSignals() })

	first.Stop()
	delivered := written(t, first)
	for _, agent := range agents {
		agent.Until("all signals wait for the gateway", func() bool { return written(t, agent).without(delivered).haveAllSignals() })
		agent.Await("Will retry")
	}

	second := example(t, "gateway.yaml", env)
	waiting := written(t, agents...).without(delivered)
	second.Until("all that waited has arrived", func() bool { return len(waiting.without(written(t, second))) == 0 })
	t.Logf("%d batches arrived before the restart, and %d waited", len(delivered), len(waiting))
	for _, agent := range agents {
		agent.Stop()
	}
	second.Stop()
}
