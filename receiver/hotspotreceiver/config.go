package hotspotreceiver

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/setting/section"
	"github.com/jvmtap/jvmtap/receiver/hotspotreceiver/internal/otlp"
)

// Config is the receiver's configuration. The defaults are suitable for production.
type Config struct {
	// Include chooses JVMs, and takes all when empty. Exclude wins over it.
	Include []MatchConfig `mapstructure:"include"`
	Exclude []MatchConfig `mapstructure:"exclude"`
	// CollectionInterval is the time between two exports.
	CollectionInterval time.Duration `mapstructure:"collection_interval"`
	// ProfileBatchGap is the least time between two batches of profiles, for a back end that limits their rate.
	ProfileBatchGap time.Duration `mapstructure:"profile_batch_gap"`
	// MaxDepth is the most frames that a stack keeps.
	MaxDepth int `mapstructure:"max_depth"`
	// ExactInlining sets each JVM's DebugNonSafepoints flag, by writing its byte. Nothing else writes to a JVM.
	ExactInlining bool `mapstructure:"exact_inlining"`
	// SpanLinks reads the ids of the application's current span, and gives them to samples, spans and logs.
	SpanLinks bool `mapstructure:"span_links"`
	// Endpoints labels the samples of a request with the name of its local root span, and adds the metrics of each.
	Endpoints bool `mapstructure:"endpoints"`
	// DebugDirs are folders with the debug files of stripped libraries. They serve every JVM.
	DebugDirs []string `mapstructure:"debug_dirs"`
	// ProbeBudget is the share of a JVM's CPU time that its probes may cost together. Zero means no limit.
	ProbeBudget Share          `mapstructure:"probe_budget"`
	Profiles    ProfilesConfig `mapstructure:"profiles"`
	Events      EventsConfig   `mapstructure:"events"`
	otlp.Config `mapstructure:",squash"`
}

// Unmarshal lets a key without a value keep its default, and a duration be written in days.
func (c *Config) Unmarshal(conf *confmap.Conf) error { return section.Unmarshal(conf, c) }

// MatchConfig matches a JVM if all of its set fields do. All but PID are regular expressions.
type MatchConfig struct {
	PID         int64  `mapstructure:"pid"`
	ServiceName string `mapstructure:"service_name"`
	Main        string `mapstructure:"main"`
	Cgroup      string `mapstructure:"cgroup"`
	User        string `mapstructure:"user"`
}

// Share is a fraction, written as 0.01 or as 1%.
type Share float64

// UnmarshalText reads either spelling.
func (s *Share) UnmarshalText(text []byte) error {
	number, percent := strings.CutSuffix(strings.TrimSpace(string(text)), "%")
	value, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if err != nil {
		return fmt.Errorf("%q is not a share: write it like 1%% or 0.01", text)
	}
	if percent {
		value /= 100
	}
	*s = Share(value)
	return nil
}

// ProfilesConfig chooses the profiles.
type ProfilesConfig struct {
	CPU   TimedProfileConfig `mapstructure:"cpu"`
	Wall  TimedProfileConfig `mapstructure:"wall"`
	Alloc ProfileConfig      `mapstructure:"alloc"`
	Lock  ProfileConfig      `mapstructure:"lock"`
	// OffCPU is the time that threads did not run, and LockOwner the stacks that made them wait for locks.
	OffCPU    ProfileConfig     `mapstructure:"off_cpu"`
	LockOwner ProfileConfig     `mapstructure:"lock_owner"`
	Heap      HeapProfileConfig `mapstructure:"heap"`
	// Holders is the profile of what holds the heap's objects.
	Holders HoldersProfileConfig `mapstructure:"holders"`
	// MaxTraceGiB is the largest heap that the heap and holders profiles traverse from the GC roots.
	MaxTraceGiB int `mapstructure:"max_trace_gib"`

	Exceptions ProfileConfig `mapstructure:"exceptions"`
	Native     ProfileConfig `mapstructure:"native"`
}

// ProfileConfig configures a profile whose samples are triggered by the JVM's own activity.
type ProfileConfig struct {
	Enabled bool `mapstructure:"enabled"`
}

// TimedProfileConfig configures a profile that is sampled by a timer.
type TimedProfileConfig struct {
	Enabled bool `mapstructure:"enabled"`
	// Frequency is in Hz.
	Frequency int `mapstructure:"frequency"`
}

// HeapProfileConfig is a profile of the heap's contents.
type HeapProfileConfig struct {
	Enabled bool `mapstructure:"enabled"`
	// Interval is the time between two scans of a heap.
	Interval time.Duration `mapstructure:"interval"`
}

// HoldersProfileConfig is the profile of what holds the heap's objects.
type HoldersProfileConfig struct {
	HeapProfileConfig `mapstructure:",squash"`
	// OnGrowth scans a heap whose size after GC keeps rising towards its limit, even if the profile is not enabled.
	OnGrowth bool `mapstructure:"on_growth"`
}

// EventsConfig chooses the events.
type EventsConfig struct {
	GC             EventConfig `mapstructure:"gc"`
	Safepoint      EventConfig `mapstructure:"safepoint"`
	VMOperation    EventConfig `mapstructure:"vm_operation"`
	ClassInit      EventConfig `mapstructure:"class_init"`
	Compile        EventConfig `mapstructure:"compile"`
	Monitor        EventConfig `mapstructure:"monitor"`
	Wait           EventConfig `mapstructure:"wait"`
	Park           EventConfig `mapstructure:"park"`
	Sleep          EventConfig `mapstructure:"sleep"`
	ClassLoad      EventConfig `mapstructure:"class_load"`
	Deoptimization EventConfig `mapstructure:"deoptimization"`
	Thread         EventConfig `mapstructure:"thread"`
	OutOfMemory    EventConfig `mapstructure:"out_of_memory"`
	CompiledMethod EventConfig `mapstructure:"compiled_method"`
	Pinned         EventConfig `mapstructure:"pinned"`
	Yield          EventConfig `mapstructure:"yield"`
	Unpark         EventConfig `mapstructure:"unpark"`
	Notify         EventConfig `mapstructure:"notify"`
	Deadlock       EventConfig `mapstructure:"deadlock"`
	StuckPool      EventConfig `mapstructure:"stuck_pool"`

	SystemGC            EventConfig `mapstructure:"system_gc"`
	DeoptimizationStorm EventConfig `mapstructure:"deoptimization_storm"`
	ThreadLeak          EventConfig `mapstructure:"thread_leak"`
	ClassLoaderLeak     EventConfig `mapstructure:"class_loader_leak"`
}

// byName returns the events' settings by event name, which is each field's config key.
func (c *EventsConfig) byName() map[model.EventName]EventConfig {
	events := map[model.EventName]EventConfig{}
	for field, value := range reflect.ValueOf(*c).Fields() {
		events[model.EventName(field.Tag.Get("mapstructure"))], _ = reflect.TypeAssert[EventConfig](value)
	}
	return events
}

// EventConfig tunes one event.
type EventConfig struct {
	Enabled bool `mapstructure:"enabled"`
	// Threshold is the shortest duration that makes a span. Shorter events still count in the metrics.
	Threshold time.Duration `mapstructure:"threshold"`
	// Stack adds the Java stack.
	Stack bool `mapstructure:"stack"`
}

// Unmarshal refuses a threshold without a unit, which would be taken as nanoseconds.
func (c *EventConfig) Unmarshal(conf *confmap.Conf) error {
	if err := conf.Unmarshal(c); err != nil {
		return err
	}
	switch written := conf.Get("threshold"); written.(type) {
	case int, int64, float64:
		if written != 0 {
			return fmt.Errorf("threshold %v has no unit: write it like %[1]vms", written)
		}
	}
	return nil
}

func createDefaultConfig() component.Config {
	return &Config{
		CollectionInterval: 10 * time.Second,
		MaxDepth:           2048,
		ProbeBudget:        0.01,
		Profiles: ProfilesConfig{
			CPU:       TimedProfileConfig{Enabled: true, Frequency: 19},
			Wall:      TimedProfileConfig{Frequency: 5},
			Alloc:     ProfileConfig{Enabled: true},
			Lock:      ProfileConfig{Enabled: true},
			OffCPU:    ProfileConfig{Enabled: true},
			LockOwner: ProfileConfig{Enabled: true},
			Heap:      HeapProfileConfig{Interval: 5 * time.Minute},

			Holders:     HoldersProfileConfig{HeapProfileConfig: HeapProfileConfig{Interval: 15 * time.Minute}, OnGrowth: true},
			MaxTraceGiB: model.DefaultTraceGiB,
		},
		Events: EventsConfig{
			GC:          EventConfig{Enabled: true},
			Deadlock:    EventConfig{Enabled: true, Threshold: 5 * time.Second},
			StuckPool:   EventConfig{Enabled: true, Threshold: 5 * time.Second},
			Safepoint:   EventConfig{Enabled: true},
			VMOperation: EventConfig{Enabled: true},
			ClassInit:   EventConfig{Enabled: true, Threshold: model.LongWait},
			Compile:     EventConfig{Enabled: true, Threshold: 100 * time.Millisecond},
			Monitor:     EventConfig{Enabled: true, Threshold: model.LongWait},
			Wait:        EventConfig{Threshold: model.LongWait},
			Park:        EventConfig{Threshold: model.LongWait},
			Sleep:       EventConfig{Threshold: model.LongWait},
			OutOfMemory: EventConfig{Enabled: true, Stack: true},

			SystemGC:            EventConfig{Enabled: true, Stack: true},
			DeoptimizationStorm: EventConfig{Enabled: true},
			ThreadLeak:          EventConfig{Enabled: true, Stack: true},
			ClassLoaderLeak:     EventConfig{Enabled: true},
		},
		Config: otlp.DefaultConfig(),
	}
}
