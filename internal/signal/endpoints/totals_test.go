package endpoints

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/internal/model"
)

func reportOf(s *source, profiles ...model.Profile) *model.EndpointTotals {
	report := model.Report{Profiles: profiles, Metrics: &model.Metrics{}}
	s.Report(&report, false)
	return report.Metrics.Endpoints
}

func TestTotalsAreCumulativeAndLeaveOutIdleTime(t *testing.T) {
	s := newSource(nil)
	profiles := []model.Profile{
		{Type: model.CPU, Samples: []model.Sample{{Endpoint: "GET /a", Value: 3}, {Value: 4}}},
		{Type: model.Lock, Samples: []model.Sample{{Endpoint: "GET /a", Value: 5}}},
		{Type: model.OffCPU, Samples: []model.Sample{
			{Endpoint: "GET /a", Value: 5, Wait: model.WaitLabels{Cause: model.CauseLock}}, {Value: 9, Wait: model.WaitLabels{Cause: model.CauseIdle}},
		}},
	}
	first, second := reportOf(s, profiles...), reportOf(s, profiles...)
	assert.Equal(t, map[string]time.Duration{"GET /a": 3, model.NoEndpoint: 4}, first.CPU)
	assert.Equal(t, map[string]time.Duration{"GET /a": 6, model.NoEndpoint: 8}, second.CPU)
	assert.Equal(t, map[model.WaitCause]map[string]time.Duration{model.CauseLock: {"GET /a": 10}}, second.Waited)
	assert.EqualValues(t, 5, first.Waited[model.CauseLock]["GET /a"])
	assert.Nil(t, second.Allocated)
}

func TestEndpointsPastTheLimitShareASeries(t *testing.T) {
	dropped, profile := 0, model.Profile{Type: model.Alloc}
	s := newSource(func(_ string, count int) { dropped += count })
	for i := range 130 {
		profile.Samples = append(profile.Samples, model.Sample{Endpoint: fmt.Sprint("job ", i), Value: 1})
	}
	totals := reportOf(s, profile, profile)
	assert.Len(t, totals.Allocated, 101)
	assert.EqualValues(t, 2, totals.Allocated["job 0"])
	assert.EqualValues(t, 60, totals.Allocated[model.OtherEndpoints])
	assert.Equal(t, 60, dropped)
}
