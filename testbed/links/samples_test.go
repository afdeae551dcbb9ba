package links

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

var full = flag.Bool("full", false, "try every JDK and collector, with more samples, and print the figures of docs/traces.md")

// kindOf returns the last digit that a sample's trace id must have, if it is in a request.
func kindOf(sample model.Sample) (kind byte, ok bool) {
	for _, name := range record.Names(sample.Stack) {
		for _, prefix := range []string{"Traced.kind", "Kinds.kind"} {
			if digit, found := strings.CutPrefix(name, prefix); found {
				return digit[0] - '0', true
			}
		}
	}
	return 0, false
}

func inRequest(sample model.Sample) bool {
	_, ok := kindOf(sample)
	return ok
}

func isLinked(sample model.Sample) bool { return sample.Link != model.Link{} }

// isWrong takes a sample's stack for the truth. A guess among inlined methods says nothing of that.
func isWrong(sample model.Sample) bool {
	const decoy, remoteParent = 15, 0xff
	kind, ok := kindOf(sample)
	digit := sample.Link.Trace[15] & 0xf
	return isLinked(sample) && (ok && digit != kind || digit == decoy || sample.Link.Span == model.SpanID{7: remoteParent} ||
		len(record.Samples{sample}.With("Traced.outside")) > 0)
}

// Each request's method stays a frame of its own.
var framesAreKnown = []string{"-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Traced::*"}

type setup struct {
	jdk         int
	mode, flags string
	agent       jvmtest.Agent
}

const (
	zgc        = "-XX:+UseZGC"
	shenandoah = "-XX:+UseShenandoahGC"
)

func setups(t *testing.T) []setup {
	newest := jvmtest.Newest(t).Version
	some := []setup{
		{8, "pool", "-XX:+UseParallelGC", ""}, {17, "pool", zgc, ""}, {21, "virtual", "-XX:+UseG1GC", ""},
		{25, "virtual", shenandoah, ""}, {newest, "virtual", zgc, ""},
	}
	if !*full {
		return some
	}
	return append(some,
		setup{25, "virtual", "-XX:+UseG1GC", jvmtest.NewestAgent}, setup{8, "pool", "-XX:+UseG1GC", jvmtest.OldAgent}, setup{8, "pool", "-XX:+UseConcMarkSweepGC -XX:-UseCompressedOops", ""},
		setup{11, "pool", "-XX:+UseG1GC -XX:-CompactStrings", ""}, setup{17, "pool", shenandoah, ""}, setup{17, "pool", "-XX:+UseSerialGC", ""},
		setup{21, "virtual", zgc, ""}, setup{21, "virtual", zgc + " -XX:+ZGenerational", jvmtest.OldAgent},
		setup{25, "pool", zgc, ""}, setup{25, "virtual", "-XX:+UseG1GC -XX:+UseCompactObjectHeaders", ""},
		setup{newest, "pool", "-XX:+UseG1GC", ""}, setup{newest, "virtual", "-XX:+UseG1GC", ""}, setup{newest, "pool", shenandoah, ""})
}

func TestSamplesHaveTheirOwnRequestsIDs(t *testing.T) {
	for _, s := range setups(t) {
		t.Run(fmt.Sprintf("jdk%d %s %s %s", s.jdk, s.mode, s.flags, s.agent), func(t *testing.T) {
			t.Parallel()
			flags := append(strings.Fields("-Xmx48m "+s.flags), framesAreKnown...)
			if s.agent != "" {
				flags = append(append(flags, "-Xmx96m", "-XX:TieredStopAtLevel=1"), s.agent.Flags(t)...)
			}
			checkSamples(t, jvmtest.Traced(t, jvmtest.Version(t, s.jdk), s.mode, flags...))
		})
	}
}

// samplesOfRequests waits for CPU samples in the work of requests. It leaves out the first reports, since sampling starts
// before the tracer's classes have been found.
func samplesOfRequests(recording *record.Recording, jvm *jvmtest.JVM, enough int64) (cpu record.Samples) {
	recording.Until("a first link", func() bool { return slices.ContainsFunc(recording.Samples(jvm.PID, model.CPU), isLinked) })
	seen := len(recording.Reports(jvm.PID))
	// Each step is well within the patience of a wait.
	for goal := int64(0); goal < enough; {
		goal = min(goal+3000, enough)
		recording.Until("samples of requests", func() bool {
			for _, report := range recording.Reports(jvm.PID)[seen:] {
				seen++
				for _, profile := range report.Profiles {
					if profile.Type == model.CPU {
						cpu = append(cpu, record.Samples(profile.Samples).Where(inRequest)...)
					}
				}
			}
			return cpu.Count() >= goal
		})
	}
	return cpu
}

func checkSamples(t *testing.T, jvm *jvmtest.JVM) {
	enough := int64(3000)
	if *full {
		enough = 6000
	}
	recording := record.Start(t, engine.Options{CPUFrequency: 4999, WallFrequency: 99, Alloc: true, SpanLinks: true, Endpoints: true}, jvm)
	cpu := samplesOfRequests(recording, jvm, enough)
	recording.Stop()
	assert.GreaterOrEqual(t, cpu.Percent(cpu.Where(isLinked)), 99.0)
	// A span that is not sampled has no name.
	exported := cpu.Where(func(sample model.Sample) bool { kind, _ := kindOf(sample); return kind != 7 })
	assert.GreaterOrEqual(t, exported.Percent(exported.Where(func(sample model.Sample) bool { return sample.Endpoint == "request" })), 99.0)
	for _, profile := range []model.ProfileType{model.CPU, model.Wall, model.Alloc} {
		samples := recording.Samples(jvm.PID, profile)
		assert.NotEmpty(t, samples.Where(inRequest).Where(isLinked), profile)
		if wrong := samples.Where(isWrong); len(wrong) > 0 {
			t.Errorf("%d of %d %s samples have another's id, such as %x in %s", len(wrong), len(samples), profile, wrong[0].Link, wrong[:1])
		}
	}
	t.Logf("%.2f%% of %d samples have their id", cpu.Percent(cpu.Where(isLinked)), cpu.Count())
}

func TestNoIDsAreReadUnasked(t *testing.T) {
	t.Parallel()
	jvm := jvmtest.Traced(t, jvmtest.Default(t), "pool", framesAreKnown...)
	recording := record.Start(t, engine.Options{CPUFrequency: 999}, jvm)
	samples := recording.CPU(jvm.PID, "pool", 200)
	assert.NotEmpty(t, samples.Where(inRequest))
	assert.Empty(t, samples.Where(isLinked))
}

func TestIDsAndEndpointsAreReadWithoutEachOther(t *testing.T) {
	t.Parallel()
	jvm := jvmtest.Traced(t, jvmtest.Default(t), "pool", framesAreKnown...)
	isNamed := func(sample model.Sample) bool { return sample.Endpoint != "" }
	for _, ids := range []bool{true, false} {
		wanted, unwanted := isNamed, isLinked
		if ids {
			wanted, unwanted = isLinked, isNamed
		}
		recording := record.Start(t, engine.Options{CPUFrequency: 999, SpanLinks: ids, Endpoints: !ids}, jvm)
		recording.Until("samples", func() bool { return recording.Samples(jvm.PID, model.CPU).Where(wanted).Count() >= 100 })
		recording.Stop()
		assert.Empty(t, recording.Samples(jvm.PID, model.CPU).Where(unwanted))
	}
}

func TestAnUnknownTracerIsNamedOnce(t *testing.T) {
	t.Parallel()
	jvm := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Program{Main: "Other", Source: `
		public class Other {
			public static void main(String[] args) throws Exception {
				System.out.println("ready");
				System.in.read();
				Class.forName("io.opencensus.trace.Tracing");
				Thread.sleep(Long.MAX_VALUE);
			}
		}`, Classpath: []string{jvmtest.Compile(t, jvmtest.Default(t), "Tracing", "package io.opencensus.trace; public class Tracing {}")}})
	recording := record.Start(t, engine.Options{SpanLinks: true, Metrics: true}, jvm)
	complaints := func() int { return recording.Log.FilterMessageSnippet("trace ids cannot be read").Len() }
	reports := func(more int) {
		enough := len(recording.Reports(jvm.PID)) + more
		recording.Until("reports", func() bool { return len(recording.Reports(jvm.PID)) >= enough })
	}
	reports(3)
	assert.Zero(t, complaints(), "a JVM without a tracer is no fault")
	jvm.Send("")
	recording.Until("a complaint", func() bool { return complaints() > 0 })
	reports(5)
	assert.Equal(t, 1, complaints())
	assert.Contains(t, fmt.Sprint(recording.Log.All()), "OpenCensus")
}
