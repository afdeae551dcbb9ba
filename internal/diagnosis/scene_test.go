package diagnosis_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/diagnosis"
	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const (
	sceneInterval = 10 * time.Second
	scenePeriod   = 20 * time.Millisecond
)

var sceneStart = time.Date(2026, 1, 31, 3, 0, 0, 0, time.UTC)

// scene is one interval of a made-up JVM with two CPUs, which does nothing until a test says so.
type scene struct {
	number int
	start  time.Time
	report model.Report
}

// actor is a thread at a place.
type actor struct {
	*scene
	sample model.Sample
}

// thread takes the class of the leaf, or nothing, and then methods from the innermost.
func (s *scene) thread(pool string, number int, class string, methods ...string) actor {
	sample := model.Sample{Thread: model.Thread{ID: model.ThreadID(1000*len(pool) + number), Name: fmt.Sprint(pool, "-", number)}}
	if class != "" {
		sample.Stack = model.Stack{model.Synthetic(model.Class, class)}
	}
	for _, method := range methods {
		line := model.Line{Function: &model.Function{Name: method, SystemName: method + "()V", File: "A.java", Java: true}, Number: 9}
		sample.Stack = append(sample.Stack, &model.Location{Kind: model.Interpreted, Lines: []model.Line{line}})
	}
	return actor{s, sample}
}

func (a actor) serving(endpoint string) actor {
	a.sample.Endpoint = endpoint
	return a
}

func (a actor) add(profileType model.ProfileType) {
	for i := range a.report.Profiles {
		if p := &a.report.Profiles[i]; p.Type == profileType {
			p.Samples = append(p.Samples, a.sample)
		}
	}
}

// runs is on a CPU for a time from an offset in the interval.
func (a actor) runs(from, length time.Duration) {
	for at := from; at < from+length; at += scenePeriod {
		a.sample.Times = append(a.sample.Times, a.start.Add(at))
	}
	a.sample.Count = int64(len(a.sample.Times))
	a.sample.Value = a.sample.Count * int64(scenePeriod)
	a.add(model.CPU)
}

// waitsAt adds one sample, which stands for count waits. With 0, the wait goes on.
func (a actor) waitsAt(from, length time.Duration, count int64, labels model.WaitLabels) {
	a.sample.Wait, a.sample.Value, a.sample.Count, a.sample.Times = labels, int64(length), count, []time.Time{a.start.Add(from + length - 1)}
	a.add(model.OffCPU)
}

// waits begins a wait of some length again and again.
func (a actor) waits(length, every time.Duration, labels model.WaitLabels) {
	for at := time.Duration(0); at+length <= sceneInterval; at += every {
		a.waitsAt(at, length, 1, labels)
	}
}

func (a actor) hangs(labels model.WaitLabels) { a.waitsAt(0, sceneInterval, 0, labels) }

// owns holds its class's lock while others wait for that long.
func (a actor) owns(waited time.Duration, labels model.WaitLabels) {
	a.sample.Wait, a.sample.Value = labels, int64(waited)
	a.add(model.LockOwner)
}

func (s *scene) queue(pool string, tasks int) {
	point := model.Point{Name: model.ExecutorQueueKey, Value: float64(tasks), Attributes: []model.Attribute{model.Text(model.ExecutorNameKey, pool)}}
	s.report.Readings[0].Points = append(s.report.Readings[0].Points, point)
}

// play stores some intervals.
func play(t *testing.T, intervals int, act func(*scene)) *store.Catalog {
	var memory store.Memory
	for number := range intervals {
		s := &scene{number: number, start: sceneStart.Add(time.Duration(number) * sceneInterval)}
		end := s.start.Add(sceneInterval)
		s.report = model.Report{
			Resource: model.Resource{ServiceName: "shop", PID: 7, StartTime: sceneStart.Add(-time.Hour)}, End: end,
			Readings: []model.Reading{{Time: end, Points: []model.Point{{Name: "jvm.cpu.count", Value: 2}, {Name: "jvm.thread.deadlocked"}}}},
		}
		for _, profileType := range []model.ProfileType{model.CPU, model.OffCPU, model.LockOwner, model.Exceptions} {
			s.report.Profiles = append(s.report.Profiles, model.Profile{Type: profileType, Start: s.start, Duration: sceneInterval, Period: scenePeriod})
		}
		act(s)
		require.NoError(t, memory.Add(s.report))
	}
	return memory.Catalog()
}

// review diagnoses the intervals from one to before another.
func review(t *testing.T, catalog *store.Catalog, from, to int) (result *diagnosis.Result, text string) {
	at := func(number int) index.Millis { return index.At(sceneStart.Add(time.Duration(number) * sceneInterval)) }
	result, err := diagnosis.Diagnose(t.Context(), catalog, diagnosis.Request{Service: "shop", Range: index.Range{From: at(from), To: at(to)}})
	require.NoError(t, err)
	var written strings.Builder
	require.NoError(t, result.WriteText(&written))
	return result, written.String()
}

// outline names findings, with alarms in capitals and symptoms in brackets.
func outline(findings []*check.Finding) string {
	var names []string
	for _, f := range findings {
		name := string(f.Check)
		if f.Alarm {
			name = strings.ToUpper(name)
		}
		if len(f.Symptoms) > 0 {
			name += "(" + outline(f.Symptoms) + ")"
		}
		names = append(names, name)
	}
	return strings.Join(names, " ")
}
