package journal

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

var start = time.Date(2026, 1, 31, 14, 53, 7, 123e6, time.UTC)

func after(from, to time.Duration) index.Range {
	return index.Range{From: index.At(start.Add(from)), To: index.At(start.Add(to))}
}

type fixture struct {
	testing.TB
	path string
	dir  *store.Dir
}

func newFixture(t *testing.T) fixture {
	path := t.TempDir()
	dir, err := store.Create(path)
	require.NoError(t, err)
	return fixture{t, path, dir}
}

func (f fixture) open() *Reader {
	catalog, err := store.NewCatalog(f.path)
	require.NoError(f, err)
	listing, err := catalog.List("shop", after(-time.Hour, 24*time.Hour))
	require.NoError(f, err)
	return NewReader(listing)
}

var measured = model.Resource{ServiceName: "shop", PID: 7, InstanceID: "a", StartTime: start.Add(-48 * time.Hour), RuntimeVersion: "21.0.1"}

func seconds(from, to time.Duration) Query {
	return Query{Range: after(from*time.Second, to*time.Second)}
}

func (f fixture) read(second time.Duration, points ...model.Point) {
	require.NoError(f, f.dir.Add(model.Report{Resource: measured, Readings: []model.Reading{{Time: start.Add(second * time.Second), Points: points}}}))
}

func (f fixture) series(q Query, name string, by ...string) []Series {
	all, err := f.open().Series(f.Context(), q, name, by...)
	require.NoError(f, err)
	return all
}

// Both counters rise by 2 a second. The collector is down from 600 to 1200, and the hour ends at 412.9.
func TestACountersIncreaseAcrossEdgesGapsAndRestarts(t *testing.T) {
	f := newFixture(t)
	for second := time.Duration(10); second <= 1800; second += 10 {
		attached := second / 1200 * 1200
		if second <= 600 || second > 1200 {
			f.read(second,
				model.Point{Name: "jvm.own", Counter: true, Since: measured.StartTime, Value: 1e6 + 2*float64(second)},
				model.Point{Name: "jvm.probed", Counter: true, Since: start.Add(attached * time.Second), Value: 2 * float64(second-attached)})
		}
	}
	for _, c := range []struct {
		name               string
		from, to, observed time.Duration
	}{
		{"jvm.own", 15, 18, 3}, {"jvm.own", 395, 432, 37}, {"jvm.own", 0, 100, 90}, {"jvm.probed", 0, 100, 100},
		{"jvm.own", 500, 900, 100}, {"jvm.probed", 500, 900, 100}, {"jvm.own", 900, 1300, 90}, {"jvm.probed", 900, 1300, 100},
		{"jvm.own", 500, 1300, 800}, {"jvm.probed", 500, 1300, 200}, {"jvm.own", 1700, 5000, 100},
	} {
		all := f.series(seconds(c.from, c.to), c.name)
		require.Len(t, all, 1, c)
		assert.EqualValues(t, 1000*c.observed, all[0].Observed.Length(), c)
		assert.InDelta(t, 2*float64(c.observed), all[0].Increase, 1e-6, c)
		assert.InDelta(t, 2, all[0].Rate(), 1e-6, c)
	}
	assert.Empty(t, f.series(seconds(700, 900), "jvm.own"), "a time within a gap is not known")
	processes, err := f.open().Processes(t.Context(), seconds(0, 2000))
	require.NoError(t, err)
	require.Len(t, processes, 1)
	assert.Equal(t, measured, processes[0].Resource)
	assert.Equal(t, index.Ranges{seconds(10, 600).Range, seconds(1210, 1800).Range}, processes[0].Observed)
}

func TestACounterThatAppearsLate(t *testing.T) {
	f := newFixture(t)
	for second := time.Duration(10); second <= 100; second += 10 {
		var points []model.Point
		if second >= 80 {
			points = []model.Point{
				{Name: "jvm.probed", Counter: true, Since: start, Value: 5, Attributes: []model.Attribute{model.Bool(model.EstimatedKey, second == 100)}},
				{Name: "jvm.own", Counter: true, Since: measured.StartTime, Value: 1e9},
			}
		}
		f.read(second, points...)
	}
	probed, own := f.series(seconds(50, 100), "jvm.probed")[0], f.series(seconds(50, 100), "jvm.own")[0]
	assert.InDelta(t, 0.1, probed.Rate(), 1e-9, "it was 0 until its first event")
	assert.Equal(t, index.Ranges{seconds(90, 100).Range}, probed.Estimated)
	assert.Zero(t, own.Increase, "it could not be read")
}

func TestGaugesAreAddedUpAndKeepTheirExtremes(t *testing.T) {
	f := newFixture(t)
	var report model.Report
	for second := range time.Duration(3000) {
		pool := func(name string, value float64) model.Point {
			return model.Point{Name: "jvm.used", Value: value, Attributes: []model.Attribute{model.Text("pool", name), model.Text("type", "heap")}}
		}
		points := []model.Point{pool("old", 100), pool("eden", float64(second%7))}
		if second == 1234 {
			points[1].Value = 50
		}
		report.Readings = append(report.Readings, model.Reading{Time: start.Add(second * time.Second), Points: points})
	}
	report.Resource = measured
	require.NoError(t, f.dir.Add(report))
	heap := f.series(seconds(0, 3000), "jvm.used", "type")
	require.Len(t, heap, 1)
	assert.Equal(t, map[string]string{"type": "heap"}, heap[0].Attributes)
	assert.Equal(t, Point{index.At(start.Add(1234 * time.Second)), 150}, heap[0].Max)
	assert.EqualValues(t, 100, heap[0].Min.Value)
	assert.InDelta(t, maxSeriesPoints, len(heap[0].Points), 2)
	assert.Len(t, f.series(seconds(0, 3000), "jvm.used", "pool"), 2)
	between := f.series(Query{Range: after(3200*time.Millisecond, 3400*time.Millisecond)}, "jvm.used")
	assert.EqualValues(t, 103, between[0].Last.Value, "the reading before it")
}

func TestMetricsGoOnAfterTheirFileWasCutOrDeleted(t *testing.T) {
	f := newFixture(t)
	steady := model.Point{Name: "jvm.steady", Value: 5}
	f.read(0, steady)
	file := f.open().listing.Metrics[0]
	path := filepath.Join(file.Folder, file.Path)
	require.NoError(t, os.Remove(path))
	f.read(10, steady)
	steady.Value = 678
	f.read(20, steady)
	require.NoError(t, os.Truncate(path, file.Size()-10))
	f.read(30, steady)
	assert.Equal(t, []Point{{seconds(10, 0).From, 5}, {seconds(30, 0).From, 678}}, f.series(seconds(0, 40), "jvm.steady")[0].Points)
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.EqualValues(t, 0o600, info.Mode().Perm())
	require.NoError(t, f.dir.Add(model.Report{Resource: measured, Logs: []model.Log{{Name: "jvm.exit", Time: start}}}))
	require.NoError(t, f.dir.Prune(t.Context(), time.Now().Add(time.Hour)))
	assert.NoDirExists(t, filepath.Join(file.Folder, "shop"))
}

func TestLogsAreWholeAndAStormIsCounted(t *testing.T) {
	f := newFixture(t)
	failure := model.Log{
		Name: "jvm.out_of_memory", Time: start, Severity: model.Error, Message: "Java heap\tspace\n", Link: model.Link{Trace: model.TraceID{1}, Span: model.SpanID{2}},
		Attributes: []model.Attribute{model.Bool("a", true), model.Double("b", 2), model.Int("c", 1<<60+1), model.Text("code.stacktrace", strings.Repeat("\tat <é>\n", 8000))},
	}
	huge := model.Log{Name: "jvm.huge", Time: start, Attributes: []model.Attribute{model.Text("dump", strings.Repeat("\x01", 8<<20)), model.Text("pool", "workers")}}
	require.NoError(t, f.dir.Add(model.Report{Resource: measured, Logs: []model.Log{failure, huge}}))
	for second := range time.Duration(20) {
		report := model.Report{Resource: measured}
		for i := range 500 {
			report.Logs = append(report.Logs, model.Log{Name: "jvm.class.load", Time: start.Add(second * time.Second), Message: fmt.Sprint(i)})
		}
		require.NoError(t, f.dir.Add(report))
	}
	logs, err := f.open().Logs(t.Context(), seconds(0, 60))
	require.NoError(t, err)
	assert.Equal(t, map[string]int64{"jvm.out_of_memory": 1, "jvm.huge": 1, "jvm.class.load": 10_000}, logs.Counts)
	assert.Len(t, logs.Records, 2+firstLogs+lastLogs)
	assert.Contains(t, logs.Records, Log{measured.JVMID(), failure})
	assert.Equal(t, start.Add(19*time.Second), logs.Records[len(logs.Records)-1].Time)
	logs, err = f.open().Logs(t.Context(), seconds(0, 60), "jvm.huge")
	require.NoError(t, err)
	assert.Equal(t, "workers", logs.Records[0].Attribute("pool").Text)
	assert.True(t, strings.HasSuffix(logs.Records[0].Attribute("dump").Text, "[truncated]"))
}

func TestTheEventsOfFormat2AreLogs(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, f.dir.Append([]store.Event{{Service: "shop", JVMID: model.JVMID{PID: 7}, Kind: store.Deadlock, At: start, Text: "The JVM hangs"}}))
	logs, err := f.open().Logs(t.Context(), seconds(0, 60))
	require.NoError(t, err)
	assert.Equal(t, []Log{{model.JVMID{PID: 7}, model.Log{Name: "jvm.deadlock", Time: start, Severity: model.Error, Message: "The JVM hangs"}}}, logs.Records)
}

func TestTheLongestPausesAndSpansAreKeptWhole(t *testing.T) {
	f, report := newFixture(t), model.Report{Resource: measured}
	add := func(name string, trace byte, length time.Duration, attributes ...model.Attribute) {
		span := model.Span{Name: name, Trace: model.TraceID{trace}, ID: model.SpanID{byte(len(report.Spans) + 1)}, Attributes: attributes}
		span.Start = start.Add(time.Duration(trace) * time.Second)
		span.End = span.Start.Add(length * time.Millisecond)
		if name != model.SafepointSpan {
			span.Parent = model.SpanID{1}
		}
		report.Spans = append(report.Spans, span)
	}
	pause := func(trace byte, cause string, length, toStop time.Duration, stack string) {
		add(model.SafepointSpan, trace, length)
		add(model.SafepointSyncSpan, trace, toStop)
		add(model.VMOperationSpan, trace, length-toStop, model.Text("code.stacktrace", stack))
		add(model.GCSpan, trace, length-toStop, model.Text("jvm.gc.cause", cause))
	}
	pause(1, "Allocation Failure", 300, 1, "")
	pause(2, "Allocation Failure", 200, 150, "")
	pause(3, "System.gc()", 2, 1, "at Cache.clear")
	add("jvm.class.init", 4, 50)
	add("jvm.class.init", 5, 90, model.Text("jvm.class.name", "Slow"))
	require.NoError(t, f.dir.Add(report))

	all, err := f.open().Pauses(t.Context(), seconds(0, 60))
	require.NoError(t, err)
	require.Len(t, all, 1)
	require.Len(t, all[0].Causes, 2)
	failures, explicit := all[0].Causes[0], all[0].Causes[1]
	assert.Equal(t, 502*time.Millisecond, all[0].Total)
	assert.EqualValues(t, 2, failures.Count)
	assert.Equal(t, 300*time.Millisecond, failures.Whole.Duration())
	assert.Equal(t, "at Cache.clear", explicit.Whole.RequesterStack())
	assert.Equal(t, 150*time.Millisecond, all[0].SlowestToStop.TimeToSafepoint())
	for from, want := range map[time.Duration]time.Duration{1: 300 * time.Millisecond, 2: 200 * time.Millisecond, 3: 2 * time.Millisecond} {
		at, length, err := f.open().LongestPause(t.Context(), seconds(from, 60))
		require.NoError(t, err)
		assert.Equal(t, want, length)
		assert.Equal(t, start.Add(from*time.Second), at.Time())
	}
	spans, err := f.open().Spans(t.Context(), seconds(0, 60), "jvm.class.init")
	require.NoError(t, err)
	require.Len(t, spans, 1)
	assert.Equal(t, "Slow", spans[0].Attribute("jvm.class.name").Text)
}

func TestTheReadingAtAStopMakesNoGapOfTheOthers(t *testing.T) {
	for _, readings := range [][]time.Duration{{10, 11}, {10, 20, 21}} {
		f := newFixture(t)
		for _, second := range readings {
			f.read(second, model.Point{Name: "jvm.probed", Counter: true, Since: start, Value: 2 * float64(second)})
		}
		all := f.series(seconds(3, 11), "jvm.probed")
		require.Len(t, all, 1, readings)
		assert.InDelta(t, 16, all[0].Increase, 1e-6, readings)
	}
}
