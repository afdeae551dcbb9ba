package stacks

import (
	"flag"
	"testing"
	"time"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

var full = flag.Bool("full", false, "take many more samples, and print the figures of docs/accuracy.md")

// These are prime frequencies that gather thousands of samples in a second or two.
var (
	fast    = engine.Options{CPUFrequency: 2999}
	fastest = engine.Options{CPUFrequency: 7919}
)

// inTurn returns the JDKs for one of several like programs: every other one in the short run, and all with -full.
func inTurn(t *testing.T, turn int) (jdks []jvmtest.JDK) {
	t.Helper()
	all := jvmtest.All(t)
	for i, jdk := range all {
		if *full || len(all) == 1 || (turn+i)%2 == 0 {
			jdks = append(jdks, jdk)
		}
	}
	return jdks
}

// sampler waits for so many samples of the thread called "work".
type sampler func(count int64) record.Samples

// enough takes so many samples, and doubles them up to three times while too few are whole. A program that is well
// above the target falls below it now and then by chance: at 99.96%, once in 60 runs of 5,000 samples for a
// target of 99.9%, and once in ten million of 40,000. No sample is set aside.
func (s sampler) enough(t *testing.T, count int64, wholePercent float64) record.Samples {
	t.Helper()
	samples := s(count)
	for more := 2 * count; samples.Whole() < wholePercent && more <= 8*count; more *= 2 {
		logBroken(t, samples)
		samples = s(more)
	}
	return samples
}

func threadsOf(recording *record.Recording, jvm *jvmtest.JVM, prefix string) sampler {
	return func(count int64) record.Samples { return recording.CPU(jvm.PID, prefix, count) }
}

// observe gives busy JVMs a start that does not depend on the load: each is suspended once it has worked a
// little, and until it is attached. The engine also starts sooner without them.
func observe(t testing.TB, options engine.Options, jvms ...*jvmtest.JVM) *record.Recording {
	t.Helper()
	jvmtest.RequireRoot(t)
	warm := map[*jvmtest.JVM]time.Duration{}
	for _, jvm := range jvms {
		jvm.Await("ready")
		warm[jvm] = jvm.CPUTime() + 200*time.Millisecond
	}
	for _, jvm := range jvms {
		jvm.Consume(warm[jvm] - jvm.CPUTime())
		jvm.Suspend()
	}
	recording := record.Start(t, options, jvms...)
	for _, jvm := range jvms {
		jvm.Resume()
	}
	return recording
}

// onEachJDK runs a program on all JDKs at once, under one engine.
func onEachJDK(t *testing.T, options engine.Options, program jvmtest.Program, test func(*testing.T, sampler)) {
	t.Helper()
	onJDKs(t, jvmtest.All(t), options, program, test)
}

func onJDKs(t *testing.T, jdks []jvmtest.JDK, options engine.Options, program jvmtest.Program, test func(*testing.T, sampler)) {
	t.Helper()
	var jvms []*jvmtest.JVM
	for _, jdk := range jdks {
		jvms = append(jvms, jvmtest.Launch(t, jdk, program))
	}
	recording := observe(t, options, jvms...)
	defer recording.Stop()
	for _, jvm := range jvms {
		t.Run(jvm.JDK.String(), func(t *testing.T) { test(t, threadsOf(recording, jvm, "work")) })
		jvm.Kill()
	}
}

func logBroken(t *testing.T, samples record.Samples) {
	t.Helper()
	if samples.Whole() < 100 {
		t.Logf("of %d samples, these are not whole:\n%s", samples.Count(), samples.Broken())
	}
}
