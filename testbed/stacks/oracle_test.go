package stacks

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

// impossible says what is wrong with a stack, or returns "". A stack with a marker is judged too: the
// frames that it does have must be right.
func (g *generated) impossible(stack model.Stack) string {
	callee := ""
	for _, line := range record.JavaLines(stack) {
		name := line.Function.Name
		if !strings.HasPrefix(name, "Oracle") {
			continue
		}
		if line.Number != 0 && g.owner[line.Number] != name {
			return fmt.Sprintf("%s has no line %d", name, line.Number)
		}
		allowed := g.callees[line.Number]
		if line.Number == 0 {
			for number, owner := range g.owner {
				if owner == name {
					allowed = slices.Concat(allowed, g.callees[number])
				}
			}
		}
		if callee != "" && !slices.Contains(allowed, callee) {
			return fmt.Sprintf("%s:%d does not call %s", name, line.Number, callee)
		}
		callee = name
	}
	if marked := slices.ContainsFunc(stack, func(l *model.Location) bool { return l.Kind == model.Marker }); !marked && callee != "Oracle.run" {
		return "it neither reaches Oracle.run nor has a marker"
	}
	return ""
}

// The flags steer the program through every mix of interpreted, C1 and C2 frames.
var oracleRuns = []string{
	"", "-XX:TieredStopAtLevel=3 -XX:-Inline", "-XX:-TieredCompilation -XX:CompileCommand=quiet -XX:CompileCommand=exclude,Oracle::m3*",
}

func TestRunningThreadsHaveNoImpossibleCaller(t *testing.T) {
	// Three programs on five JDKs make over 100,000 samples.
	each := int64(7000)
	if *full {
		each = 40_000
	}
	for seed, flags := range oracleRuns {
		t.Run(fmt.Sprintf("seed %d %s", seed, flags), func(t *testing.T) {
			g := generate(uint64(seed))
			onEachJDK(t, fastest, jvmtest.Program{Main: "Oracle", Source: g.source(), Flags: strings.Fields("-Xmx64m " + flags)}, func(t *testing.T, samples sampler) {
				work := samples(each)
				failed := work.Where(func(sample model.Sample) bool {
					return strings.Contains(strings.Join(record.Names(sample.Stack), " "), "[unwind")
				})
				assert.Less(t, work.Percent(failed), 0.2, "%s", failed)
				for _, sample := range work {
					require.Empty(t, g.impossible(sample.Stack), "%q", record.Names(sample.Stack))
				}
			})
		})
	}
}

// hiddenFromJava matches the frames that some releases leave out of a Java stack trace.
var hiddenFromJava = regexp.MustCompile(`^java\.lang\.invoke\.`)

func TestBlockedThreadsMatchGetStackTrace(t *testing.T) {
	program := jvmtest.Program{
		Main: "Oracle", Source: generate(0).source(), Args: []string{"block"},
		Flags: []string{"-Xmx64m", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Oracle::bottom"},
	}
	jvmtest.Each(t, func(t *testing.T, jdk jvmtest.JDK) {
		t.Parallel()
		jvm := jvmtest.Start(t, jdk, program)
		jvm.Await("all blocked")
		truth := map[string][]string{}
		for _, line := range jvm.Lines() {
			if thread, frame, _ := strings.Cut(line, " "); strings.HasPrefix(thread, "blocked") && !hiddenFromJava.MatchString(frame) {
				truth[thread] = append(truth[thread], frame)
			}
		}
		require.Len(t, truth, 40)

		recording := record.Start(t, engine.Options{WallFrequency: 20}, jvm)
		seen, kinds := map[string][]string{}, map[model.FrameKind]bool{}
		recording.Until("a sample of each thread", func() bool {
			for _, sample := range recording.Samples(jvm.PID, model.Wall).OfThreads("blocked") {
				var frames []string
				for _, line := range record.JavaLines(sample.Stack) {
					if !hiddenFromJava.MatchString(line.Function.Name) {
						frames = append(frames, fmt.Sprintf("%s:%d", line.Function.Name, line.Number))
					}
				}
				seen[sample.Thread.Name] = frames
				for _, location := range sample.Stack {
					kinds[location.Kind] = true
				}
			}
			return len(seen) == len(truth)
		})
		assert.Equal(t, truth, seen)
		assert.True(t, kinds[model.Interpreted] && (kinds[model.C1] || kinds[model.C2]), "%v", kinds)
	})
}
