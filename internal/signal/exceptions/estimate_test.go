package exceptions

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
)

type allocation = map[javathread.TID]observed.AllocatedBytes

var ofThread1 = []model.Sample{{Thread: model.Thread{ID: 1}}}

// In each case an exception takes 1,000 bytes.
func TestEstimate(t *testing.T) {
	storm := observed.AllocatedBytes{All: 2_000_000, InWindows: 10_000}
	var e estimator
	assert.EqualValues(t, 2000, e.estimate(10, allocation{1: storm, 2: {All: 9_000_000, InWindows: 90_000}}, ofThread1), "another thread is not slowed")
	assert.EqualValues(t, 2000, e.estimate(0, allocation{1: {All: 2_000_000}, 2: {All: 9_000_000}}, nil), "an interval without a window")
	assert.EqualValues(t, 500, e.estimate(0, allocation{1: {All: 500_000}, 2: {All: 9_000_000, InWindows: 90_000}}, nil), "the storm ended before the window")
	assert.Zero(t, e.estimate(0, allocation{1: storm}, nil), "the thread has turned to other work")

	e = estimator{}
	assert.EqualValues(t, 4000, e.estimate(10, allocation{1: storm, 2: {All: 2_000_000}}, ofThread1), "a thread of the pool was in no window")
}
