package otlp

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/internal/model"
)

func TestOnlyEstimatesAreMarked(t *testing.T) {
	for estimated, want := range map[model.EventName][]string{
		model.GC:             {"jvm.gc.duration"},
		model.Deoptimization: {"jvm.event.count", "jvm.event.time"},
		model.Safepoint:      {"jvm.safepoint.count", "jvm.safepoint.time", "jvm.safepoint.sync.time"},
		model.Monitor:        {"jvm.monitor.contention.count", "jvm.monitor.contention.time"},
		model.Park:           {"jvm.event.count", "jvm.event.time"},
		"exceptions":         {"jvm.exception.count"},
	} {
		metrics := &model.Metrics{
			Deoptimizations: map[string]int64{"null_check": 1},
			Allocated:       new(int64(1)), Exceptions: &model.ExceptionCount{Count: 1, Estimated: estimated == "exceptions"},
			Events: &model.EventTotals{
				SafepointSync: new(time.Second), GC: []model.GCDurations{{Buckets: [5]int64{1}}},
			},
		}
		for _, event := range []model.EventName{model.GC, model.Deoptimization, model.Safepoint, model.Monitor, model.Park, model.Sleep} {
			metrics.Events.Counts = append(metrics.Events.Counts, model.EventCount{Event: event, Count: 1, Duration: time.Second, Estimated: event == estimated})
		}
		var marked []string
		for _, point := range points(DefaultConfig(), metrics) {
			if strings.Contains(point, "jvmtap.estimated:true") {
				marked = append(marked, strings.Fields(point)[0])
			}
		}
		assert.ElementsMatch(t, want, marked, estimated)
	}
}
