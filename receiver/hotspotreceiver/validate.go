package hotspotreceiver

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/model"
)

const (
	minInterval, maxInterval = 100 * time.Millisecond, time.Hour
	minHeapInterval          = time.Second
)

// Validate reports every wrong value, with its remedy.
func (c *Config) Validate() error {
	_, err := c.filter()
	errs := []error{err}
	check := func(ok bool, format string, args ...any) {
		if !ok {
			errs = append(errs, fmt.Errorf(format, args...))
		}
	}
	check(c.CollectionInterval >= minInterval && c.CollectionInterval <= maxInterval,
		"collection_interval is %s: give %s to 1h with a unit, such as 10s", c.CollectionInterval, minInterval)
	check(c.MaxDepth >= 1 && c.MaxDepth <= engine.MaxDepth, "max_depth is %d: give 1 to %d frames", c.MaxDepth, engine.MaxDepth)
	check(c.ProbeBudget >= 0 && c.ProbeBudget < 1,
		"probe_budget is %g%%: give a share below 100%%, such as 1%% or 0.01, or 0 for no limit", float64(c.ProbeBudget)*100)
	frequency := func(name model.ProfileType, profile TimedProfileConfig) {
		check(!profile.Enabled || profile.Frequency >= 1 && profile.Frequency <= engine.MaxFrequency,
			"profiles::%s::frequency is %d: give 1 to %d Hz, or set enabled: false", name, profile.Frequency, engine.MaxFrequency)
	}
	frequency(model.CPU, c.Profiles.CPU)
	frequency(model.Wall, c.Profiles.Wall)
	check(!c.Profiles.Heap.Enabled || c.Profiles.Heap.Interval >= minHeapInterval,
		"profiles::heap::interval is %s: give %s or more with a unit, such as 5m", c.Profiles.Heap.Interval, minHeapInterval)
	events := c.Events.byName()
	for _, name := range slices.Sorted(maps.Keys(events)) {
		check(events[name].Threshold >= 0, "events::%s::threshold is %s: give 0 or more, such as 10ms", name, events[name].Threshold)
	}
	return errors.Join(errs...)
}

func (c *Config) filter() (discovery.Filter, error) {
	include, includeErr := matchers("include", c.Include)
	exclude, excludeErr := matchers("exclude", c.Exclude)
	return discovery.Filter{Include: include, Exclude: exclude}, errors.Join(includeErr, excludeErr)
}

func matchers(list string, entries []MatchConfig) ([]discovery.Matcher, error) {
	var result []discovery.Matcher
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
		result = append(result, discovery.Matcher{
			PID: model.PID(entry.PID), ServiceName: compile("service_name", entry.ServiceName),
			Main: compile("main", entry.Main), Cgroup: compile("cgroup", entry.Cgroup), User: compile("user", entry.User),
		})
	}
	return result, errors.Join(errs...)
}
