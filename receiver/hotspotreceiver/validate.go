package hotspotreceiver

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
)

const (
	minInterval, maxInterval = 100 * time.Millisecond, time.Hour
	minHeapInterval          = time.Second
)

// Validate reports every wrong value, with its remedy.
func (c *Config) Validate() error {
	_, includeErr := matchers("include", c.Include)
	_, excludeErr := matchers("exclude", c.Exclude)
	errs := []error{includeErr, excludeErr}
	check := func(ok bool, format string, args ...any) {
		if !ok {
			errs = append(errs, fmt.Errorf(format, args...))
		}
	}
	check(c.CollectionInterval >= minInterval && c.CollectionInterval <= maxInterval,
		"collection_interval is %s: give %s to 1h with a unit, such as 10s", c.CollectionInterval, minInterval)
	check(c.ProfileBatchGap >= 0, "profile_batch_gap is %s: give 0 or more, such as 500ms", c.ProfileBatchGap)
	check(c.MaxDepth >= 1 && c.MaxDepth <= model.MaxDepth, "max_depth is %d: give 1 to %d frames", c.MaxDepth, model.MaxDepth)
	check(c.ProbeBudget >= 0 && c.ProbeBudget < 1,
		"probe_budget is %g%%: give a share below 100%%, such as 1%% or 0.01, or 0 for no limit", float64(c.ProbeBudget)*100)
	for i, dir := range c.DebugDirs {
		check(dir != "", "debug_dirs[%d] is empty: give a folder, such as /usr/lib/debug, or remove it", i)
	}
	frequency := func(name model.ProfileType, profile TimedProfileConfig) {
		check(!profile.Enabled || profile.Frequency >= 1 && profile.Frequency <= model.MaxFrequency,
			"profiles::%s::frequency is %d: give 1 to %d Hz, or set enabled: false", name, profile.Frequency, model.MaxFrequency)
	}
	frequency(model.CPU, c.Profiles.CPU)
	frequency(model.Wall, c.Profiles.Wall)
	interval := func(name model.ProfileType, profile HeapProfileConfig) {
		check(!profile.Enabled || profile.Interval >= minHeapInterval,
			"profiles::%s::interval is %s: give %s or more with a unit, such as 5m", name, profile.Interval, minHeapInterval)
	}
	interval(model.Heap, c.Profiles.Heap)
	interval(model.Holders, c.Profiles.Holders.HeapProfileConfig)
	scans := c.Profiles.Heap.Enabled || c.Profiles.Holders.Enabled || c.Profiles.Holders.OnGrowth
	check(!scans || c.Profiles.MaxTraceGiB >= 1 && c.Profiles.MaxTraceGiB <= model.MaxTraceGiB,
		"profiles::max_trace_gib is %d: give 1 to %d, or leave it out for %d", c.Profiles.MaxTraceGiB, model.MaxTraceGiB, model.DefaultTraceGiB)
	events := c.Events.byName()
	for _, name := range slices.Sorted(maps.Keys(events)) {
		check(events[name].Threshold >= 0, "events::%s::threshold is %s: give 0 or more, such as 10ms", name, events[name].Threshold)
	}
	return errors.Join(errs...)
}

// matcher has the fields of discovery.Matcher, whose package compiles only where the engine runs.
type matcher struct {
	PID                             model.PID
	ServiceName, Main, Cgroup, User *regexp.Regexp
}

func matchers(list string, entries []MatchConfig) ([]matcher, error) {
	var result []matcher
	var errs []error
	for i, entry := range entries {
		if entry == (MatchConfig{}) {
			errs = append(errs, fmt.Errorf("%s[%d] is empty and would match every JVM: set pid, service_name, main, cgroup or user, or remove it", list, i))
		}
		if entry.PID < 0 || entry.PID > math.MaxInt32 {
			errs = append(errs, fmt.Errorf("%s[%d]::pid is %d: give a process id as the collector sees it", list, i, entry.PID))
		}
		compile := func(key, pattern string) *regexp.Regexp {
			if pattern == "" {
				return nil
			}
			compiled, err := regexp.Compile(pattern)
			if err != nil {
				errs = append(errs, fmt.Errorf("%s[%d]::%s: %w: give a regular expression, in which .* matches any text", list, i, key, err))
			}
			return compiled
		}
		result = append(result, matcher{
			PID: model.PID(entry.PID), ServiceName: compile("service_name", entry.ServiceName),
			Main: compile("main", entry.Main), Cgroup: compile("cgroup", entry.Cgroup), User: compile("user", entry.User),
		})
	}
	return result, errors.Join(errs...)
}
