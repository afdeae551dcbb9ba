package stacks

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

// hardCase is a mode of Hard.java. Some samples must match lands, or the rule was not tried.
type hardCase struct {
	name, mode, flags, lands string
	since                    int
	// leaf is the kind of frame that such a sample must end in, if that matters.
	leaf  *model.FrameKind
	check func(*testing.T, record.Samples)
}

// landing returns a test of whether a sample tried the rule.
func (h hardCase) landing() func(model.Sample) bool {
	lands := regexp.MustCompile(h.lands)
	return func(sample model.Sample) bool {
		return (h.leaf == nil || sample.Stack[0].Kind == *h.leaf) && lands.MatchString(strings.Join(record.Names(sample.Stack), " "))
	}
}

const noInlining = "-XX:-Inline"

var hardCases = []hardCase{
	{name: "prologues in C1", mode: "chain", flags: noInlining + " -XX:TieredStopAtLevel=1", lands: `^Hard.c `, leaf: new(model.C1), check: chainIsIntact},
	{name: "prologues in C2", mode: "chain", flags: noInlining + " -XX:-TieredCompilation", lands: `^Hard.c `, leaf: new(model.C2), check: chainIsIntact},
	{name: "frames being built", mode: "chain", flags: "-Xint", lands: `^Hard.c `, leaf: new(model.Interpreted), check: chainIsIntact},
	{name: "vtable stubs", mode: "virtuals", lands: `^vtable chunks Hard.virtuals `},
	{name: "itable stubs in C1", mode: "interfaces", flags: "-XX:TieredStopAtLevel=1", lands: `^vtable chunks Hard.interfaces `},
	{name: "itable stubs in C2", mode: "interfaces", flags: "-XX:-TieredCompilation", lands: `^vtable chunks Hard.interfaces `},
	{name: "adapters", mode: "adapters", flags: noInlining + " -XX:CompileCommand=exclude,Hard::interpreted", lands: `^I2C/C2I adapters Hard.crossing `,
		check: calledOnlyBy(map[string]string{"Hard.compiled": "Hard.interpreted", "Hard.interpreted": "Hard.crossing", "Hard.crossing": "Hard.adapters"})},
	{name: "intrinsic stubs", mode: "stubs", lands: `^(sha512_implCompress\w*|multiplyToLen|multiplyToLen\w*) `},
	{name: "pushes in C2", mode: "search", flags: "-Xbatch -XX:-TieredCompilation -XX:CompileCommand=dontinline,Hard::find", lands: `Hard.find `,
		leaf: new(model.C2), check: calledOnlyBy(map[string]string{"Hard.find": "Hard.search"})},
	{name: "intrinsic entries", mode: "logarithms", flags: noInlining + " -XX:TieredStopAtLevel=1", since: 11, lands: `^(libmLog|dlog) Hard.logarithms `},
	{name: "leaf calls", mode: "leaves", lands: `^clock_gettime clock_gettime os::javaTimeNanos Hard.(clock|leaves) `},
	{name: "linkers", mode: "linkers", flags: noInlining, lands: `^java.lang.invoke.MethodHandle.(linkToStatic|invokeBasic) `},
	{name: "interpreted linkers", mode: "linkers", flags: "-Xint", lands: `^(MethodHandles adapters|_?linkToStatic|_?invokeBasic) `},
	{name: "native wrappers", mode: "wrappers", lands: `^java.lang.Thread.holdsLock Hard.wrappers `},
	{name: "entry frames", mode: "reentry", lands: `^Hard.reentered JavaCalls::call_helper .*invoke0 .* Hard.reentry `,
		flags: "-Dsun.reflect.inflationThreshold=2000000000 -Djdk.reflect.useNativeAccessorOnly=true"},
	{name: "on-stack replacement", mode: "osr", lands: `^Hard.osr `, leaf: new(model.C2)},
	{name: "signal frames", mode: "signals", flags: "-Xint", lands: `JVM_handle_linux_signal .*Hard.divide Hard.signals `},
	{name: "exceptions in C1", mode: "unwinding", flags: noInlining + " -XX:TieredStopAtLevel=1", lands: `exception_handler_for_\w+ .*Hard.thrower `},
	{name: "exceptions in C2", mode: "unwinding", flags: noInlining + " -XX:-TieredCompilation", lands: `OptoRuntime::handle_exception_C.*Hard.thrower `},
	{name: "interpreted exceptions", mode: "unwinding", flags: "-Xint", lands: `exception_handler_for_\w+ .*Hard.thrower `},
	{name: "deoptimisation", mode: "signals", lands: `Deoptimization::unpack_frames \w+ Hard.divide Hard.signals `,
		flags: "-XX:-TieredCompilation -XX:-OmitStackTraceInFastThrow -XX:CompileCommand=exclude,Hard::signals"},
	{name: "deoptimised frames", mode: "deoptimized", flags: "-Xbatch -XX:CompileCommand=dontinline,Hard::call*", lands: `^Hard.callee Hard.caller Hard.deoptimized `,
		check: callerKeepsItsLine},
	{name: "entry barriers", mode: "barriers", flags: noInlining + " -XX:+UseZGC -Xmx64m", since: 17, lands: `nmethod_stub_entry_barrier`},
}

func matching(samples record.Samples, pattern string) record.Samples {
	compiled := regexp.MustCompile(pattern)
	return samples.Where(func(sample model.Sample) bool {
		return compiled.MatchString(strings.Join(record.Names(sample.Stack), " "))
	})
}

func TestHardFrames(t *testing.T) {
	jdks := jvmtest.All(t)
	if !*full {
		jdks = slices.Compact([]jvmtest.JDK{jdks[0], jdks[len(jdks)-1]})
	}
	for _, hard := range hardCases {
		t.Run(hard.name, func(t *testing.T) {
			if !*full {
				t.Parallel()
			}
			var jvms []*jvmtest.JVM
			for _, jdk := range jdks {
				if jdk.Version >= hard.since {
					jvms = append(jvms, jvmtest.Launch(t, jdk, hardProgram(hard)))
				}
			}
			if len(jvms) == 0 {
				jvmtest.Missing(t, "a JDK that has this frame")
			}
			recording := observe(t, record.SavingFailures(t, fastest), jvms...)
			for _, jvm := range jvms {
				t.Run(jvm.JDK.String(), func(t *testing.T) {
					recording.Until("a sample to land in "+hard.lands, func() bool {
						return slices.ContainsFunc(recording.Samples(jvm.PID, model.CPU).OfThreads("work"), hard.landing())
					})
					work := threadsOf(recording, jvm, "work").enough(t, 2000, 99.5)
					assert.GreaterOrEqual(t, work.Whole(), 99.5, "%s", work.Broken())
					logBroken(t, work)
					if hard.check != nil {
						hard.check(t, work.Where(record.IsWhole))
					}
				})
				jvm.Kill()
			}
		})
	}
}

func calledOnlyBy(callers map[string]string) func(*testing.T, record.Samples) {
	return func(t *testing.T, samples record.Samples) {
		wrong := samples.Where(func(sample model.Sample) bool {
			lines := record.JavaLines(sample.Stack)
			for i, line := range lines[:len(lines)-1] {
				if caller, ok := callers[line.Function.Name]; ok && lines[i+1].Function.Name != caller {
					return true
				}
			}
			return false
		})
		assert.Zero(t, wrong.Count(), "impossible callers:\n%s", wrong)
	}
}

var chainIsIntact = calledOnlyBy(map[string]string{"Hard.c": "Hard.b", "Hard.b": "Hard.a", "Hard.a": "Hard.chain"})

func callerKeepsItsLine(t *testing.T, samples record.Samples) {
	line := jvmtest.LineOf(t, "Hard", "x += callee(last);")
	beneathSpin := matching(samples, `^Hard.callee Hard.caller `).Where(func(sample model.Sample) bool {
		return sample.Stack[0].Lines[0].Number == jvmtest.LineOf(t, "Hard", "while (running) sink++;")
	})
	assert.NotZero(t, beneathSpin.Count())
	for _, sample := range beneathSpin {
		assert.Equal(t, model.C2, sample.Stack[1].Kind)
		assert.Equal(t, line, sample.Stack[1].Lines[0].Number)
	}
}
