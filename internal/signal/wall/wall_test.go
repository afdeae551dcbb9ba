package wall

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestPassesKeepTheirRateAndMeetEveryPhase(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const period, passes = 200 * time.Millisecond, 10_000
		ctx, cancel := context.WithTimeout(t.Context(), passes*period)
		defer cancel()
		started := time.Now()
		var byPhase [4]int
		repeat(ctx, period, func() {
			byPhase[time.Since(started)%period/(period/4)]++
			time.Sleep(period / 4) // The time of a pass must not lower the rate.
		})
		for _, count := range byPhase {
			// That is seven standard deviations.
			assert.InDelta(t, passes/4, count, 320)
		}
	})
}
