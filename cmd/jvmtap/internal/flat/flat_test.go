package flat

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/internal/marker"
	"github.com/jvmtap/jvmtap/internal/model"
)

func java(kind model.FrameKind, name string) *model.Location {
	location := model.Synthetic(kind, name)
	location.Lines[0].Function.Java, location.Lines[0].Function.Native = true, kind == model.Stub
	return location
}

func TestGuessedFiguresAreMarked(t *testing.T) {
	inner, outer := java(model.C2, "A.inner"), java(model.C2, "A.outer")
	guess := &model.Location{Kind: model.C2, Lines: slices.Concat(inner.Lines, model.Mark(marker.Approximate).Lines, outer.Lines)}
	window := NewWindow(time.Second)
	window.Add(model.Report{Metrics: &model.Metrics{}, Profiles: []model.Profile{{Samples: []model.Sample{
		{Stack: model.Stack{guess}, Count: 40}, {Stack: model.Stack{guess, inner}, Count: 5},
		{Stack: model.Stack{inner, outer}, Count: 25}, {Stack: model.Stack{outer}, Count: 30},
	}}}})
	profile := window.Profile(BySelf)
	assert.Equal(t, []Method{
		{Name: "A.inner", Self: 70, Total: 70, ApproximateSelf: 45, ApproximateTotal: 40, Compiled: 70},
		{Name: "A.outer", Self: 30, Total: 100, Compiled: 30},
	}, profile.Methods)
	lines := profile.Lines(80)
	assert.Contains(t, lines[1].Text, "--exact")
	assert.Regexp(t, `^ ~70.0  ~70.0 `, lines[3].Text)
	assert.NotContains(t, lines[4].Text, "~")
}

func TestWindowForgetsAndCountsRecursionOnce(t *testing.T) {
	window, start, thread := NewWindow(2*time.Second), time.Unix(1e9, 0), model.Thread{ID: 7, Name: "main"}
	for second, name := range []string{"A.old", "A.new", "A.new"} {
		frame, begin := java(model.C1, name), start.Add(time.Duration(second)*time.Second)
		window.Add(model.Report{
			Metrics: &model.Metrics{Time: begin.Add(time.Second), ThreadAllocations: []model.ThreadAllocation{{Thread: thread, Bytes: int64(second) * 1000}}},
			Profiles: []model.Profile{{Start: begin, Samples: []model.Sample{
				{Stack: model.Stack{frame, frame}, Thread: thread, Count: 50, Value: int64(time.Second / 2)},
			}}},
		})
	}
	profile := window.Profile(BySelf)
	assert.Equal(t, []Method{{Name: "A.new", Self: 100, Total: 100, Compiled: 100}}, profile.Methods)
	assert.Equal(t, []Thread{{Name: "main", ID: 7, CPU: 50, Allocation: new(int64(1000))}}, profile.Threads)
}

func TestEndpoints(t *testing.T) {
	start, window := time.Unix(1000, 0), NewWindow(time.Minute)
	window.ByEndpoint = true
	window.Add(model.Report{Metrics: &model.Metrics{Time: start.Add(2 * time.Second)}, Profiles: []model.Profile{
		{Type: model.CPU, Start: start, Samples: []model.Sample{{Endpoint: "GET /a", Value: 1e9}, {Value: 2e8}}},
		{Type: model.OffCPU, Start: start, Samples: []model.Sample{
			{Endpoint: "GET /a", Value: 6e9, Wait: model.WaitLabels{Cause: model.CauseSocket}}, {Value: 9e9, Wait: model.WaitLabels{Cause: model.CauseIdle}},
		}},
	}})
	assert.Equal(t, []Endpoint{{"GET /a", 50, new(3.0)}, {model.NoEndpoint, 10, new(0.0)}}, window.Profile(BySelf).Endpoints)
	assert.Len(t, window.Profile(BySelf).Fit(80, 24), 24)
}
