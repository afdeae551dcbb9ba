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
			from = strings.TrimPrefix(from, "/src/")
			if !filepath.IsAbs(from) {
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

// container is the part of a Kubernetes container that the tests carry out.
type container struct {
	Args   []string
	Env    []struct{ Name, Value string }
	Mounts []struct {
		MountPath string `yaml:"mountPath"`
	} `yaml:"volumeMounts"`
	Security struct{ Capabilities struct{ Add []string } } `yaml:"securityContext"`
}

type agentManifest struct {
	config         string
	agent, sidecar container
}

func readDaemonSet(t *testing.T) agentManifest {
	t.Helper()
	var objects struct {
		Data map[string]string
		Spec struct {
			Template struct {
				Spec struct {
					Sidecars   []container `yaml:"initContainers"`
					Containers []container
				}
			}
		}
	}
	for document := range strings.SplitSeq(read(t, checkout(t, "deploy/kubernetes/daemonset.yaml")), "\n---\n") {
		require.NoError(t, yaml.Unmarshal([]byte(document), &objects))
	}
	pod := objects.Spec.Template.Spec
	return agentManifest{objects.Data["config.yaml"], pod.Containers[0], pod.Sidecars[0]}
}

// startSidecar runs the sidecar's own arguments, variables and config under contrib's feature gates. A processor that
// we have stands in for k8s_attributes.
func startSidecar(t *testing.T, sidecar container, gateway, secret string) {
	t.Helper()
	var env []string
	for _, variable := range sidecar.Env {
		switch variable.Name {
		case "GATEWAY":
			variable.Value = gateway
		case "CONFIG":
			before, rest, _ := strings.Cut(variable.Value, "processors:\n")
			_, after, _ := strings.Cut(rest, "\nexporters:")
			variable.Value = before + "processors: {memory_limiter: {check_interval: 1s, limit_mib: 1024}}\nexporters:" +
				strings.NewReplacer("k8s_attributes", "memory_limiter", " "+sidecar.Mounts[0].MountPath+"/", " "+secret+"/").Replace(after)
		}
		env = append(env, variable.Name+"="+variable.Value)
	}
	collector.Run(t, env, append([]string{collector.Binary(t), upstreamGates}, sidecar.Args...)...).Await(collector.Ready)
}

func TestImage(t *testing.T) {
	jvmtest.RequireRoot(t)
	collector.Busy(t, "busy")
	built := buildImage(t)
	// capsh starts in /, and a runtime in WORKDIR.
	c := built.start(t, "rw", readDaemonSet(t).agent.Security.Capabilities.Add, nil,
		append(built.cmd, collector.Quick, "--set=exporters::pprof::directory="+built.workdir+"/profiles"))
	c.AwaitBusyProfile(built.root + built.workdir + "/profiles/busy")
	c.Stop()
}

func TestImageAsTheDaemonSetRunsIt(t *testing.T) {
	jvmtest.RequireRoot(t)
	collector.Busy(t, "busy")
	const address = "127.0.0.1:4317"
	manifest, built, secret := readDaemonSet(t), buildImage(t), collector.Certificates(t)
	startSidecar(t, manifest.sidecar, address, secret)
	write(t, built.root+"/conf/config.yaml", manifest.config)
	agent := built.start(t, "ro", manifest.agent.Security.Capabilities.Add, []string{"POD_IP=127.0.0.1"},
		append(manifest.agent.Args, collector.Quick, threadLogs))
	agent.Await("Will retry the request")
	gateway := example(t, "gateway.yaml", []string{"GATEWAY=" + address, "TLS_DIR=" + secret}, "--set=service::telemetry::metrics::level=none")
	gateway.AwaitBusyProfile(gateway.Dir + "/profiles/busy")
	gateway.Until("all signals have arrived", func() bool { return written(t, gateway).haveAllSignals() })
	assert.Contains(t, get(t, "http://127.0.0.1:13133/"), "Server available")
	scraped, dashboard := get(t, "http://127.0.0.1:8888/metrics"), read(t, checkout(t, "deploy/grafana/dashboard.json"))
	for _, name := range []string{"otelcol_hotspot_samples_total", "otelcol_process_cpu_seconds_total", "otelcol_process_memory_rss_bytes"} {
		assert.Contains(t, scraped, "# TYPE "+name+" ")
		assert.Contains(t, dashboard, name)
	}
	agent.Stop()
}
