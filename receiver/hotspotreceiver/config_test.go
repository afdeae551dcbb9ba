//go:build linux && amd64

package hotspotreceiver

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/confmaptest"
	"go.opentelemetry.io/collector/pipeline"
	"go.opentelemetry.io/collector/pipeline/xpipeline"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/record"
)

func parse(t *testing.T, text string) (*Config, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	conf, err := confmaptest.LoadConf(path)
	require.NoError(t, err)
	config := createDefaultConfig().(*Config)
	if err := conf.Unmarshal(config); err != nil {
		return nil, err
	}
	return config, confmap.Validate(config)
}

var allSignals = []pipeline.Signal{xpipeline.SignalProfiles, pipeline.SignalTraces, pipeline.SignalMetrics, pipeline.SignalLogs}

func optionsOf(t *testing.T, text string, signals ...pipeline.Signal) engine.Options {
	t.Helper()
	config, err := parse(t, text)
	require.NoError(t, err)
	consumed := map[pipeline.Signal]bool{}
	for _, signal := range signals {
		consumed[signal] = true
	}
	options, err := config.engineOptions(consumed)
	require.NoError(t, err)
	return options
}

func TestTheTestbedHasTheShippedOptions(t *testing.T) {
	conf, err := confmaptest.LoadConf("../../deploy/config.yaml")
	require.NoError(t, err)
	section, err := conf.Sub("receivers::hotspot")
	require.NoError(t, err)
	text, err := json.Marshal(section.ToStringMap())
	require.NoError(t, err)
	assert.Equal(t, optionsOf(t, string(text), allSignals...), record.Shipped())
}

func TestDefaults(t *testing.T) {
	want := engine.Options{
		Interval: 10 * time.Second, MaxDepth: 2048, CPUFrequency: 19, Timestamps: true, Alloc: true, Lock: true, OffCPU: true, LockOwner: true, ProbeBudget: 0.01,
		Spans: true, Logs: true, Metrics: true, Resident: true, WaitTime: true, Executors: true, HoldersOnGrowth: true, MaxTraceGiB: 8,
		Events: map[model.EventName]model.EventOptions{
			"gc": {}, "safepoint": {}, "vm_operation": {}, "class_init": {Threshold: 10 * time.Millisecond},
			"compile": {Threshold: 100 * time.Millisecond}, "monitor": {Threshold: 10 * time.Millisecond}, "out_of_memory": {Stack: true},
			"deadlock": {Threshold: 5 * time.Second}, "stuck_pool": {Threshold: 5 * time.Second},
			"system_gc": {Stack: true}, "deoptimization_storm": {}, "thread_leak": {Stack: true}, "class_loader_leak": {},
		},
	}
	page, err := os.ReadFile("../../docs/configuration.md")
	require.NoError(t, err)
	documented := regexp.MustCompile("(?s)## Defaults.*?hotspot:\n(.*?)```").FindSubmatch(page)
	require.NotNil(t, documented)
	for _, text := range []string{
		"", string(documented[1]), "include:\nexclude:\nprofiles:\nevents:\nmetrics:\nresource_attributes:\nmax_depth:\nspan_links:\nprofile_layout:\nprobe_budget:\n",
		"profiles:\n  cpu:\n  heap: {}\nevents:\n  gc:\n  monitor: {threshold: }\n  compile: {}\nmetrics:\n  jvm.gc.duration:\n  jvm.cpu.time:\n",
	} {
		assert.Equal(t, want, optionsOf(t, text, allSignals...), text)
		assert.Equal(t, want, optionsOf(t, "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n"), allSignals...), text)
		config, err := parse(t, text)
		require.NoError(t, err)
		assert.Equal(t, createDefaultConfig().(*Config).Metrics.GCDuration, config.Metrics.GCDuration)
		assert.True(t, config.Metrics.JvmCPUTime.Enabled)
	}
}

func TestEveryEventKeyReachesItsEvent(t *testing.T) {
	require.Len(t, (&EventsConfig{}).byName(), len(engine.EventNames()))
	for _, name := range engine.EventNames() {
		options := optionsOf(t, "events: {"+string(name)+": {enabled: true, threshold: 7ms, stack: true}}", allSignals...)
		assert.Equal(t, model.EventOptions{Threshold: 7 * time.Millisecond, Stack: true}, options.Events[name], name)
	}
}

func TestFilterAndBudget(t *testing.T) {
	options := optionsOf(t, "include: [{pid: 7, user: '^app$'}]\nexclude: [{main: 'GradleDaemon$'}]\nprobe_budget: 2.5 %")
	assert.EqualValues(t, 7, options.Filter.Include[0].PID)
	assert.Equal(t, "^app$", options.Filter.Include[0].User.String())
	assert.Nil(t, options.Filter.Include[0].Main)
	assert.Equal(t, "GradleDaemon$", options.Filter.Exclude[0].Main.String())
	assert.InDelta(t, 0.025, options.ProbeBudget, 1e-9)
	assert.InDelta(t, 0.02, optionsOf(t, "probe_budget: 0.02").ProbeBudget, 1e-9)
	assert.Zero(t, optionsOf(t, "probe_budget: 0").ProbeBudget)
}

func TestLinksAndTimes(t *testing.T) {
	const text = "span_links: true"
	for signal, want := range map[pipeline.Signal][2]bool{
		xpipeline.SignalProfiles: {true, true}, pipeline.SignalTraces: {true, false}, pipeline.SignalLogs: {true, false}, pipeline.SignalMetrics: {},
	} {
		options := optionsOf(t, text, signal)
		assert.Equal(t, want, [2]bool{options.SpanLinks, options.Timestamps}, signal)
	}
	assert.False(t, optionsOf(t, "profile_layout: summed", xpipeline.SignalProfiles).Timestamps)
}

func TestTheMetricsOfEndpointsTakeTheProfilesThatTheyNeed(t *testing.T) {
	options := optionsOf(t, "endpoints: true\nmetrics: {jvm.endpoint.allocated: {enabled: false}}", pipeline.SignalMetrics)
	assert.True(t, options.Endpoints && options.EndpointTotals && options.OffCPU)
	assert.Equal(t, 19, options.CPUFrequency)
	assert.False(t, options.Alloc || options.Lock || options.Timestamps)

	options = optionsOf(t, "endpoints: true", xpipeline.SignalProfiles)
	assert.True(t, options.Endpoints)
	assert.False(t, options.EndpointTotals)
	assert.False(t, optionsOf(t, "endpoints: true", pipeline.SignalLogs).Endpoints)
	assert.False(t, optionsOf(t, "", allSignals...).Endpoints)
}

func TestDebugDirs(t *testing.T) {
	t.Setenv("HOME", "/home/op")
	assert.Equal(t, []string{"/srv/debug", "/home/op/debug"}, optionsOf(t, "debug_dirs: [/srv/debug, ~/debug]").DebugDirs)
	_, err := parse(t, "debug_dirs: ['']")
	assert.ErrorContains(t, err, "debug_dirs[0] is empty")
}

func TestDurationsTakeDays(t *testing.T) {
	options := optionsOf(t, "profiles: {heap: {enabled: true, interval: 1d}}\nevents: {gc: {threshold: 1w}}", allSignals...)
	assert.Equal(t, 24*time.Hour, options.HeapInterval)
	assert.Equal(t, 168*time.Hour, options.Events[model.GC].Threshold)
}

func TestHoldersNeedAProfilesPipeline(t *testing.T) {
	const config = "profiles: {holders: {enabled: true}, max_trace_gib: 32}"
	options := optionsOf(t, config, xpipeline.SignalProfiles)
	assert.Equal(t, 15*time.Minute, options.HoldersInterval)
	assert.Equal(t, 32, options.MaxTraceGiB)
	assert.Zero(t, optionsOf(t, config, pipeline.SignalMetrics).HoldersInterval)
	assert.False(t, optionsOf(t, "", pipeline.SignalMetrics).HoldersOnGrowth)
	assert.False(t, optionsOf(t, "profiles: {holders: {on_growth: false}}", allSignals...).HoldersOnGrowth)
}

func TestOnlyWhatIsConsumedIsAttached(t *testing.T) {
	const profiles = "profiles: {wall: {enabled: true}, heap: {enabled: true}}\n"
	assert.Equal(t, engine.Options{
		Interval: 10 * time.Second, MaxDepth: 2048, ProbeBudget: 0.01, Events: map[model.EventName]model.EventOptions{},
		CPUFrequency: 19, Timestamps: true, WallFrequency: 5, Alloc: true, Lock: true, OffCPU: true, LockOwner: true, HeapInterval: 5 * time.Minute, MaxTraceGiB: 8,
		HoldersOnGrowth: true,
	}, optionsOf(t, profiles+"metrics: {jvm.thread.allocated: {enabled: true}}", xpipeline.SignalProfiles))

	traces := optionsOf(t, profiles, pipeline.SignalTraces)
	assert.Equal(t, engine.Options{Interval: 10 * time.Second, MaxDepth: 2048, ProbeBudget: 0.01, Spans: true, Events: traces.Events}, traces)

	metrics := optionsOf(t, profiles+"metrics: {jvm.thread.allocated: {enabled: true}}", pipeline.SignalMetrics)
	assert.True(t, metrics.ThreadAllocation)
	assert.NotZero(t, metrics.HeapInterval)
	assert.Contains(t, metrics.Events, model.GC)
	assert.False(t, metrics.Events[model.OutOfMemory].Stack)
	assert.Zero(t, optionsOf(t, "", pipeline.SignalMetrics).HeapInterval)

	metrics = optionsOf(t, profiles+`metrics:
  jvm.heap.class.size: {enabled: false}
  jvm.heap.class.objects: {enabled: false}
  jvm.memory.resident: {enabled: false}
  jvm.container.memory.limit: {enabled: false}
  jvm.container.memory.usage: {enabled: false}
  jvm.thread.wait.time: {enabled: false}
  jvm.gc.duration: {enabled: false}`, pipeline.SignalMetrics)
	assert.False(t, metrics.WaitTime)
	assert.False(t, metrics.Resident)
	assert.True(t, optionsOf(t, "", pipeline.SignalLogs).Resident, "for the record of a kill")
	assert.Zero(t, metrics.HeapInterval)
	assert.NotContains(t, metrics.Events, model.GC)
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"interval: 5s":                                    "invalid keys: interval",
		"profils:":                                        "invalid keys: profils",
		"profiles: {cpus: {enabled: true}}":               "invalid keys: cpus",
		"events: {gcs: {enabled: true}}":                  "invalid keys: gcs",
		"events: {gc: {enable: true}}":                    "invalid keys: enable",
		"include: [{name: a}]":                            "invalid keys: name",
		"metrics: {jvm.heap: {enabled: true}}":            "invalid keys: jvm.heap",
		"metrics: {jvm.cpu.time: {enable: true}}":         "invalid keys: enable",
		"metrics: {jvm.gc.duration: {attributes: [why]}}": `no attribute "why"`,
		"metrics: {jvm.memory.used: {attributes: [why]}}": "attribute why",
		"include:\n  -\n":                                 "include[0] is empty",
		"exclude: [{pid: 1}, {main: ''}]":                 "exclude[1] is empty",
		"events: {park: {threshold: 10}}":                 "write it like 10ms",
		"collection_interval: 10":                         "with a unit",
		"collection_interval: 1 min":                      `collection_interval: "1 min" is not a duration: write`,
		"collection_interval: 1d":                         "give 100ms to 1h",
		"events: {gc: {enable: }}":                        "invalid keys: enable",
		"profile_layout: timestamps":                      "choose summed or timed",
		"probe_budget: 1":                                 "such as 1%",
		"probe_budget: .nan":                              "such as 1%",
		"probe_budget: 1,5%":                              "not a share",
	} {
		_, err := parse(t, text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestEveryErrorIsReported(t *testing.T) {
	_, err := parse(t, `
include: [{pid: -1, main: '*.jar'}, {pid: 4294967297}]
collection_interval: 0s
max_depth: 100000
probe_budget: -1%
profiles: {cpu: {frequency: 0}, wall: {enabled: true, frequency: 100000}, heap: {enabled: true, interval: 1ms},
  holders: {enabled: true, interval: 1ms}, max_trace_gib: -1}
events: {gc: {threshold: -1s}}`)
	for _, key := range []string{
		"include[0]::pid", "include[0]::main", "include[1]::pid", "collection_interval", "max_depth", "probe_budget",
		"cpu::frequency", "wall::frequency", "heap::interval", "holders::interval", "max_trace_gib", "gc::threshold",
	} {
		assert.ErrorContains(t, err, key)
	}
}

func TestExceptionsWalkOnlyForAProfilesPipeline(t *testing.T) {
	for signal, want := range map[pipeline.Signal][2]bool{xpipeline.SignalProfiles: {true, false}, pipeline.SignalMetrics: {false, true}, pipeline.SignalLogs: {}} {
		options := optionsOf(t, "profiles: {exceptions: {enabled: true}}", signal)
		assert.Equal(t, want, [2]bool{options.Exceptions, options.ExceptionCount}, signal)
	}
}
