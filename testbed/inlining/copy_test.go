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

var copyProgram = jvmtest.Program{Main: "Copy", Args: []string{"3600"}, Flags: []string{"-Xmx32m", "-Xbatch"}}

// compiledCopies returns samples taken since C2 has inlined copyOut and afterCopy into one method.
func compiledCopies(r *record.Recording, jvm *jvmtest.JVM) (samples record.Samples) {
	inlined := func(location *model.Location) bool {
		return location.Kind == model.C2 && slices.Contains(record.Names(model.Stack{location}), "Copy.copyOnce")
	}
	r.Until("samples in compiled code", func() bool {
		samples = r.Samples(jvm.PID, model.CPU).Where(func(sample model.Sample) bool { return slices.ContainsFunc(sample.Stack, inlined) })
		return samples.Count() >= 500
	})
	return samples
}

func TestExactInliningFindsTheCopy(t *testing.T) {
	for _, jdk := range append(jvmtest.All(t), jvmtest.System(t)) {
		t.Run(jdk.String(), func(t *testing.T) {
			jvm := jvmtest.Start(t, jdk, copyProgram)
			r := record.Start(t, engine.Options{CPUFrequency: 2999, ExactInlining: true}, jvm)
			jvm.Send("")
			samples := compiledCopies(r, jvm)
			assert.Greater(t, samples.Percent(samples.With("Copy.copyOut")), 90.0, "%s%v", samples, r.Log.All())
			assert.Empty(t, samples.With("[approximate]"))
		})
	}
}
