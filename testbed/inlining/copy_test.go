package inlining

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

// inC2 waits for samples that are taken where C2 has compiled or inlined a method.
func inC2(r *record.Recording, jvm *jvmtest.JVM, method string) (samples record.Samples) {
	holds := func(location *model.Location) bool {
		return location.Kind == model.C2 && slices.Contains(record.Names(model.Stack{location}), method)
	}
	r.Until("samples in compiled code", func() bool {
		samples = r.Samples(jvm.PID, model.CPU).Where(func(sample model.Sample) bool { return slices.ContainsFunc(sample.Stack, holds) })
		return samples.Count() >= 1000
	})
	return samples
}

// knownIn keeps the samples that show a method with no marker before it.
func knownIn(samples record.Samples, method string) record.Samples {
	return samples.Where(func(sample model.Sample) bool {
		return slices.ContainsFunc(sample.Stack, func(location *model.Location) bool {
			return slices.ContainsFunc(location.Lines[location.Guessed():], func(line model.Line) bool { return line.Function.Name == method })
		})
	})
}

func TestTheCopyIsMarkedOrExact(t *testing.T) {
	program := jvmtest.Program{Main: "Copy", Args: []string{"3600"}, Flags: []string{"-Xmx32m", "-Xbatch"}}
	jdks := append(jvmtest.All(t), jvmtest.System(t))
	sample := func(t *testing.T, exact bool, check func(*testing.T, record.Samples)) {
		var jvms []*jvmtest.JVM
		for _, jdk := range jdks {
			jvms = append(jvms, jvmtest.Start(t, jdk, program))
		}
		r := record.Start(t, engine.Options{CPUFrequency: 4999, ExactInlining: exact}, jvms...)
		for _, jvm := range jvms {
			t.Run(jvm.JDK.String(), func(t *testing.T) {
				defer jvm.Kill()
				jvm.Send("")
				samples := inC2(r, jvm, "Copy.copyOnce")
				// What afterCopy calls does take 1 or 2% of the time.
				inAfterCopy := samples.Percent(knownIn(samples, "Copy.afterCopy")) - samples.Percent(samples.With("java.lang.Thread.holdsLock"))
				assert.LessOrEqual(t, inAfterCopy, 2.0, "%s", samples)
				check(t, samples)
			})
		}
	}
	t.Run("by default", func(t *testing.T) {
		sample(t, false, func(t *testing.T, samples record.Samples) {
			// No record names copyOut, so it is left out, and nothing takes its place.
			assert.Greater(t, samples.Percent(knownIn(samples, "Copy.copyOnce")), 90.0, "%s", samples)
			assert.Less(t, samples.Percent(samples.With("Copy.afterCopy")), 10.0, "%s", samples)
			assert.Greater(t, samples.Whole(), 99.0, samples.Broken())
		})
	})
	t.Run("exact", func(t *testing.T) {
		sample(t, true, func(t *testing.T, samples record.Samples) {
			assert.Greater(t, samples.Percent(knownIn(samples, "Copy.copyOut")), 90.0, "%s", samples)
		})
	})
}

func TestAGuessIsNoFailure(t *testing.T) {
	jvm := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Program{Main: "Copy", Args: []string{"3600"}, Flags: []string{"-Xmx32m", "-Xbatch", "-Dchecked=true"}})
	jvm.Send("")
	r := record.Start(t, engine.Options{CPUFrequency: 4999}, jvm)
	samples := inC2(r, jvm, "Copy.copyOnce")
	assert.Greater(t, samples.Percent(samples.With("Copy.copyOut"))-samples.Percent(knownIn(samples, "Copy.copyOut")), 90.0, "%s", samples)
	assert.Greater(t, samples.Whole(), 99.0, samples.Broken())
	assert.NotContains(t, r.Engine.Stats().UnwindFailures, "approximate")
}

func TestASampleGoesToTheInstructionThatTookTheTime(t *testing.T) {
	flags := []string{"-Xmx256m", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints", "-XX:LoopMaxUnroll=1"}
	jvm := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Program{Main: "Chase", Flags: flags})
	samples := inC2(record.Start(t, engine.Options{CPUFrequency: 4999}, jvm), jvm, "Chase.chase")
	assert.Greater(t, samples.Percent(knownIn(samples, "Chase.miss")), 2*samples.Percent(samples.With("Chase.mix")), "%s", samples)
}
