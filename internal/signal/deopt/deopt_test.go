package deopt

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/hotspot/codecache"
)

func TestWhatIsAStorm(t *testing.T) {
	for name, c := range map[string]struct {
		perSecond func(second int) int
		storm     bool
	}{
		"warming up":             {func(s int) int { return 3000 >> s }, false},
		"a steady trickle":       {func(int) int { return 500 }, false},
		"an update that is lost": {func(s int) int { return s%2*3 - 1 }, false},
		"a lasting storm":        {func(int) int { return 1500 }, true},
	} {
		var w window
		total, found := codecache.TrapCount(math.MaxUint32-5000), false
		for second := range 60 {
			_, storm := w.note(total, time.Unix(int64(second), 0))
			found, total = found || storm, total+codecache.TrapCount(c.perSecond(second))
		}
		assert.Equal(t, c.storm, found, name)
	}
}

func TestOnlyATrapThatRepeatsIsNamed(t *testing.T) {
	a, b := codecache.Trap{Method: "A.a", Reason: "null_check"}, codecache.Trap{Method: "B.b", Reason: "unstable_if"}
	assert.NotContains(t, describe(time.Now(), 5000, slices.Repeat([]codecache.Trap{a, b}, logReads)).Message, " in ")
	assert.Contains(t, describe(time.Now(), 5000, slices.Repeat([]codecache.Trap{a, b, b}, logReads)).Message, "in B.b: unstable_if")
}
