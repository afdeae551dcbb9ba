package stacks

import (
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
	"github.com/jvmtap/jvmtap/unwinder"
	"github.com/jvmtap/jvmtap/unwinder/capture"
)

var captures = flag.String("captures", "", "write a capture of each frame rule to this folder")

func hardProgram(hard hardCase) jvmtest.Program {
	return jvmtest.Program{Main: "Hard", Args: []string{hard.mode}, Flags: strings.Fields("-XX:CompileCommand=quiet " + hard.flags)}
}

// TestCapture is `make captures`. It keeps a walk only if its names are those that the program must have.
func TestCapture(t *testing.T) {
	if *captures == "" {
		t.Skip("`make captures` runs this")
	}
	type rule struct {
		hardCase
		program jvmtest.Program
	}
	rules := []rule{
		{hardCase{name: "upcalls", since: 22, lands: upcallEntry}, upcalls},
		{hardCase{name: "thawed continuations", since: 21, lands: `^(Virtual.descend ){50}`}, virtual("thawed")},
		{hardCase{name: "frozen continuations", since: 21, lands: `^(Virtual.descend ){50}`}, virtual("frozen", "-XX:+UseZGC")},
		{hardCase{name: "mixed chunks", since: 21, lands: `^Virtual.bottom `}, virtual("moving", strings.Fields("-XX:+UseG1GC"+interpretedPong)...)},
	}
	for _, hard := range hardCases {
		rules = append(rules, rule{hard, hardProgram(hard)})
	}
	for _, rule := range rules {
		for _, jdk := range []jvmtest.JDK{jvmtest.Version(t, 8), jvmtest.Version(t, 25)} {
			if name := fmt.Sprintf("%s-%s", strings.ReplaceAll(rule.name, " ", "-"), jdk); jdk.Version >= rule.since {
				t.Run(name, func(t *testing.T) {
					walks := captureWalks(t, jvmtest.Start(t, jdk, rule.program), rule.hardCase)
					require.NoError(t, capture.Save(filepath.Join(*captures, name+".walks"), walks))
				})
			}
		}
	}
	t.Run("patched-entry", func(t *testing.T) {
		walks := captureWalks(t, startWithPatchedEntry(t), hardCase{lands: `^Hard.c Hard.b Hard.a Hard.chain `})
		require.NoError(t, capture.Save(filepath.Join(*captures, "patched-entry.walks"), walks))
	})
}

// captureWalks returns the latest walks that land in a rule, since the first may be from before the JIT.
func captureWalks(t *testing.T, jvm *jvmtest.JVM, hard hardCase) (kept []*capture.Walk) {
	const walksPerRule, leastSamples = 6, 2000
	var mu sync.Mutex
	var fresh []*capture.Walk
	u, watched := record.Kernel(t, unwinder.Options{CPUFrequency: 2999, Capture: &capture.Options{All: true, Handle: func(walk *capture.Walk) {
		mu.Lock()
		defer mu.Unlock()
		fresh = append(fresh, walk)
	}}}, jvm)
	var landed record.Samples
	var samples int64
	lands := hard.landing()
	for deadline := time.Now().Add(jvmtest.Patience); len(kept) == 0 || samples < leastSamples; time.Sleep(100 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "no walk landed")
		counts, err := u.Collect()
		require.NoError(t, err)
		for _, count := range counts {
			samples += count.Count
		}
		require.NoError(t, u.Drain(func(unwinder.Record) {}))
		require.NoError(t, watched[0].Refresh(true))
		mu.Lock()
		walks := fresh
		fresh = nil
		mu.Unlock()
		for _, walk := range walks {
			sample := model.Sample{Stack: watched[0].Names.Stack(framesOf(walk)), Count: 1}
			walk.Names = record.Names(sample.Stack)
			if !record.IsWhole(sample) || !lands(sample) {
				continue
			}
			landed = append(landed, sample)
			walk.Trim()
			kept = append(slices.DeleteFunc(kept, func(other *capture.Walk) bool { return other.PC == walk.PC }), walk)
		}
	}
	if hard.check != nil {
		hard.check(t, landed)
	}
	return kept[max(len(kept)-walksPerRule, 0):]
}

func framesOf(walk *capture.Walk) (frames []unwinder.Frame) {
	for _, f := range walk.Frames {
		frames = append(frames, unwinder.Frame{Address: f.Address, Cookie: f.Cookie, BCI: f.BCI, Kind: unwinder.FrameKind(f.Kind), Interrupted: f.Interrupted})
	}
	return frames
}
