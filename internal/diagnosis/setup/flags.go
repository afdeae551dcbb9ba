package setup

import (
	"context"
	"errors"
	"fmt"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/terminal"
)

const (
	// flagLevel ranks advice below a measurement that is half-way to its alarm.
	flagLevel = 0.4
	// Advice on speed is given only to a JVM that uses busyCores, or is paused for pausedShare of the time.
	busyCores, pausedShare = 0.5, 0.02
	// References are compressed in a heap below compressedHeap, less what its alignment takes. A heap with full-size references
	// holds no more objects than that until it is about half as large again.
	compressedHeap, breakEvenHeap = 32 << 30, 48 << 30
	largeHeap                     = 1 << 30
)

// facts is what the rules about flags go by. A figure that was not observed is 0.
type facts struct {
	model.Settings
	cpus, containerLimit int64
	cores, paused        float64
}

func (f facts) is(flag string, value int64) bool {
	got, known := f.Flags[flag]
	return known && got == value
}

// advice is what is wrong with a flag, and what to do. Its zero value means that nothing is.
type advice struct{ title, cure string }

var flagRules = []func(facts) advice{heapOverLimit, compilerLimited, debugChecks, gcThreads, uncompressedReferences, debugAgent, verificationOff}

func judgeFlags(ctx context.Context, s *check.Subject) (findings []*check.Finding, err error) {
	if len(s.Settings.Flags) == 0 {
		return nil, errors.New("the JVM's flags were not stored; they come from the metric jvm.info, in a metrics pipeline")
	}
	f, err := readFacts(ctx, s)
	for _, rule := range flagRules {
		if a := rule(f); a.title != "" {
			finding := check.AtLevel(flagLevel, a.title, showFlags(s))
			finding.Key, finding.Evidence = a.cure, []string{a.cure}
			findings = append(findings, finding)
		}
	}
	return findings, err
}

func showFlags(s *check.Subject) string {
	if s.Running {
		return fmt.Sprint("ps -o args= -p ", s.JVM.PID)
	}
	return "sudo jvmtap ps"
}

func readFacts(ctx context.Context, s *check.Subject) (facts, error) {
	f := facts{Settings: s.Settings}
	cpus, cpusErr := s.Metric(ctx, "jvm.cpu.count")
	if cpus != nil {
		f.cpus = int64(cpus.Last.Value)
	}
	limit, limitErr := s.Metric(ctx, "jvm.container.memory.limit")
	if limit != nil {
		f.containerLimit = int64(limit.Last.Value)
	}
	used, usedErr := s.Metric(ctx, "jvm.cpu.time")
	if used != nil {
		f.cores = used.Rate()
	}
	paused, pausedErr := s.Metric(ctx, "jvm.safepoint.time")
	if paused != nil {
		f.paused = paused.Rate()
	}
	return f, errors.Join(cpusErr, limitErr, usedErr, pausedErr)
}

func heapOverLimit(f facts) advice {
	heap := f.Flags["MaxHeapSize"]
	if f.containerLimit == 0 || heap < f.containerLimit {
		return advice{}
	}
	return advice{
		fmt.Sprintf("the heap may grow to %s, in a container that may use %s", terminal.Bytes(heap), terminal.Bytes(f.containerLimit)),
		"the kernel would kill the JVM before its heap is full; set -XX:MaxRAMPercentage=75, or a lower -Xmx",
	}
}

func compilerLimited(f facts) advice {
	const topTier = 4
	tier, tiered := f.Flags["TieredStopAtLevel"]
	switch {
	case f.cores < busyCores:
		return advice{}
	// A full code cache turns UseCompiler off too, but only -Xint also turns off on-stack replacement.
	case f.is("UseCompiler", 0) && f.is("UseOnStackReplacement", 0), tiered && tier == 0:
		return advice{"all code is interpreted, and the JVM uses " + check.Average(f.cores) + " cores", "remove -Xint or -XX:TieredStopAtLevel=0; compiled code is many times faster"}
	case tiered && tier < topTier && f.is("TieredCompilation", 1):
		return advice{
			"the optimising compiler is off, and the JVM uses " + check.Average(f.cores) + " cores",
			fmt.Sprintf("remove -XX:TieredStopAtLevel=%d, unless the JVM runs only briefly", tier),
		}
	}
	return advice{}
}

func debugChecks(f facts) advice {
	switch {
	case f.paused >= pausedShare && (f.is("VerifyBeforeGC", 1) || f.is("VerifyAfterGC", 1)):
		return advice{"each GC verifies the heap, and pauses take " + check.Percent(f.paused) + " of the time", "remove -XX:+VerifyBeforeGC and -XX:+VerifyAfterGC"}
	case f.cores >= busyCores && f.is("UseTLAB", 0):
		return advice{"threads allocate without buffers of their own", "remove -XX:-UseTLAB, under which each allocation is an atomic update of shared memory"}
	case f.cores >= busyCores && f.is("CheckJNICalls", 1):
		return advice{"every JNI call is checked", "remove -Xcheck:jni, which is meant for debugging"}
	}
	return advice{}
}

func gcThreads(f facts) advice {
	threads, paused := f.Flags["ParallelGCThreads"], ", and pauses take "+check.Percent(f.paused)+" of the time"
	switch {
	case f.paused < pausedShare || f.cpus == 0:
		return advice{}
	case f.Collector == "Serial" && f.cpus >= 4:
		return advice{fmt.Sprintf("the Serial collector uses one of %d CPUs%s", f.cpus, paused), "choose -XX:+UseG1GC or -XX:+UseParallelGC; with under 2 GB of memory a JVM may pick Serial by itself"}
	case f.Collector == "Serial":
		return advice{}
	case threads == 1 && f.cpus >= 4:
		return advice{fmt.Sprintf("the GC has one thread for %d CPUs%s", f.cpus, paused), "remove -XX:ParallelGCThreads=1"}
	case threads > f.cpus:
		return advice{
			fmt.Sprintf("the GC has %d threads for %s%s", threads, check.Counted(f.cpus, "CPU"), paused),
			fmt.Sprintf("they wait for each other in each pause; set -XX:ParallelGCThreads=%d", f.cpus),
		}
	}
	return advice{}
}

func uncompressedReferences(f facts) advice {
	heap := f.Flags["MaxHeapSize"]
	switch {
	case !f.is("UseCompressedOops", 0) || f.Collector == "ZGC" || heap < largeHeap || heap >= breakEvenHeap:
		return advice{}
	case heap >= compressedHeap-largeHeap/2:
		return advice{"a heap of " + terminal.Bytes(heap) + " is too large for compressed references", "with -Xmx31g, references take half the space, and the heap may hold more objects"}
	default:
		return advice{"references are not compressed, in a heap of " + terminal.Bytes(heap), "remove -XX:-UseCompressedOops, and references take half the space"}
	}
}

func debugAgent(f facts) advice {
	if !f.Debugger {
		return advice{}
	}
	return advice{"the debug agent is loaded", "whoever can connect to it can stop the JVM, and run code in it; remove -agentlib:jdwp"}
}

func verificationOff(f facts) advice {
	if !f.is("BytecodeVerificationRemote", 0) {
		return advice{}
	}
	return advice{"bytecode is not verified", "a malformed class can then crash the JVM; remove -Xverify:none or -noverify"}
}
