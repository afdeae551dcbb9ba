package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cilium/ebpf"
	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/collector"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// Inside its namespaces a collector with an empty include list sees only our JVMs.
func TestMain(m *testing.M) { collector.Isolate(m) }

const (
	interval = 10 * time.Second
	mebibyte = 1 << 20
)

// cpuOnly is the config of a collector that writes CPU profiles to files.
func cpuOnly(frequency int, every time.Duration) string {
	return fmt.Sprintf(`
receivers: {hotspot: {collection_interval: %s, profile_layout: timed, profiles: {cpu: {frequency: %d}, alloc: {enabled: false}, lock: {enabled: false}}}}
exporters: {pprof: {}}
service:
  pipelines: {profiles: {receivers: [hotspot], exporters: [pprof]}}
  telemetry: {metrics: {level: none}}
`, every, frequency)
}

// everything is a config with four pipelines, which sends OTLP to a second collector that is not charged.
func everything(b *testing.B, settings string) string {
	const pipelines = `
service:
  pipelines: {profiles: &all {receivers: [%s], exporters: [%s]}, traces: *all, metrics: *all, logs: *all}
  telemetry: {metrics: {level: none}, logs: {sampling: {enabled: false}}}
`
	address := collector.FreeAddress(b)
	collector.Start(b, fmt.Sprintf("receivers: {otlp: {protocols: {grpc: {endpoint: %q}}}}\nexporters: {debug: {}}"+pipelines, address, "otlp", "debug"), collector.ProfilesGate)
	return fmt.Sprintf("receivers: {hotspot: {%s}}\nexporters: {otlp_grpc: {endpoint: %q, tls: {insecure: true}}}"+pipelines, settings, address, "hotspot", "otlp_grpc")
}

// meter reads what a running collector has used.
type meter struct {
	*collector.Collector
	b *testing.B
}

func startMeter(b *testing.B, binary, config string) meter {
	jvmtest.RequireRoot(b)
	stats, err := ebpf.EnableStats(unix.BPF_STATS_RUN_TIME)
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, stats.Close()) })
	b.ReportMetric(0, "ns/op")
	return meter{collector.StartBinary(b, installed(b, binary), config, "--set=service.telemetry.logs.sampling.enabled=false"), b}
}

// installed copies a program, as if it had a host of its own. The kernel frees no page that another process maps, or that is not
// yet on disk.
func installed(b *testing.B, binary string) string {
	path := filepath.Join(b.TempDir(), filepath.Base(binary))
	output, err := exec.Command("cp", binary, path).CombinedOutput()
	require.NoError(b, err, "%s", output)
	unix.Sync()
	return path
}

// descriptors returns the numbers in /proc/PID/fdinfo of each BPF object, by its id.
func (m meter) descriptors(idField string) map[int64]map[string]int64 {
	paths, err := filepath.Glob(fmt.Sprintf("/proc/%d/fdinfo/*", m.PID))
	require.NoError(m.b, err)
	objects := map[int64]map[string]int64{}
	for _, path := range paths {
		text, _ := os.ReadFile(path) // It may have been closed since.
		fields := map[string]int64{}
		for line := range strings.Lines(string(text)) {
			name, value, _ := strings.Cut(line, ":")
			fields[name], _ = strconv.ParseInt(strings.TrimSpace(value), 10, 64)
		}
		// A link has its program's id too.
		if fields[idField] != 0 && (idField == "link_id" || fields["link_id"] == 0) {
			objects[fields[idField]] = fields
		}
	}
	return objects
}

type usage struct{ process, bpf, traps time.Duration }

func (u usage) total() time.Duration { return u.process + u.bpf + u.traps }

func (m meter) usage() usage {
	u := usage{process: cpuTime(m.PID), traps: m.traps()}
	for _, program := range m.descriptors("prog_id") {
		// The task iterator runs on the collector's own thread.
		if ebpf.ProgramType(program["prog_type"]) != ebpf.Tracing {
			u.bpf += time.Duration(program["run_time_ns"])
		}
	}
	return u
}

// over returns what each collector and a JVM use during one period.
func over(period time.Duration, meters []meter, jvmPID int) (used []usage, jvm time.Duration) {
	for _, m := range meters {
		used = append(used, m.usage())
	}
	jvmBefore := cpuTime(jvmPID)
	time.Sleep(period)
	for i, m := range meters {
		before, after := used[i], m.usage()
		used[i] = usage{after.process - before.process, after.bpf - before.bpf, after.traps - before.traps}
	}
	return used, cpuTime(jvmPID) - jvmBefore
}

// memory returns resident memory plus BPF maps, in MiB. A map that is also mapped counts once.
func (m meter) memory() float64 {
	proc, err := procfs.NewProc(m.PID)
	require.NoError(m.b, err)
	status, err := proc.NewStatus()
	require.NoError(m.b, err)
	bytes := int64(status.VmRSS) - m.mappedMapBytes()
	for id, fields := range m.descriptors("map_id") {
		bytes += fields["memlock"]
		if ebpf.MapType(fields["map_type"]) == ebpf.ArrayOfMaps {
			bytes += m.innerMapBytes(ebpf.MapID(id))
		}
	}
	return float64(bytes) / mebibyte
}

func (m meter) mappedMapBytes() (bytes int64) {
	smaps, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps", m.PID))
	require.NoError(m.b, err)
	for _, match := range regexp.MustCompile(`(?s)anon_inode:bpf-map\n.*?\nRss: +(\d+) kB`).FindAllSubmatch(smaps, -1) {
		kibibytes, err := strconv.ParseInt(string(match[1]), 10, 64)
		require.NoError(m.b, err)
		bytes += kibibytes << 10
	}
	return bytes
}

func (m meter) innerMapBytes(id ebpf.MapID) (bytes int64) {
	outer, err := ebpf.NewMapFromID(id)
	require.NoError(m.b, err)
	defer outer.Close()
	for slot := range outer.MaxEntries() {
		var inner *ebpf.Map
		if outer.Lookup(slot, &inner) == nil {
			bytes += int64(inner.MaxEntries() * inner.ValueSize())
			require.NoError(m.b, inner.Close())
		}
	}
	return bytes
}

func cpuTime(pid int) time.Duration { return observed.CPUTime(model.PID(pid)) }

func percent(part, whole time.Duration) float64 { return 100 * part.Seconds() / whole.Seconds() }

// report prints the median of some repeats and their spread: the range, or the quartiles of many.
func report(b *testing.B, unit string, values []float64) {
	require.NotEmpty(b, values)
	sorted := slices.Sorted(slices.Values(values))
	trim := len(sorted) / 4
	if len(sorted) < 8 {
		trim = 0
	}
	b.ReportMetric(sorted[len(sorted)/2], unit)
	b.Logf("%s: median %.3g, spread %.3g to %.3g, of %d", unit, sorted[len(sorted)/2], sorted[trim], sorted[len(sorted)-1-trim], len(sorted))
}
