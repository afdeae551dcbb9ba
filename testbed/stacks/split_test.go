package stacks

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

// fast is a prime frequency that gathers thousands of samples in a second or two.
var fast = engine.Options{CPUFrequency: 2999}

func TestFiveJVMsAtOnceDivideTheirTime(t *testing.T) {
	var jvms []*jvmtest.JVM
	for _, jdk := range jvmtest.All(t) {
		jvms = append(jvms, jvmtest.Start(t, jdk, jvmtest.Known("split")))
	}
	recording := record.Start(t, fast, jvms...)
	for _, jvm := range jvms {
		// With 6,000 samples, 3 points are nearly five standard deviations.
		work := recording.CPU(jvm.PID, "work", 6000)
		for function, share := range map[string]float64{"Known.sixty": 60, "Known.thirty": 30, "Known.ten": 10} {
			assert.InDelta(t, share, work.Percent(work.With(function)), 3, "%s %s\n%s", jvm.JDK, function, work)
		}
		assert.GreaterOrEqual(t, work.Whole(), 99.9, "%s\n%s", jvm.JDK, work.Broken())
	}
}
