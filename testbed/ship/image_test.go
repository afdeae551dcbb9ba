//go:build ship

package ship_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/jvmtap/jvmtap/testbed/collector"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

type image struct {
	root, workdir   string
	entrypoint, cmd []string
}

// buildImage carries out the Dockerfile's last stage. This machine and checkout stand in for the build stage.
func buildImage(t *testing.T) image {
	t.Helper()
	build, last, found := strings.Cut(read(t, checkout(t, "deploy/Dockerfile")), "\nFROM scratch\n")
	require.True(t, found)
	require.Contains(t, build, "WORKDIR /src\n")
	require.Contains(t, build, "make release")
	built := image{root: t.TempDir()}
	for line := range strings.Lines(last) {
		instruction, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch instruction {
		case "COPY":
			from, to, _ := strings.Cut(strings.TrimPrefix(rest, "--from=build "), " ")
			if from = strings.TrimPrefix(from, "/src/"); !filepath.IsAbs(from) {
				from = checkout(t, from)
			}
			run(t, "install", "-D", from, built.root+to)
		case "WORKDIR":
			built.workdir = rest
			require.NoError(t, os.MkdirAll(built.root+rest, 0o755))
		case "ENTRYPOINT":
			require.NoError(t, json.Unmarshal([]byte(rest), &built.entrypoint))
		case "CMD":
			require.NoError(t, json.Unmarshal([]byte(rest), &built.cmd))
		default:
			t.Fatalf("teach this test %q", line)
		}
	}
	return built
}

// start runs the image as a runtime would with the host's PID namespace: as root with only some capabilities,
// in mount and cgroup namespaces of its own, with nothing but /proc and a read-only /sys added.
func (i image) start(t *testing.T, rootMode string, capabilities, env, args []string) *collector.Collector {
	t.Helper()
	const script = `set -e; cd "$1"; mkdir proc sys; mount --bind -o "$2" "$1" "$1"; cd "$1"
		mount -t proc proc proc; mount -t sysfs -o ro sysfs sys; shift 2; exec "$@"`
	var dropped []string
	for name := range strings.FieldsSeq(run(t, "setpriv", "--list-caps")) {
		if !slices.Contains(capabilities, strings.ToUpper(name)) {
			dropped = append(dropped, "cap_"+name)
		}
	}
	c := collector.Run(t, env, slices.Concat(
		[]string{"unshare", "--mount", "--cgroup", "sh", "-c", script, "sh", i.root, rootMode},
		[]string{"capsh", "--drop=" + strings.Join(dropped, ","), "--chroot=" + i.root, "--shell=" + i.entrypoint[0], "--"},
		i.entrypoint[1:], args)...)
	c.Await(collector.Ready)
	return c
}

type agentManifest struct {
	config, namesConfig string
	args, capabilities  []string
}

func readDaemonSet(t *testing.T) agentManifest {
	t.Helper()
	var objects struct {
		Data map[string]string
		Spec struct {
			Template struct {
				Spec struct {
					Sidecars []struct {
						Env []struct{ Name, Value string }
					} `yaml:"initContainers"`
					Containers []struct {
						Args     []string
						Security struct{ Capabilities struct{ Add []string } } `yaml:"securityContext"`
					}
				}
			}
		}
	}
	for document := range strings.SplitSeq(read(t, checkout(t, "deploy/kubernetes/daemonset.yaml")), "\n---\n") {
		require.NoError(t, yaml.Unmarshal([]byte(document), &objects))
	}
	container := objects.Spec.Template.Spec.Containers[0]
	variables := objects.Spec.Template.Spec.Sidecars[0].Env
	return agentManifest{objects.Data["config.yaml"], variables[len(variables)-1].Value, container.Args, container.Security.Capabilities.Add}
}

func TestImage(t *testing.T) {
	jvmtest.RequireRoot(t)
	collector.Busy(t, "busy")
	built := buildImage(t)
	// capsh starts in /, and a runtime in WORKDIR.
	c := built.start(t, "rw", readDaemonSet(t).capabilities, nil,
		append(built.cmd, collector.Quick, "--set=exporters::pprof::directory="+built.workdir+"/profiles"))
	c.AwaitBusyProfile(built.root + built.workdir + "/profiles/busy")
	c.Stop()
}

func TestImageAsTheDaemonSetRunsIt(t *testing.T) {
	jvmtest.RequireRoot(t)
	collector.Busy(t, "busy")
	gateway := collector.Start(t, `
receivers: {otlp: {protocols: {grpc: {endpoint: "127.0.0.1:4317"}}}}
exporters: {pprof: {}, debug: {verbosity: normal}}
service:
  telemetry: {metrics: {level: none}}
  pipelines:
    profiles: {receivers: [otlp], exporters: [pprof]}
    traces: {receivers: [otlp], exporters: [debug]}
    metrics: {receivers: [otlp], exporters: [debug]}
    logs: {receivers: [otlp], exporters: [debug]}
`)
	manifest, built := readDaemonSet(t), buildImage(t)
	// The sidecar's own config, with a processor that we have in place of k8s_attributes.
	before, rest, _ := strings.Cut(manifest.namesConfig, "processors:\n")
	_, after, _ := strings.Cut(rest, "\nexporters:")
	collector.Start(t, before+"processors: {memory_limiter: {check_interval: 1s, limit_mib: 1024}}\nexporters:"+strings.ReplaceAll(after, "k8s_attributes", "memory_limiter"))
	write(t, built.root+"/conf/config.yaml", manifest.config)
	agent := built.start(t, "ro", manifest.capabilities, []string{"POD_IP=127.0.0.1", "GATEWAY=127.0.0.1:4317"},
		append(manifest.args, collector.Quick))
	gateway.AwaitBusyProfile(gateway.Dir + "/profiles/busy")
	gateway.Await("jvm.safepoint.sync")
	gateway.Await("jvm.memory.used")
	assert.Contains(t, get(t, "http://127.0.0.1:13133/"), "Server available")
	scraped, dashboard := get(t, "http://127.0.0.1:8888/metrics"), read(t, checkout(t, "deploy/grafana/dashboard.json"))
	for _, name := range []string{"otelcol_hotspot_samples_total", "otelcol_process_cpu_seconds_total", "otelcol_process_memory_rss_bytes"} {
		assert.Contains(t, scraped, "# TYPE "+name+" ")
		assert.Contains(t, dashboard, name)
	}
	agent.Stop()
}
