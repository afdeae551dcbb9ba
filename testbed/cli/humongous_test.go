package cli_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

func TestHeapNamesTheEndsOfHumongousRegions(t *testing.T) {
	t.Parallel()
	jvm := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Program{
		Main: "Incidents", Args: []string{"humongous", "3600"}, Flags: []string{"-XX:+UseG1GC", "-Xmx256m", "-XX:G1HeapRegionSize=1m"},
	})
	// The program keeps 240 arrays of half a region, and up to 15 more are garbage.
	run := command(t, "heap", pidOf(jvm), "--holders").start()
	run.await(&run.stderr, "the unusable ends")
	assert.Contains(t, run.exit(0), "Incidents.BLOCKS")
	assert.Regexp(t, `12[0-8]M \((4[6-9]|5[0-2])%\) is the unusable ends of humongous regions, and [\d.]+[BKM] is garbage or was missed`, run.stderr.String())
}
