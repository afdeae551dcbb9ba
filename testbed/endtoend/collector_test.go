package endtoend

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/open-telemetry/sig-profiling/profcheck"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	wire "go.opentelemetry.io/proto/otlp/profiles/v1development"
	"google.golang.org/protobuf/proto"

	"github.com/jvmtap/jvmtap/testbed/collector"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

func TestMain(m *testing.M) { collector.Isolate(m) }

const quiet = "  telemetry: {metrics: {level: none}}\n"

// wireRecorder is an OTLP/HTTP server that keeps the profiles as they arrive.
func wireRecorder(t *testing.T) (endpoint string, received func() []*wire.ProfilesData) {
	var mu sync.Mutex
	var all []*wire.ProfilesData
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := &http.Server{Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		// An export request has the same fields as ProfilesData.
		data := &wire.ProfilesData{}
		if assert.NoError(t, err) && assert.NoError(t, proto.Unmarshal(body, data)) {
			mu.Lock()
			defer mu.Unlock()
			all = append(all, data)
		}
	})}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { assert.NoError(t, server.Shutdown(context.Background())) })
	return "http://" + listener.Addr().String(), func() []*wire.ProfilesData {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(all)
	}
}

func TestProfilesReachASecondCollector(t *testing.T) {
	t.Parallel()
	jvmtest.RequireRoot(t)
	recorder, received := wireRecorder(t)
	address := collector.FreeAddress(t)
	second := collector.Start(t, fmt.Sprintf(`
receivers: {otlp: {protocols: {grpc: {endpoint: %q}}}}
exporters:
  pprof:
  otlp_http: {endpoint: %q, compression: none}
service:
  pipelines: {profiles: {receivers: [otlp], exporters: [pprof, otlp_http]}}
`+quiet, address, recorder), collector.ProfilesGate)

	jvm := jvmtest.SQL(t, jvmtest.Default(t), "-Xmx128m")
	telemetry := collector.FreeAddress(t)
	_, port, _ := strings.Cut(telemetry, ":")
	first := collector.Start(t, fmt.Sprintf(`
receivers: {hotspot: {include: [{pid: %d}], collection_interval: 1s, max_depth: 12, profiles: {cpu: {frequency: 499}}}}
exporters: {otlp_grpc: {endpoint: %q, tls: {insecure: true}}}
service:
  pipelines: {profiles: {receivers: [hotspot], exporters: [otlp_grpc]}}
  telemetry: {metrics: {readers: [{pull: {exporter: {prometheus: {host: 127.0.0.1, port: %s}}}}]}}
`, jvm.PID, address, port), collector.ProfilesGate)

	first.Until("a count of truncated stacks in the collector's own metrics", func() bool {
		response, err := http.Get("http://" + telemetry + "/metrics")
		require.NoError(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		return bytes.Contains(body, []byte(`cause="truncated"`))
	})
	first.Until("profiles", func() bool { return len(received()) >= 2 })
	first.Stop()
	second.Stop()

	for _, data := range received() {
		require.NoError(t, profcheck.ConformanceChecker{CheckDictionaryDuplicates: true, CheckSampleTimestampShape: true}.Check(data))
	}
	files, err := filepath.Glob(filepath.Join(second.Dir, fmt.Sprintf("profiles/Sql/cpu-%d-*.pb.gz", jvm.PID)))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	pprof := exec.Command("go", append([]string{"tool", "pprof", "-top", "-lines", "-symbolize=none"}, files...)...)
	top, err := pprof.CombinedOutput()
	require.NoError(t, err, "%s", top)
	assert.Contains(t, string(top), "Type: cpu")
	assert.Regexp(t, `org\.h2\.\S+ \w+\.java:\d+`, string(top))
}

// How many pages go depends on the file system, so the amount is the benchmark's to measure.
func TestTheProgramsPagesComeBackOneByOne(t *testing.T) {
	t.Parallel()
	c := collector.Start(t, fmt.Sprintf(`
receivers: {otlp: {protocols: {grpc: {endpoint: %q}}}}
exporters: {debug: {}}
service:
  pipelines: {logs: {receivers: [otlp], exporters: [debug]}}
`+quiet, collector.FreeAddress(t)))
	c.Until("MADV_RANDOM on the program's code", func() bool {
		mappings, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps", c.PID))
		require.NoError(t, err)
		return regexp.MustCompile(`VmFlags: rd ex .* rr `).Match(mappings)
	})
	c.Stop()
}

func TestBadStartsStopWithOneMessage(t *testing.T) {
	t.Parallel()
	jvmtest.RequireRoot(t)
	for name, c := range map[string]struct{ section, message, wrapper string }{
		"wrong key":     {section: "{max_dept: 5}", message: "max_dept"},
		"wrong value":   {section: "{max_depth: -1}", message: "max_depth"},
		"no privileges": {section: "{}", message: "run as root", wrapper: "setpriv --bounding-set=-all --inh-caps=-all"},
		"no BTF":        {section: "{}", message: "CONFIG_DEBUG_INFO_BTF", wrapper: "unshare --mount sh hide-btf"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			require.NoError(t, os.WriteFile(filepath.Join(dir, "hide-btf"), []byte(`mount -t tmpfs none /sys/kernel/btf && exec "$@"`), 0o644))
			config := "yaml:{receivers: {hotspot: " + c.section + "}, exporters: {pprof: {}}, service: {telemetry: {metrics: {level: none}}," +
				" pipelines: {profiles: {receivers: [hotspot], exporters: [pprof]}}}}"
			command := append(strings.Fields(c.wrapper), "timeout", "60", collector.Binary(t), collector.ProfilesGate, "--config", config)
			run := exec.Command(command[0], command[1:]...)
			run.Dir = dir
			output, err := run.CombinedOutput()
			require.Error(t, err)
			assert.Equal(t, 1, run.ProcessState.ExitCode())
			assert.Contains(t, string(output), c.message)
		})
	}
}
