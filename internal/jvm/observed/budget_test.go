package observed

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestLimitsOfALook(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct{ used, rested, allowed, flagrant time.Duration }{
		"a busy JVM has its share":             {used: 2 * time.Second, allowed: 20 * ms, flagrant: 200 * ms},
		"an idle JVM has a little of a core":   {used: 10 * ms, allowed: 2 * ms, flagrant: 20 * ms},
		"a rest does not excuse a later burst": {used: 200 * ms, rested: 49 * time.Second, allowed: 100 * ms, flagrant: 118 * ms},
	} {
		now := time.Now()
		previous := budget{checked: now.Add(-time.Second), looked: now.Add(-time.Second - c.rested)}
		allowed, flagrant := previous.limits(0.01, c.used, now)
		assert.InDelta(t, c.allowed, allowed, float64(time.Microsecond), name)
		assert.InDelta(t, c.flagrant, flagrant, float64(time.Microsecond), name)
	}
}
