package bench

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/receiver/hotspotreceiver/points"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

// dayPauses is the number in an interval: five a second, which is the most that are kept singly.
const dayPauses = 50

// realPoints returns the series of a real JVM that has had a collection.
func realPoints(b *testing.B) []model.Point {
	jvm := jvmtest.Start(b, jvmtest.Default(b), jvmtest.Obey())
	recording := record.Start(b, engine.Options{
		Metrics: true, WaitTime: true, Resident: true, Events: map[model.EventName]model.EventOptions{model.GC: {}, model.Safepoint: {}},
	}, jvm)
	jvm.Do("collect", 1)
	recording.Stop()
	jvm.Kill()
	reports := recording.Reports(jvm.PID)
	readings := new(points.Namer).Readings(reports[len(reports)-1])
	require.Len(b, readings, 1)
	require.Greater(b, len(readings[0].Points), 50)
	return readings[0].Points
}

func dayPauseSpans(random *rand.Rand, start time.Time) (spans []model.Span, total time.Duration) {
	for i := range time.Duration(dayPauses) {
		pause := model.Span{Name: model.SafepointSpan, ID: model.SpanID{1}, Start: start.Add(i * dayInterval / dayPauses)}
		pause.End = pause.Start.Add(time.Duration(random.Int64N(int64(12 * time.Millisecond))))
		binary.BigEndian.PutUint64(pause.Trace[:], random.Uint64())
		collection := pause
		collection.Name, collection.ID, collection.Parent = model.GCSpan, model.SpanID{2}, pause.ID
		collection.Attributes = []model.Attribute{
			model.Text("jvm.gc.cause", "G1 Evacuation Pause"), model.Text("jvm.gc.name", "G1 Young Generation"), model.Bool("jvm.gc.pause", true),
		}
		spans, total = append(spans, pause, collection), total+pause.Duration()
	}
	return spans, total
}

// writeDayMetrics writes the pauses, and a real JVM's series with values that change in each interval.
func writeDayMetrics(b *testing.B, folder string) {
	dir, err := store.Create(folder)
	require.NoError(b, err)
	random, original := rand.New(rand.NewPCG(5, 6)), realPoints(b)
	current := slices.Clone(original)
	for at := dayStart; at.Before(dayStart.Add(24 * time.Hour)); at = at.Add(dayInterval) {
		spans, paused := dayPauseSpans(random, at)
		for i := range current {
			switch point, factor := &current[i], 0.9+random.Float64()/10; {
			case point.Name == "jvm.safepoint.time":
				point.Value, point.Since = point.Value+paused.Seconds(), dayStart
			case point.Counter:
				point.Value, point.Since = point.Value+factor*original[i].Value, dayStart
			case !strings.HasSuffix(point.Name, "limit") && point.Name != model.SettingsMetric:
				point.Value = factor * original[i].Value
			}
		}
		require.NoError(b, dir.Add(model.Report{Resource: dayResource, Spans: spans, Readings: []model.Reading{{Time: at.Add(dayInterval), Points: current}}}))
	}
}
