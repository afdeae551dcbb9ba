package loaderleak

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestWhenLoadersAreCounted(t *testing.T) {
	for name, c := range map[string]struct {
		limit     int64
		leaks     bool
		mebibytes func(minute int64) int64
		want      []int64
	}{
		"start-up":             {0, false, func(m int64) int64 { return min(100*m+5, 200) + m/10 }, nil},
		"growth with no limit": {0, false, func(m int64) int64 { return 100 + 5*m }, []int64{15}},
		"a small limit":        {100, false, func(int64) int64 { return 90 }, []int64{0}},
		"a leak that lasts":    {100, true, func(int64) int64 { return 96 }, []int64{0, 10, 20}},
		"a large metaspace":    {0, true, func(int64) int64 { return 900 }, []int64{0}},
	} {
		start := time.Unix(0, 0)
		s := schedule{warm: start.Add(warmUp)}
		var counts []int64
		for minute := range int64(30) {
			var space metaspace
			space.add("Metaspace", c.mebibytes(minute)<<20, c.limit<<20)
			space.add("G1 Old Gen", 1, 1)
			if now := start.Add(time.Duration(minute) * time.Minute); s.due(space, now) {
				s.counted(space, c.leaks, now)
				counts = append(counts, minute)
			}
		}
		assert.Equal(t, c.want, counts, name)
	}
}
