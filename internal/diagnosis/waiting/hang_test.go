package waiting

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

// The receiver makes one sample of a thread's waits in one stack.
func TestAHangAmongSampledWaitsKeepsItsLength(t *testing.T) {
	first := &check.Sample{Sample: query.Sample{Count: 1000, Interval: index.Range{To: 10_000}}}
	for at := index.Millis(0); at < 2000; at += 200 {
		first.Times = append(first.Times, index.Range{From: at, To: at + 100})
	}
	first.Times = append(first.Times, index.Range{From: 4000, To: 10_000})
	second := &check.Sample{Sample: query.Sample{Count: 1, Interval: index.Range{From: 10_000, To: 20_000}, Times: []index.Range{{From: 10_000, To: 11_000}}}}
	assert.Equal(t, index.Range{From: 4000, To: 11_000}, longest(check.Samples{first, second}))

	first.Times = first.Times[:10]
	assert.Equal(t, time.Millisecond, typicalWait(check.Samples{first}))
}

func TestStaggeredHangsAreCountedAtTheirFullestMoment(t *testing.T) {
	all := hangs{{when: index.Range{To: 30_000}}, {when: index.Range{From: 31_000, To: 60_000}}, {when: index.Range{From: 40_000, To: 60_000}}}
	assert.Equal(t, all[1:], all.together())
}

// Up to JDK 23, a wait of 30 ms for a monitor is stored as one of 8 ms and the rest, and counted once.
func TestAMonitorsWaitIsWholeDespiteItsRetries(t *testing.T) {
	waits := &check.Sample{Sample: query.Sample{Count: 10, Interval: index.Range{To: 10_000}, Wait: model.WaitLabels{Cause: model.CauseLock}}}
	for at := index.Millis(0); at < 310; at += 31 {
		waits.Times = append(waits.Times, index.Range{From: at, To: at + 8}, index.Range{From: at + 8, To: at + 30})
	}
	assert.Equal(t, 30*time.Millisecond, typicalWait(check.Samples{waits}))

	waits.Count = 20
	assert.Equal(t, 22*time.Millisecond, typicalWait(check.Samples{waits}), "each was a wait of its own")
}
