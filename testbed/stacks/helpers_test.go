package stacks

import (
	"flag"
	"testing"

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

// sampler waits for so many samples of the thread called "work".
type sampler func(count int64) record.Samples

// onEachJDK runs a program on all JDKs at once, under one engine.
func onEachJDK(t *testing.T, options engine.Options, program jvmtest.Program, test func(*testing.T, sampler)) {
	t.Helper()
	var jvms []*jvmtest.JVM
	for _, jdk := range jvmtest.All(t) {
		jvms = append(jvms, jvmtest.Launch(t, jdk, program))
	}
	for _, jvm := range jvms {
		jvm.Await("ready")
	}
	recording := record.Start(t, options, jvms...)
	defer recording.Stop()
	for _, jvm := range jvms {
		t.Run(jvm.JDK.String(), func(t *testing.T) {
			test(t, func(count int64) record.Samples { return recording.CPU(jvm.PID, "work", count) })
		})
		jvm.Kill()
	}
}

func logBroken(t *testing.T, samples record.Samples) {
	t.Helper()
	if samples.Whole() < 100 {
		t.Logf("of %d samples, these are not whole:\n%s", samples.Count(), samples.Broken())
	}
}
