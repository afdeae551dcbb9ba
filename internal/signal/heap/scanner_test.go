package heap

import (
	"context"
	"errors"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/hotspot/heapscan"
	"github.com/jvmtap/jvmtap/internal/model"
)

// simulation is a clock and a heap, in which time passes only by sleep and by scripted work.
type simulation struct {
	elapsed, slept time.Duration
	gcs            []time.Duration
	scan           func(heapscan.Pacer) (heapscan.Histogram, error)
	// traversals are the outcomes of the traversals to come. Any further one is overtaken.
	traversals []heapscan.Traversal
	// traversal, if set, stands in for them.
	traversal func(heapscan.Pacer) error
	// fullGC is whether the collections that a scan waits for are full ones.
	fullGC bool
}

func (s *simulation) now() time.Time { return time.Unix(0, 0).Add(s.elapsed) }

func (s *simulation) sleep(ctx context.Context, d time.Duration) error {
	s.elapsed += d
	s.slept += d
	return ctx.Err()
}

func (s *simulation) Collections() (count heapscan.GCCount, _ error) {
	for _, at := range s.gcs {
		if at <= s.elapsed {
			count++
		}
	}
	return count, nil
}

func (s *simulation) Histogram(pacer heapscan.Pacer) (heapscan.Histogram, error) {
	return s.scan(pacer)
}

func (s *simulation) Traverse(pacer heapscan.Pacer, _ heapscan.TraversalOptions) (traversal heapscan.Traversal, _ error) {
	if s.traversal != nil {
		return traversal, s.traversal(pacer)
	}
	if len(s.traversals) == 0 {
		return traversal, heapscan.ErrOvertaken
	}
	traversal, s.traversals = s.traversals[0], s.traversals[1:]
	return traversal, nil
}

func (s *simulation) InFullGC() bool { return s.fullGC }
func (*simulation) CanWalk() bool    { return true }

func (*simulation) HistogramDuringGC(heapscan.Pacer) (heapscan.Histogram, error) {
	return heapscan.Histogram{SkippedBytes: 1}, nil
}

func (s *simulation) scanner(share float64) *Scanner {
	return &Scanner{heap: s, clock: s, share: share, turns: make(turns, 1), busy: func() bool { return false }}
}

func (s *simulation) work(pacer heapscan.Pacer, total time.Duration, hurry bool) error {
	for ; total > 0; total -= time.Millisecond {
		s.elapsed += time.Millisecond
		if err := pacer.Step(hurry); err != nil {
			return err
		}
	}
	return nil
}

func TestBudget(t *testing.T) {
	for share, sleep := range map[float64]time.Duration{0: 0, 1: 0, 0.5: 505 * time.Millisecond, 0.1: 4545 * time.Millisecond} {
		s := &simulation{}
		s.scan = func(pacer heapscan.Pacer) (heapscan.Histogram, error) {
			require.NoError(t, s.work(pacer, 200*time.Millisecond, true))
			assert.Zero(t, s.slept, "sleeping in the young generation invites the next GC")
			require.NoError(t, s.work(pacer, 305*time.Millisecond, false))
			assert.GreaterOrEqual(t, s.slept, sleep*9/10, "it sleeps as it goes")
			return heapscan.Histogram{}, nil
		}
		_, err := s.scanner(share).Scan(t.Context())
		require.NoError(t, err)
		assert.InDelta(t, sleep, s.slept, float64(time.Microsecond), "share %v", share)
	}
}

func TestShareOutOfRangeIsRefused(t *testing.T) {
	for _, share := range []float64{-1, 1e-9, 5, math.NaN()} {
		_, err := New(nil, Options{CPUShare: share})
		assert.ErrorContains(t, err, "share of a core")
	}
}

func TestOvertakenScanIsRetriedThenRefused(t *testing.T) {
	for _, overtaken := range []int{attempts - 1, attempts} {
		calls := 0
		s := &simulation{scan: func(heapscan.Pacer) (heapscan.Histogram, error) {
			calls++
			if calls <= overtaken {
				return heapscan.Histogram{GC: "spoilt"}, heapscan.ErrOvertaken
			}
			return heapscan.Histogram{GC: "good"}, nil
		}}
		result, err := s.scanner(0).Scan(t.Context())
		assert.Equal(t, attempts, calls)
		if overtaken < attempts {
			require.NoError(t, err)
			assert.Equal(t, "good", result.GC)
		} else {
			require.ErrorIs(t, err, heapscan.ErrOvertaken)
			assert.Zero(t, result)
		}
	}
}

func TestWhatCannotBeWalkedIsEstimated(t *testing.T) {
	doubting := func(bytes int64) heapscan.Traversal {
		return heapscan.Traversal{Bytes: 1000, UsedBytes: 1500, DoubtfulBytes: bytes}
	}
	for _, failure := range []error{heapscan.ErrOvertaken, heapscan.ErrUnsupported} {
		// Only a poor traversal is taken again, and the better of the two is kept.
		for want, traversals := range map[int64][]heapscan.Traversal{
			1: {doubting(1), doubting(0)}, 2: {doubting(200), doubting(20)}, 30: {doubting(300), doubting(400)}, 50: {doubting(500)},
		} {
			s := &simulation{traversals: traversals, scan: func(heapscan.Pacer) (heapscan.Histogram, error) { return heapscan.Histogram{}, failure }}
			result, err := s.scanner(0).Scan(t.Context())
			require.NoError(t, err)
			assert.ElementsMatch(t, []model.Attribute{
				model.Text("jvm.heap.content", "estimate"), model.Int("jvm.heap.coverage_percent", 66), model.Int("jvm.heap.error_percent", want),
				model.Int("jvm.heap.skipped_bytes", 0), model.Int("jvm.heap.eden_bytes", 0),
			}, result.Profile().Attributes)
		}
	}
}

func TestEndlessScansEnd(t *testing.T) {
	s := &simulation{}
	s.scan = func(pacer heapscan.Pacer) (heapscan.Histogram, error) {
		return heapscan.Histogram{}, s.work(pacer, time.Hour, true)
	}
	_, err := s.scanner(0).Scan(t.Context())
	assert.ErrorContains(t, err, "too large")

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = s.scanner(0).Scan(cancelled)
	assert.ErrorIs(t, err, context.Canceled)

	s.scan = func(pacer heapscan.Pacer) (_ heapscan.Histogram, err error) {
		for err == nil {
			err = pacer.Idle()
		}
		return heapscan.Histogram{}, err
	}
	_, err = s.scanner(0).Scan(t.Context())
	assert.ErrorIs(t, err, heapscan.ErrOvertaken)
}

func waitForever(pacer heapscan.Pacer) (err error) {
	for err == nil {
		err = pacer.Idle()
	}
	return err
}

func TestAThrashingJVMIsCountedDuringItsGCs(t *testing.T) {
	for _, busy := range []bool{false, true} {
		s := &simulation{fullGC: true, traversal: waitForever}
		s.scan = func(pacer heapscan.Pacer) (heapscan.Histogram, error) {
			return heapscan.Histogram{}, waitForever(pacer)
		}
		scanner := s.scanner(0)
		scanner.busy = func() bool { return busy }
		result, err := scanner.Scan(t.Context())
		require.NoError(t, err)
		assert.Equal(t, Estimated, result.Content())
		assert.Contains(t, result.Profile().Attributes, model.Text("jvm.heap.warning", result.Warning()))
		assert.InDelta(t, thrashingAfter, s.elapsed, float64(idlePoll))
	}
}

func TestOnlyAThrashingJVMsTraversalOutlivesAnInterrupt(t *testing.T) {
	for _, fullGC := range []bool{false, true} {
		ctx, interrupt := context.WithCancel(t.Context())
		s := &simulation{fullGC: fullGC}
		s.traversal = func(pacer heapscan.Pacer) error {
			for s.elapsed < 2*thrashingAfter {
				require.NoError(t, pacer.Idle())
			}
			interrupt()
			assert.Equal(t, fullGC, errors.Is(pacer.Idle(), heapscan.ErrCutShort))
			return ctx.Err()
		}
		scanner := s.scanner(0)
		scanner.alwaysTraverses, scanner.progress = true, &Progress{}
		_, err := scanner.Scan(ctx)
		require.ErrorIs(t, err, context.Canceled)
		assert.Equal(t, fullGC, scanner.progress.Thrashing.Load())
		interrupt()
	}
}

func TestAHungReadHoldsUpNoOtherJVM(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared, thaw, failure := make(turns, 1), make(chan struct{}), make(chan error)
		scan := func(traversal func(heapscan.Pacer) error) error {
			scanner := (&simulation{traversal: traversal}).scanner(0)
			scanner.clock, scanner.turns, scanner.alwaysTraverses = systemClock{}, shared, true
			_, err := scanner.Scan(t.Context())
			return err
		}
		// This one is only slow for three minutes, and keeps its turn for so long.
		go func() {
			failure <- scan(func(pacer heapscan.Pacer) error {
				for range 180 {
					time.Sleep(time.Second)
					assert.NoError(t, pacer.Step(false))
				}
				<-thaw
				return pacer.Step(false)
			})
		}()
		synctest.Wait()
		began := time.Now()
		require.NoError(t, scan(func(heapscan.Pacer) error { return nil }))
		assert.Equal(t, 3*time.Minute+hungAfter, time.Since(began))
		close(thaw)
		require.ErrorIs(t, <-failure, errHung)
		assert.Empty(t, shared)
	})
}

func TestRunFollowsTheNextGC(t *testing.T) {
	// No GC comes in time for the first scan or the third.
	s := &simulation{gcs: []time.Duration{100 * time.Second, 307 * time.Second, 309 * time.Second, 930 * time.Second}}
	s.scan = func(heapscan.Pacer) (heapscan.Histogram, error) { return heapscan.Histogram{Time: s.now()}, nil }
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var seconds []int64
	s.scanner(0).Run(ctx, 5*time.Minute, func(result Result, err error) {
		require.NoError(t, err)
		seconds = append(seconds, result.Time.Unix())
		if len(seconds) == 4 {
			cancel()
		}
	})
	assert.Equal(t, []int64{2, 307, 660, 930}, seconds)
}

func TestRunBacksOffAfterATraversalHitsItsLimit(t *testing.T) {
	s := &simulation{}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var began []time.Duration
	s.traversal = func(pacer heapscan.Pacer) error {
		began = append(began, s.elapsed)
		if len(began) > 2 {
			return nil
		}
		s.elapsed += 10 * time.Minute
		return pacer.Step(false)
	}
	scanner := s.scanner(0)
	scanner.alwaysTraverses = true
	scanner.Run(ctx, time.Minute, func(Result, error) {
		if len(began) == 4 {
			cancel()
		}
	})
	for i, minutes := range []float64{10 + 80, 10 + 160, 1} {
		assert.InDelta(t, minutes, (began[i+1] - began[i]).Minutes(), 1)
	}
}

func TestPoorHoldersSaySo(t *testing.T) {
	warning := model.Text("jvm.heap.warning", WrongRoots)
	assert.NotContains(t, traversalResult(heapscan.Traversal{Bytes: 1000, DoubtfulBytes: 100}).HoldersProfile().Attributes, warning)
	assert.Contains(t, traversalResult(heapscan.Traversal{Bytes: 1000, DoubtfulBytes: 101}).HoldersProfile().Attributes, warning)
}

func TestProfile(t *testing.T) {
	result := newResult(heapscan.Histogram{GC: "Copy", Cause: "Allocation Failure", SkippedBytes: 7, EdenBytes: 9, Classes: []heapscan.ClassCount{
		{Name: "byte[]", JVMName: "[B", Objects: 1, Bytes: 40},
		{Name: "a.B$$Lambda", JVMName: "a.B$$Lambda/0x01", Objects: 2, Bytes: 32},
		{Name: "a.B$$Lambda", JVMName: "a.B$$Lambda/0x02", Objects: 1, Bytes: 16},
	}})
	assert.Equal(t, model.ClassUsage{Class: "[B", Objects: 1, Bytes: 40}, result.JVMClasses[0])
	assert.Len(t, result.JVMClasses, 3)
	profile := result.Profile()
	assert.Equal(t, model.Heap, profile.Type)
	assert.Equal(t, []model.Sample{
		{Stack: model.Stack{model.Synthetic(model.Class, "a.B$$Lambda")}, Count: 3, Value: 48},
		{Stack: model.Stack{model.Synthetic(model.Class, "byte[]")}, Count: 1, Value: 40},
	}, profile.Samples)
	assert.ElementsMatch(t, []model.Attribute{
		model.Text("jvm.heap.content", "occupied"), model.Text("jvm.gc.name", "Copy"), model.Text("jvm.gc.cause", "Allocation Failure"),
		model.Int("jvm.heap.skipped_bytes", 7), model.Int("jvm.heap.eden_bytes", 9),
	}, profile.Attributes)
}
