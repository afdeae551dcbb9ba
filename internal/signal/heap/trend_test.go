package heap

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// scansOf plays some hours of a heap, and returns the percent in use at each scan. heapAt also gives the live share.
func scansOf(hours int, heapAt func(hour float64) (heap level, live float64)) (percents []int) {
	var tr trend
	start := time.Now()
	for passed := time.Duration(0); passed < time.Duration(hours)*time.Hour; passed += 10 * time.Second {
		now := start.Add(passed)
		if heap, live := heapAt(passed.Hours()); tr.due(heap, now) {
			percents = append(percents, int(100*heap.afterAny))
			tr.scanned(heap, live, now, now.Add(time.Second))
		}
	}
	return percents
}

// sawtooth is an old generation that fills with garbage up to 90% every 10 minutes.
func sawtooth(hour, live float64) (level, float64) {
	_, phase := math.Modf(6 * hour)
	return level{afterAny: live + max(0.9-live, 0)*phase, afterOld: live}, live
}

func TestALeakIsScannedAFewTimesOnItsWayToTheLimit(t *testing.T) {
	leak := func(hour float64) (level, float64) { return level{afterAny: hour / 100}, hour / 100 }
	assert.Equal(t, []int{60, 73, 82, 88, 92, 96}, scansOf(99, leak))
}

func TestAPlateauIsNotScanned(t *testing.T) {
	assert.Empty(t, scansOf(50, func(hour float64) (level, float64) { return level{afterAny: min(hour, 0.5)}, 0.5 }))
	assert.Empty(t, scansOf(50, func(float64) (level, float64) { return level{0.8, 0.8}, 0.8 }), "it does not rise")
}

func TestGarbageIsScannedTwiceADay(t *testing.T) {
	assert.Len(t, scansOf(23, func(hour float64) (level, float64) { return sawtooth(hour, 0.2) }), 2)
}

func TestALeakUnderGarbageIsScanned(t *testing.T) {
	scans := scansOf(8, func(hour float64) (level, float64) { return sawtooth(hour, 0.1+hour/10) })
	assert.GreaterOrEqual(t, len(scans), 4)
	assert.LessOrEqual(t, len(scans), 6)
}
