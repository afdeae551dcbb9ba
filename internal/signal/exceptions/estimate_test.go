package exceptions

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
)

type allocation = map[string]observed.AllocatedBytes

// In each case an exception takes 1,000 bytes.
func TestEstimate(t *testing.T) {
	storm, other := observed.AllocatedBytes{All: 2_000_000, InWindows: 10_000}, observed.AllocatedBytes{All: 9_000_000, InWindows: 90_000}
	samples := []model.Sample{{Thread: model.Thread{Name: "http-7"}, Value: 100}, {Thread: model.Thread{Name: "batch"}, Value: 1}}
	var e estimator
	assert.EqualValues(t, 2000, e.estimate(10, allocation{"http-*": storm, "batch": other}, samples), "another pool is not slowed")
	assert.EqualValues(t, 2000, e.estimate(0, allocation{"http-*": {All: storm.All}, "batch": {All: other.All}}, nil), "an interval without a window")
	assert.EqualValues(t, 500, e.estimate(0, allocation{"http-*": {All: 500_000}, "batch": other}, nil), "the storm ended before the window")
	assert.EqualValues(t, 1000, e.estimate(0, allocation{"http-*": storm}, nil), "the pool turned to other work between two windows")
	assert.Zero(t, e.estimate(0, allocation{"http-*": storm}, nil))
}
