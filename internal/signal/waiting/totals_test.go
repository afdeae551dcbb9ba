package waiting

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
	"github.com/jvmtap/jvmtap/unwinder"
)

func TestTheTotalsHaveTheWaitsForWhichTheKernelHadNoRoom(t *testing.T) {
	s := source{
		options: &signal.Options{WaitTime: true},
		lost:    map[model.WaitCause]time.Duration{}, totals: model.WaitTotals{ByCause: map[model.WaitCause]time.Duration{}},
	}
	s.Add(unwinder.Key{}, model.Sample{Value: int64(time.Second)})
	var metrics model.Metrics
	s.addTotals(&metrics)
	assert.Equal(t, map[model.WaitCause]time.Duration{model.CauseOther: time.Second}, metrics.Waiting.ByCause)
}
