package alloc

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

func stackAt(method string) model.Stack {
	return model.Stack{model.Synthetic(model.Class, "byte[]"), model.Synthetic(model.C2, method)}
}

// watched fills neighbours from stretches, each of whose hits is at the method that pick returns.
func watched(stretches int, pick func(stretch int, random *rand.Rand) string) *neighbours {
	n, random := &neighbours{}, rand.New(rand.NewPCG(1, 2))
	for stretch := range stretches {
		var hits []hit
		for range unwinder.MaxWatchpoints {
			method := pick(stretch, random)
			hits = append(hits, hit{call: unwinder.Frame{Address: remote.Address(keyOf(stackAt(method), ""))}, stack: stackAt(method), size: 100, tlabSize: 1 << 19})
		}
		n.add(hits)
	}
	return n
}

func bytesAfter(n *neighbours, before map[string]int64) map[string]int64 {
	var samples []model.Sample
	for method, bytes := range before {
		samples = append(samples, model.Sample{Stack: stackAt(method), Value: bytes})
	}
	after := map[string]int64{}
	for _, sample := range n.correct(samples) {
		after[sample.Stack[1].Lines[0].Function.Name] += sample.Value
	}
	return after
}

func threeToOne(_ int, random *rand.Rand) string { return []string{"a", "a", "a", "b"}[random.IntN(4)] }

func TestALoopInStepWithItsTLABsIsDivided(t *testing.T) {
	for _, only := range []string{"a", "b"} {
		after := bytesAfter(watched(2000, threeToOne), map[string]int64{only: 10_000, "elsewhere": 500})
		assert.InDelta(t, 7500, after["a"], 300)
		assert.InDelta(t, 2500, after["b"], 300)
		assert.EqualValues(t, 500, after["elsewhere"])
	}
}

func TestSamplesStayUnlessTheWatchpointsClearlyDisagree(t *testing.T) {
	before := map[string]int64{"a": 7400, "b": 2600}
	assert.Equal(t, before, bytesAfter(watched(50, threeToOne), before), "the difference may be chance")
	slowPhase := func(stretch int, _ *rand.Rand) string { return []string{"a", "b", "b", "b", "b"}[stretch%5] }
	assert.Equal(t, before, bytesAfter(watched(500, slowPhase), before), "bytes do not move from one phase to another")
	server := func(_ int, random *rand.Rand) string {
		return []string{"a", fmt.Sprint(random.Int())}[random.IntN(2)]
	}
	assert.Equal(t, before, bytesAfter(watched(100, server), before), "nothing would move the other allocations' bytes back")
}

func TestAnotherPoolsLoopCorrectsNothing(t *testing.T) {
	samples := []model.Sample{{Stack: stackAt("a"), Thread: model.Thread{Name: "batch-1"}, Value: 10_000}}
	assert.Equal(t, samples, watched(2000, threeToOne).correct(samples))
}

func TestWatchingRestsUntilANewLoopAppears(t *testing.T) {
	n := watched(100, threeToOne)
	bytesAfter(n, map[string]int64{"a": 7500, "b": 2500})
	assert.Zero(t, n.pause, "the loop's shares are not known well yet")
	server := map[string]int64{"c": 1, "d": 1, "e": 1, "f": 1}
	bytesAfter(n, server)
	assert.Equal(t, otherPause, n.pause)
	server["new"] = 10
	bytesAfter(n, server)
	assert.Zero(t, n.pause)
}

func TestOneTinyTLABDoesNotEndTheCorrection(t *testing.T) {
	n := watched(500, threeToOne)
	n.add([]hit{{stack: stackAt("a"), size: 100, tlabSize: 104}})
	assert.InDelta(t, 7500, bytesAfter(n, map[string]int64{"a": 5000, "b": 5000})["a"], 300)
}
