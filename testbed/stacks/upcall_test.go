package stacks

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

var upcalls = jvmtest.Program{Main: "Modern", Args: []string{"upcall", "3600"}, Flags: []string{"--enable-native-access=ALL-UNNAMED"}}

const upcallEntry = `UpcallLinker::on_e\w+ .*qsort\w* .*Modern.sortInC `

// While an upcall enters or leaves Java, the thread's anchor is that of the downcall, with qsort in between.
func TestUpcallKeepsItsNativeCallers(t *testing.T) {
	t.Parallel()
	jvm := jvmtest.Start(t, jvmtest.Version(t, 25), upcalls)
	recording := record.Start(t, record.SavingFailures(t, fast), jvm)
	var work, crossing record.Samples
	recording.Until("samples in the upcall's entry and exit", func() bool {
		work = recording.CPU(jvm.PID, "work", 4000)
		crossing = matching(work, `UpcallLinker::on_e(ntry|xit) `)
		return crossing.Count() >= 200
	})
	assert.Equal(t, crossing.Where(record.IsWhole).Count(), matching(crossing.Where(record.IsWhole), upcallEntry).Count(), "%s", crossing)
	assert.GreaterOrEqual(t, crossing.Whole(), 98.0, crossing.Broken())
	assert.GreaterOrEqual(t, work.Whole(), 99.5, work.Broken())
}
