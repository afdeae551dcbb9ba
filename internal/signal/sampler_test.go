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
		10 * time.Microsecond: samplePeriod, 5 * time.Millisecond: time.Second, time.Second: 200 * time.Second,
	} {
		p := pace{shortest: samplePeriod}
		now, pause := time.Now(), time.Duration(0)
		for range 1000 {
			p.charge(now, cost)
			pause = p.pause(now)
			now = now.Add(pause)
		}
		assert.Equal(t, period, pause)
	}
	first := pace{shortest: samplePeriod}
	first.charge(time.Now(), 50*time.Millisecond)
	assert.Equal(t, samplePeriod, first.pause(time.Now()), "reading the layout delays nothing")
}
