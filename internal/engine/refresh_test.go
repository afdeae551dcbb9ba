package engine

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestABurstOfLibrariesIsReadAtOnceAndAFloodIsPaced(t *testing.T) {
	const cost = 10 * time.Millisecond
	var limiter refreshLimiter
	now := time.Now()
	for range 2 {
		for range 30 {
			assert.Zero(t, limiter.delayAfter(now, cost))
		}
		var spent time.Duration
		for end := now.Add(time.Hour); now.Before(end); spent += cost {
			now = now.Add(cost + limiter.delayAfter(now, cost))
		}
		assert.InEpsilon(t, time.Hour/20, spent, 0.01)
		now = now.Add(time.Minute)
	}
}
