package stacks

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

// graal has the Graal JIT of JDK 11 compile one class. Graal itself then runs in C1's code, which is quicker to start.
func graal(class string, flags ...string) []string {
	return append(flags, "-Xmx256m", "-XX:+UnlockExperimentalVMOptions", "-XX:+UseJVMCICompiler", "-Dgraal.GraalCompileOnly="+class+".*")
}

// inGraal waits until a method runs in Graal's code, and returns so many of the working thread's later samples.
func inGraal(recording *record.Recording, jvm *jvmtest.JVM, method string, count int64) (later record.Samples) {
	compiled := func(sample model.Sample) bool {
		return slices.ContainsFunc(sample.Stack, func(location *model.Location) bool {
			return location.Kind == model.C2 && slices.Contains(record.Names(model.Stack{location}), method)
		})
	}
	recording.Until("samples in Graal's code", func() bool {
		work := recording.Samples(jvm.PID, model.CPU).OfThreads("work")
		if first := slices.IndexFunc(work, compiled); first >= 0 {
			later = work[first:]
		}
		return later.Count() >= count
	})
	return later
}

func TestGraalsInlinedFramesAreRightOrMarked(t *testing.T) {
	program := jvmtest.Program{Main: "Incidents", Args: []string{"shapes", "3600"}, Flags: graal("Incidents", "-XX:+UseG1GC")}
	jvm := jvmtest.Launch(t, jvmtest.Version(t, 11), program)
	recording := observe(t, record.SavingFailures(t, engine.Options{CPUFrequency: fast.CPUFrequency, Alloc: true}), jvm)
	work := inGraal(recording, jvm, "Incidents.round", 5000)
	assert.GreaterOrEqual(t, work.Whole(), 99.5, "%s", work.Broken())
	logBroken(t, work)
	calledOnlyBy(map[string]string{
		"Incidents.big": "Incidents.round", "Incidents.small": "Incidents.round", "Incidents.checksum": "Incidents.round",
	})(t, work.Where(record.IsWhole))

	allocations := recording.Samples(jvm.PID, model.Alloc).OfThreads("work")
	assert.NotEmpty(t, allocations)
	impossible := matching(allocations, `^(long\[\] Incidents.big|byte\[\] Incidents.small) `).Where(func(sample model.Sample) bool {
		return sample.Stack[1].Guessed() == 0
	})
	assert.Empty(t, impossible, "%s", impossible)
}

// Graal builds its frames in another way than C1 and C2, and does not always save rbp.
func TestGraalsPrologues(t *testing.T) {
	for name, flags := range map[string]string{"compiled callers": "", "an interpreted caller": "-XX:CompileCommand=exclude,Hard::b"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			flags := graal("Hard", strings.Fields("-XX:CompileCommand=dontinline,Hard::* -Dgraal.Inline=false "+flags)...)
			jvm := jvmtest.Launch(t, jvmtest.Version(t, 11), hardProgram(hardCase{mode: "chain", flags: strings.Join(flags, " ")}))
			work := inGraal(observe(t, record.SavingFailures(t, fast), jvm), jvm, "Hard.c", 5000)
			assert.GreaterOrEqual(t, work.Whole(), 99.5, "%s", work.Broken())
			logBroken(t, work)
			chainIsIntact(t, work.Where(record.IsWhole))
		})
	}
}
