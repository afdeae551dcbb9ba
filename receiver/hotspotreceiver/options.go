//go:build linux && amd64

package hotspotreceiver

import (
	"errors"
	"fmt"
	"os"

	"go.opentelemetry.io/collector/pipeline"
	"go.opentelemetry.io/collector/pipeline/xpipeline"

	"github.com/jvmtap/jvmtap/internal/engine"
	format "github.com/jvmtap/jvmtap/internal/format/otlp"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/setting"
)

// engineOptions returns options for what is both enabled and consumed by one of these pipelines.
func (c *Config) engineOptions(consumed map[pipeline.Signal]bool) (engine.Options, error) {
	filter, err := c.filter()
	options := engine.Options{
		Filter: filter, Interval: c.CollectionInterval, MaxDepth: c.MaxDepth, ProbeBudget: float64(c.ProbeBudget),
		Spans: consumed[pipeline.SignalTraces], Logs: consumed[pipeline.SignalLogs], Metrics: consumed[pipeline.SignalMetrics],
		Events: map[model.EventName]model.EventOptions{}, ExactInlining: c.ExactInlining,
	}
	for i, dir := range c.DebugDirs {
		path, pathErr := setting.Path(dir, os.UserHomeDir)
		options.DebugDirs = append(options.DebugDirs, path)
		if pathErr != nil {
			err = errors.Join(err, fmt.Errorf("debug_dirs[%d] %w", i, pathErr))
		}
	}
	options.ThreadAllocation = options.Metrics && c.Metrics.JvmThreadAllocated.Enabled
	options.Executors = options.Metrics && c.Metrics.HasExecutors()
	options.WaitTime = options.Metrics && c.Metrics.JvmThreadWaitTime.Enabled
	options.Resident = c.Metrics.JvmMemoryResident.Enabled && (options.Metrics || options.Logs) ||
		options.Metrics && (c.Metrics.JvmContainerMemoryLimit.Enabled || c.Metrics.JvmContainerMemoryUsage.Enabled)

	profiles := consumed[xpipeline.SignalProfiles]
	// The metrics of endpoints add up samples, so they need the profiles taken even if no pipeline consumes those.
	totals := func(metric bool) bool { return metric && c.Endpoints && options.Metrics }
	cpuTotals, waitTotals := totals(c.Metrics.JvmEndpointCPUTime.Enabled), totals(c.Metrics.JvmEndpointWaitTime.Enabled)
	allocTotals := totals(c.Metrics.JvmEndpointAllocated.Enabled)
	options.EndpointTotals = cpuTotals || waitTotals || allocTotals
	options.Endpoints = c.Endpoints && (profiles || options.EndpointTotals || c.SpanLinks && options.Spans)
	if (profiles || cpuTotals) && c.Profiles.CPU.Enabled {
		options.CPUFrequency = c.Profiles.CPU.Frequency
	}
	options.Timestamps = profiles && c.ProfileLayout != format.Summed
	if profiles && c.Profiles.Wall.Enabled {
		options.WallFrequency = c.Profiles.Wall.Frequency
	}
	options.Alloc, options.Lock = (profiles || allocTotals) && c.Profiles.Alloc.Enabled, profiles && c.Profiles.Lock.Enabled
	options.OffCPU, options.LockOwner = (profiles || waitTotals) && c.Profiles.OffCPU.Enabled, profiles && c.Profiles.LockOwner.Enabled
	options.Native = profiles && c.Profiles.Native.Enabled
	options.Exceptions = profiles && c.Profiles.Exceptions.Enabled
	options.ExceptionCount = options.Metrics && c.Profiles.Exceptions.Enabled && c.Metrics.JvmExceptionCount.Enabled
	heapMetric := options.Metrics && (c.Metrics.JvmHeapClassSize.Enabled || c.Metrics.JvmHeapClassObjects.Enabled)
	if c.Profiles.Heap.Enabled && (profiles || heapMetric) {
		options.HeapInterval = c.Profiles.Heap.Interval
	}
	if profiles && c.Profiles.Holders.Enabled {
		options.HoldersInterval = c.Profiles.Holders.Interval
	}
	options.HoldersOnGrowth = profiles && c.Profiles.Holders.OnGrowth
	if options.HeapInterval != 0 || options.HoldersInterval != 0 || options.HoldersOnGrowth {
		options.MaxTraceGiB = c.Profiles.MaxTraceGiB
	}

	// The engine knows which events make spans and which make logs.
	records := options.Spans || options.Logs
	options.SpanLinks = c.SpanLinks && (profiles || records)
	options.RequestSpans = c.SpanLinks && options.Spans
	for name, event := range c.Events.byName() {
		if event.Enabled && (records || options.Metrics && c.Metrics.Counts(name)) {
			options.Events[name] = model.EventOptions{Threshold: event.Threshold, Stack: event.Stack && records}
		}
	}
	return options, err
}

func (c *Config) filter() (discovery.Filter, error) {
	include, includeErr := matchers("include", c.Include)
	exclude, excludeErr := matchers("exclude", c.Exclude)
	var filter discovery.Filter
	for _, m := range include {
		filter.Include = append(filter.Include, discovery.Matcher(m))
	}
	for _, m := range exclude {
		filter.Exclude = append(filter.Exclude, discovery.Matcher(m))
	}
	return filter, errors.Join(includeErr, excludeErr)
}
