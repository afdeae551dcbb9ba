package stacks

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/marker"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
	"github.com/jvmtap/jvmtap/unwinder"
)

func virtual(mode string, flags ...string) jvmtest.Program {
	return jvmtest.Program{Main: "Virtual", Args: []string{mode}, Flags: flags}
}

func TestVirtualThreads(t *testing.T) {
	for _, jdk := range jvmtest.Since(t, 21) {
		for _, mode := range []string{"thawed", "frozen", "yielding"} {
			t.Run(fmt.Sprintf("%s %s", jdk, mode), func(t *testing.T) {
				t.Parallel()
				jvm := jvmtest.Start(t, jdk, virtual(mode))
				work := observe(t, fast, jvm).CPU(jvm.PID, "work", 2000)
				assert.Equal(t, jvm.Truth("id"), work[0].Thread.ManagedID())
				assert.Contains(t, work[0].Thread.Carrier, "ForkJoinPool")

				// The others are on their way on or off the carrier.
				inDescend := work.With("Virtual.descend").Where(func(sample model.Sample) bool { return sample.Stack.Failure() != marker.FrozenFrames })
				whole := matching(inDescend.Where(record.IsWhole), `(Virtual.descend ){50}Virtual.lambda`)
				assert.Empty(t, matching(work, `(Virtual.descend ){51}`))
				assert.Greater(t, inDescend.Percent(whole), 99.0, "%s", inDescend)
				assert.Less(t, work.Percent(matching(work, `unwind failed`)), 1.0, "%s", work.Broken())
				if mode != "yielding" {
					assert.Greater(t, work.Percent(whole), 99.0, "%s", work)
				}
			})
		}
	}
}

// Each thread sleeps 600 frames down, so its request method is frozen whenever it works.
func TestVirtualRequestsDivideTheirCPU(t *testing.T) {
	if !*full {
		t.Skip("`make accuracy` runs this")
	}
	for _, jdk := range jvmtest.Since(t, 21) {
		for _, collector := range []string{"G1", "Z"} {
			t.Run(fmt.Sprintf("%s %s", jdk, collector), func(t *testing.T) {
				jvm := jvmtest.Start(t, jdk, jvmtest.Modern(t, []string{"requests", "3600"}, "-XX:+Use"+collector+"GC", "-Xmx256m"))
				work := observe(t, fast, jvm).CPU(jvm.PID, "work", 6000)
				order, search := work.With("Modern.handleOrder"), work.With("Modern.handleSearch")
				t.Logf("of %d samples, %.2f%% are in handleOrder and %.2f%% in handleSearch", work.Count(), work.Percent(order), work.Percent(search))
				assert.Greater(t, work.Percent(order)+work.Percent(search), 99.0, "%s", work.Where(func(sample model.Sample) bool {
					return !slices.ContainsFunc(record.Names(sample.Stack), func(name string) bool { return strings.HasPrefix(name, "Modern.handle") })
				}))
				assert.InDelta(t, 75, work.Percent(order), 3)
				assert.Len(t, order.OfThreads("work-order"), len(order))
				assert.Len(t, search.OfThreads("work-search"), len(search))
			})
		}
	}
}

// interpretedPong makes compiled and interpreted frames take turns.
const interpretedPong = " -XX:CompileCommand=quiet -XX:CompileCommand=exclude,Virtual::pong"

var callsOfMoving = regexp.MustCompile(`^b?i?(oi)*$`)

// isTrue reports whether a stack of "moving" has only calls that its thread makes, and all of them unless it is marked.
func isTrue(sample model.Sample) bool {
	depth, _ := strconv.Atoi(strings.TrimPrefix(sample.Thread.Name, "work-"))
	var calls string
	for _, name := range record.Names(sample.Stack) {
		calls += map[string]string{"Virtual.bottom": "b", "Virtual.ping": "i", "Virtual.pong": "o"}[name]
	}
	made := len(strings.TrimPrefix(calls, "b"))
	if !record.IsWhole(sample) {
		return made <= depth && strings.Count(calls, "b") <= 1
	}
	return callsOfMoving.MatchString(calls) && (made == depth || made < depth && !strings.HasPrefix(calls, "b"))
}

func TestMovingChunksGiveNoFalseCaller(t *testing.T) {
	setups, count := []string{"-XX:+UseG1GC" + interpretedPong, "-XX:+UseZGC"}, int64(1000)
	if *full {
		count = 10_000
		setups = append(setups, "-XX:+UseG1GC", "-XX:+UseSerialGC -XX:TieredStopAtLevel=1", "-XX:+UseParallelGC -XX:-UseCompressedOops",
			"-XX:+UseShenandoahGC", "-XX:+UseZGC -XX:+ZGenerational"+interpretedPong, "-XX:+UseG1GC -Xint", "-XX:+UseShenandoahGC -XX:+UseCompactObjectHeaders")
	}
	for _, jdk := range jvmtest.Since(t, 21) {
		for _, flags := range setups {
			t.Run(fmt.Sprintf("%s %s", jdk, flags), func(t *testing.T) {
				jvm := jvmtest.Start(t, jdk, virtual("moving", strings.Fields("-Xmx64m -XX:+IgnoreUnrecognizedVMOptions "+flags)...))
				recording := observe(t, engine.Options{CPUFrequency: fast.CPUFrequency, WallFrequency: 99, Alloc: true}, jvm)
				cpu := recording.CPU(jvm.PID, "work", count)
				recording.Stop()
				others := slices.Concat(recording.Samples(jvm.PID, model.Wall), recording.Samples(jvm.PID, model.Alloc)).OfThreads("work")
				wrong := slices.Concat(cpu, others).Where(func(sample model.Sample) bool { return !isTrue(sample) })
				assert.Zero(t, len(wrong), "%s", wrong)

				working, allocating := matching(cpu, `^Virtual.bottom `), others.With("byte[]")
				t.Logf("whole: %.2f%% of all %d, %.2f%% of %d in bottom, %.2f%% of the allocation", cpu.Whole(), cpu.Count(), working.Whole(), working.Count(), allocating.Whole())
				assert.Greater(t, working.Whole(), 95.0, working.Broken())
				assert.NotEmpty(t, allocating.Where(record.IsWhole))
			})
		}
	}
}

func TestBriefVirtualThreadsMakeFewLabelSets(t *testing.T) {
	jvm := jvmtest.Start(t, jvmtest.Default(t), virtual("brief"))
	work := observe(t, fast, jvm).CPU(jvm.PID, "work", 2000)
	names := map[string]bool{}
	for _, sample := range work {
		names[sample.Thread.Name] = true
	}
	require.True(t, names["work-*"])
	assert.Less(t, len(names), 200)
	assert.Greater(t, len(names), 1, "the first threads keep their own")
}

// unmountedStacks walks all of a JVM's virtual threads, once no GC gets in the way.
func unmountedStacks(t testing.TB, jvm *observed.JVM) (threads []unwinder.UnmountedThread, stacks [][]unwinder.Frame) {
	jvmtest.Until(t, "a walk between two GCs", func() bool {
		before := jvm.VM.Objects.Epoch()
		list, err := jvm.VM.NewVirtualThreads().List()
		require.NoError(t, err)
		threads, stacks = nil, nil
		for _, thread := range list.Threads {
			threads = append(threads, unwinder.UnmountedThread{Object: thread.Object, ID: thread.ID})
		}
		began := observed.CPUTime(0)
		require.NoError(t, jvm.Target.PlaceUnmounted(threads, func(_ int, frames []unwinder.Frame, _ []unwinder.Place) { stacks = append(stacks, frames) }))
		t.Logf("%d threads took %s", len(threads), observed.CPUTime(0)-began)
		return before.Lasts(jvm.VM.Objects.Epoch())
	})
	return threads, stacks
}

func TestUnmountedThreadsHaveTheJVMsOwnStacks(t *testing.T) {
	const crowd = 3000
	for _, jdk := range jvmtest.Since(t, 21) {
		t.Run(jdk.String(), func(t *testing.T) {
			t.Parallel()
			jvm := jvmtest.Start(t, jdk, jvmtest.Hangs(fmt.Sprint("crowd ", crowd)))
			_, watched := record.Kernel(t, unwinder.Options{Dumps: true}, jvm)
			theirs := dumpedByJcmd(t, jvm)
			threads, stacks := unmountedStacks(t, watched[0])
			require.Greater(t, len(stacks), crowd)
			for i, thread := range threads {
				stack := watched[0].Names.Stack(stacks[i])
				require.True(t, record.IsWhole(model.Sample{Stack: stack}), "%q", record.Names(stack))
				var ours []string
				for _, line := range record.JavaLines(stack) {
					if strings.HasPrefix(line.Function.Name, "Hangs") && !strings.Contains(line.Function.Name, "$$Lambda") {
						ours = append(ours, fmt.Sprintf("%s(Hangs.java:%d)", line.Function.Name, line.Number))
					}
				}
				require.NotEmpty(t, ours)
				require.Equal(t, theirs[thread.ID], ours)
			}

			moved := threads[0]
			moved.ID++
			var names []string
			require.NoError(t, watched[0].Target.PlaceUnmounted([]unwinder.UnmountedThread{moved}, func(_ int, frames []unwinder.Frame, _ []unwinder.Place) {
				names = append(names, record.Names(watched[0].Names.Stack(frames))...)
			}))
			assert.Equal(t, []string{marker.FrozenFrames.Name()}, names)
		})
	}
}

// dumpedByJcmd returns each thread's frames in Hangs, by its id.
func dumpedByJcmd(t *testing.T, jvm *jvmtest.JVM) map[int64][]string {
	path := filepath.Join(t.TempDir(), "threads.txt")
	jvm.Jcmd("Thread.dump_to_file " + path)
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	frames, id := map[int64][]string{}, int64(0)
	for line := range strings.Lines(string(text)) {
		frame := strings.TrimPrefix(strings.TrimSpace(line), "at ")
		if _, err := fmt.Sscanf(line, "#%d", &id); err != nil && strings.HasPrefix(frame, "Hangs") {
			frames[id] = append(frames[id], frame)
		}
	}
	return frames
}
