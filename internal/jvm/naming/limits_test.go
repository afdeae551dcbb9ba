package naming

import (
	"crypto/sha256"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/hotspot/codecache"
	"github.com/jvmtap/jvmtap/internal/bounded"
	"github.com/jvmtap/jvmtap/internal/cputime"
	"github.com/jvmtap/jvmtap/internal/jvm/inlining"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

func TestSlowNamingIsCutOffUntilItsTimeIsEarned(t *testing.T) {
	n := &Namer{maxDepth: 10, locations: bounded.New[unwinder.Frame, *model.Location](1), tables: bounded.New[codecache.Cookie, *inlining.Table](1)}
	start := time.Now().Add(-time.Hour)
	assert.True(t, n.limits.inTime(start))
	n.limits.debt.Add(start, timeShare*time.Hour)

	// The JVM's memory is not touched: this Namer has none.
	frames := []unwinder.Frame{{Kind: unwinder.Compiled, Interrupted: true}, {Kind: unwinder.Interpreted}}
	assert.Equal(t, model.Stack{overLimit, overLimit}, n.Stack(frames))
	assert.False(t, n.limits.inTime(start.Add((timeShare-1)*time.Hour)))
	assert.True(t, n.limits.inTime(start.Add((timeShare+1)*time.Hour)))
}

func TestNamingIsChargedForWorkAndNotForWaiting(t *testing.T) {
	const stretch = 20 * time.Millisecond
	var l limits
	now := time.Now()
	l.spend(now, func() { time.Sleep(10 * stretch) })
	assert.Less(t, l.debt.Owed(now), timeShare*stretch)
	l.spend(now, func() {
		for used := time.Duration(0); used < stretch; {
			used += cputime.Of(func() { sha256.Sum256(make([]byte, 1<<16)) })
		}
	})
	assert.GreaterOrEqual(t, l.debt.Owed(now), timeShare*stretch)
}
