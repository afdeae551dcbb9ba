package stacks

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

func assertRealProgramIsWhole(t *testing.T, recording *record.Recording, jvm *jvmtest.JVM) {
	t.Helper()
	work := threadsOf(recording, jvm, "work").enough(t, 4000, 99.5)
	assert.GreaterOrEqual(t, work.Whole(), 99.5)
	assert.NotZero(t, matching(work, `org.h2.* Sql.work `).Count())
	logBroken(t, work)
}

func TestOtherJVMs(t *testing.T) {
	for _, c := range []struct {
		version int
		flags   string
	}{
		{22, ""}, {24, ""},
		{8, "-XX:+UseConcMarkSweepGC"}, {11, "-XX:+UseParallelGC"}, {21, "-XX:+UseSerialGC"}, {25, "-XX:+UseG1GC"},
		{17, "-XX:+UseZGC"}, {25, "-XX:+UseZGC"}, {17, "-XX:+UseShenandoahGC"}, {25, "-XX:+UseShenandoahGC"},
		{21, "-XX:+UnlockExperimentalVMOptions -XX:+UseEpsilonGC -Xmx2g"},
		{21, "-Xint"}, {21, "-XX:-TieredCompilation"}, {21, "-XX:+PreserveFramePointer"}, {25, "-XX:+UseCompactObjectHeaders"},
	} {
		t.Run(fmt.Sprintf("jdk%d %s", c.version, c.flags), func(t *testing.T) {
			t.Parallel()
			jvm := jvmtest.SQL(t, jvmtest.Version(t, c.version), strings.Fields("-Xmx128m "+c.flags)...)
			assertRealProgramIsWhole(t, observe(t, fast, jvm), jvm)
		})
	}
}

func TestStrippedLibJVM(t *testing.T) {
	jvmtest.RequireRoot(t)
	jdk := jvmtest.Default(t)
	stripped := filepath.Join(t.TempDir(), "libjvm.so")
	output, err := exec.Command("strip", "-o", stripped, jdk.LibJVM(t)).CombinedOutput()
	require.NoError(t, err, "%s", output)
	jvm := jvmtest.Start(t, jdk, jvmtest.Program{
		Main: "Sql", Args: []string{"3600"}, Classpath: []string{jvmtest.H2},
		Wrapper: []string{"unshare", "--mount", "sh", "-c", `mount --bind "$0" "$1" && shift && exec "$@"`, stripped, jdk.LibJVM(t)},
	})
	recording := record.Start(t, engine.Options{CPUFrequency: fast.CPUFrequency, Spans: true, Events: map[model.EventName]model.EventOptions{model.GC: {}}}, jvm)
	assertRealProgramIsWhole(t, recording, jvm)
	compiler := recording.CPU(jvm.PID, "C2", 10)
	assert.Contains(t, record.Names(compiler[0].Stack), "libjvm.so", "frames without a symbol keep their file")
}

func TestInlinedMethodsHaveLines(t *testing.T) {
	jvm := jvmtest.SQL(t, jvmtest.Default(t), "-Xmx128m")
	work := record.Start(t, fast, jvm).CPU(jvm.PID, "work", 3000)
	var inlined, numbered int
	for _, sample := range work {
		for _, location := range sample.Stack[1:] {
			for _, line := range location.Lines[:max(len(location.Lines)-1, 0)] {
				if strings.HasPrefix(line.Function.Name, "org.h2.") {
					inlined++
					if line.Number > 0 && strings.HasSuffix(line.Function.File, ".java") {
						numbered++
					}
				}
			}
		}
	}
	assert.NotZero(t, inlined)
	assert.Equal(t, inlined, numbered)
}
