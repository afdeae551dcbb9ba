package cli_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

func TestDebugDirGivesWhatDoctorAsksFor(t *testing.T) {
	t.Parallel()
	jdk, debugDir := jvmtest.System(t), jvmtest.DebugPackage(t)
	pid := pidOf(jvmtest.Strip(t, jdk).Start(t, jvmtest.Program{Main: "Names", Flags: []string{"-XX:TieredStopAtLevel=1"}}, ""))
	text := jvmtap(t, "doctor", pid)
	assert.Regexp(t, fmt.Sprintf(`no +symbols: .*install the package openjdk-%d-dbg `, jdk.Version), text)
	assert.Regexp(t, `no +alloc: `, text)
	assert.Regexp(t, `limited +off_cpu: lacks the causes pause and allocation_stall`, text)
	assert.NotRegexp(t, `(no|limited) +lock(_owner)?: `, text)

	assert.NotRegexp(t, `(no|limited) +(symbols|alloc|off_cpu|lock|metrics): `, jvmtap(t, "doctor", pid, "--debug-dir", debugDir))
	assert.Contains(t, jvmtap(t, "stack", pid, "--native", "--debug-dir", debugDir), "Monitor::wait")
	command(t, "doctor", pid, "--debug-dir", debugDir+"/none").refuses(exitUsage, "no such file or directory")
}
