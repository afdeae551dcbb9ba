package engine

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/unwinder"
)

func TestEachTimeLiesInItsIntervalAndIsCountedOnce(t *testing.T) {
	var timed timedSamples
	key, start := unwinder.Key{Stack: 1}, time.Now().Add(-time.Minute)
	at := func(seconds time.Duration) time.Time { return start.Add(seconds * time.Second) }
	for _, seconds := range []time.Duration{5, -1, 10, 3, 3600} {
		assert.True(t, timed.add(key, at(seconds)))
	}
	assert.Equal(t, map[unwinder.Key][]time.Time{key: {at(0), at(3), at(5), at(10).Add(-1)}}, timed.take(at(0), at(10)))
	assert.Equal(t, map[unwinder.Key][]time.Time{key: {at(10)}}, timed.take(at(10), at(20)))
	assert.Empty(t, timed.take(at(20), at(30)))
}
