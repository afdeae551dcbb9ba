package signal

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
)

func TestOnlyALastingFailureIsLogged(t *testing.T) {
	core, log := observer.New(zap.InfoLevel)
	failures, failure := ReadFailures{Logger: zap.New(core), Tolerated: 2}, errors.New("moved")
	for _, err := range []error{failure, failure, nil, failure, failure} {
		failures.Note(err)
	}
	assert.Zero(t, log.Len())
	failures.Note(failure)
	failures.Note(failure)
	assert.Equal(t, 1, log.Len())
}

func TestSamplesKeepToTheirShareOfACore(t *testing.T) {
	for cost, period := range map[time.Duration]time.Duration{
		10 * time.Microsecond: samplePeriod, 2 * time.Millisecond: time.Second, time.Second: 500 * time.Second,
	} {
		p := pace{credit: virtualCredit}
		now, pause := time.Now(), time.Duration(0)
		for range 1000 {
			pause = p.after(now, cost)
			now = now.Add(pause)
		}
		assert.Equal(t, period, pause)
	}
	assert.Equal(t, samplePeriod, (&pace{credit: virtualCredit}).after(time.Now(), 50*time.Millisecond), "reading the layout delays nothing")
}
