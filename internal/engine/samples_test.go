package engine

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/marker"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

// countingNamer gives every stack one frame.
type countingNamer struct {
	frame  *model.Location
	stacks int
}

func (n *countingNamer) Stack([]unwinder.Frame) model.Stack {
	n.stacks++
	return model.Stack{n.frame}
}

func (n *countingNamer) Thread(record *unwinder.Record) model.Thread {
	return model.Thread{ID: model.ThreadID(record.Key.TID), Name: "named"}
}

type samplesUnderTest struct {
	*samples
	names *countingNamer
	asked []unwinder.Key
}

func newSamplesUnderTest() *samplesUnderTest {
	s := &samplesUnderTest{names: &countingNamer{frame: model.Synthetic(model.Stub, "work")}}
	s.samples = newSamples(&Options{CPUFrequency: 19}, s.names, func(key unwinder.Key) { s.asked = append(s.asked, key) }, &stats{})
	return s
}

func (s *samplesUnderTest) count(t *testing.T, key unwinder.Key) model.Sample {
	profiles := s.profiles([]unwinder.Count{{Key: key, Count: 3, Value: 30}}, time.Now())
	require.Len(t, profiles, 1)
	return profiles[0].Samples[0]
}

func TestAStackIsNamedOnceForAllThreadsAndIntervals(t *testing.T) {
	s := newSamplesUnderTest()
	first, second := unwinder.Key{Stack: 7, TID: 1}, unwinder.Key{Stack: 7, TID: 2}
	s.add(&unwinder.Record{Key: first})
	s.add(&unwinder.Record{Key: second, ThreadOnly: true})
	for range 5 {
		want := model.Sample{Stack: model.Stack{s.names.frame}, Thread: model.Thread{ID: 2, Name: "named"}, Count: 3, Value: 30}
		assert.Equal(t, want, s.count(t, second))
	}
	assert.Equal(t, 1, s.names.stacks)
	assert.Empty(t, s.asked)
}

func TestALostStackKeepsItsWeightAndIsAskedFor(t *testing.T) {
	s, key := newSamplesUnderTest(), unwinder.Key{Stack: 7, TID: 1}
	s.add(&unwinder.Record{Key: key})
	s.count(t, key)
	s.profiles(nil, time.Now())
	assert.Zero(t, s.frames, "an interval without a count frees it")

	lost := s.count(t, key)
	assert.Equal(t, marker.LostStack, lost.Stack.Failure())
	assert.EqualValues(t, 30, lost.Value)
	assert.Equal(t, []unwinder.Key{key}, s.asked)
	s.add(&unwinder.Record{Key: key})
	assert.Equal(t, marker.None, s.count(t, key).Stack.Failure())
}

func TestWhatTheKernelHadNoRoomForIsMarked(t *testing.T) {
	s := newSamplesUnderTest()
	assert.Equal(t, model.Sample{Stack: lostStack, Count: 3, Value: 30}, s.count(t, unwinder.Key{}))
	assert.Empty(t, s.asked)
}

func TestAStackIsNamedAgainAfterTheNamingLimit(t *testing.T) {
	s, key := newSamplesUnderTest(), unwinder.Key{Stack: 7, TID: 1}
	named := s.names.frame
	s.names.frame = model.Mark(marker.NamingLimit)
	s.add(&unwinder.Record{Key: key})
	assert.Equal(t, marker.NamingLimit, s.count(t, key).Stack.Failure())
	assert.Equal(t, []unwinder.Key{key}, s.asked)
	s.names.frame = named
	s.add(&unwinder.Record{Key: key})
	assert.Equal(t, model.Stack{named}, s.count(t, key).Stack)
}

func TestAStackThatIsAheadOfTheReportsWaitsForItsCount(t *testing.T) {
	s, key := newSamplesUnderTest(), unwinder.Key{Stack: 7, TID: 1}
	s.add(&unwinder.Record{Key: key})
	for _, ago := range []time.Duration{3, 2, 1} {
		s.profiles(nil, time.Now().Add(-ago*time.Minute))
	}
	s.profiles([]unwinder.Count{{Key: key, Count: 1}}, time.Now())
	assert.Empty(t, s.asked)
}

func TestTheStackOfAWaitIsKeptWhileTheReportsCatchUp(t *testing.T) {
	s, key := newSamplesUnderTest(), unwinder.Key{Stack: 7, TID: 1}
	s.add(&unwinder.Record{Key: key})
	overdue := time.Now()
	s.ofWait(key)
	for range 3 {
		s.profiles(nil, overdue)
	}
	s.profiles(nil, time.Now())
	assert.Equal(t, marker.None, s.ofWait(key).Stack.Failure(), "the kernel assumes that it is kept through the next interval")
	for range 2 {
		s.profiles(nil, time.Now())
	}
	assert.Zero(t, s.frames)
}
