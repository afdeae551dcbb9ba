package stacks

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

// To retire a method, the VM first turns its entry into a jump to itself. Callers spin there for as long as the
// patching thread is off its CPU. That is too rare to wait for, so the test writes the jump.
func startWithPatchedEntry(t *testing.T) *jvmtest.JVM {
	jvmtest.RequireRoot(t)
	jvm := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Program{Main: "Hard", Args: []string{"chain"}, Flags: []string{noInlining, "-XX:TieredStopAtLevel=1"}})
	var match []string
	jvmtest.Until(t, "Hard.c to be compiled", func() bool {
		match = regexp.MustCompile(`Hard\.c\(J\)J \[0x\w+, (0x\w+) `).FindStringSubmatch(jvm.Jcmd("Compiler.codelist"))
		return match != nil
	})
	code, err := strconv.ParseInt(match[1], 0, 64)
	require.NoError(t, err)
	memory, err := os.OpenFile(fmt.Sprintf("/proc/%d/mem", jvm.PID), os.O_RDWR, 0)
	require.NoError(t, err)
	defer memory.Close()
	start := make([]byte, 128)
	_, err = memory.ReadAt(start, code)
	require.NoError(t, err)
	const stackBang = "\x89\x84\x24"
	entry := strings.Index(string(start), stackBang)
	require.GreaterOrEqual(t, entry, 0)

	jvm.Suspend()
	_, err = memory.WriteAt([]byte{0xeb, 0xfe, 0xeb, 0xfe}, code+int64(entry))
	require.NoError(t, err)
	jvm.Resume()
	return jvm
}

func TestEntryThatIsBeingPatched(t *testing.T) {
	jvm := startWithPatchedEntry(t)
	work := record.Start(t, fast, jvm).CPU(jvm.PID, "work", 500)
	assert.Greater(t, work.Percent(matching(work, `^Hard.c `)), 50.0, "%s", work)
	spinning := matching(work, `^Hard.c `)
	assert.Equal(t, spinning.Count(), matching(spinning, `^Hard.c Hard.b Hard.a Hard.chain `).Count(), "%s", spinning)
}
