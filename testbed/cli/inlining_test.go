package cli_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

func TestAGuessIsMarkedInEveryOutput(t *testing.T) {
	jvm := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Program{
		Main: "Copy", Args: []string{"3600"}, Flags: []string{"-Xmx32m", "-Xbatch", "-Dchecked=true"},
	})
	jvm.Send("")
	jvm.Consume(500 * time.Millisecond)
	record := func(args ...string) string {
		run := command(t, append([]string{"record", pidOf(jvm), "--frequency", "997", "--duration", "0"}, args...)...).start()
		run.await(&run.stderr, "recording")
		jvm.Consume(300 * time.Millisecond)
		return run.interrupt()
	}
	collapsed := record("--format", "collapsed")
	assert.Contains(t, collapsed, ";Copy.copyOnce;[approximate];Copy.copyOut;")
	assert.NotContains(t, collapsed, "[approximate] ", "the marker has no self time")

	output := t.TempDir()
	record("--output", output)
	files, err := filepath.Glob(filepath.Join(output, "Copy/cpu-*.pb.gz"))
	require.NoError(t, err)
	require.Len(t, files, 1)
	assert.Greater(t, valueIn(t, files[0], "[approximate]"), valueIn(t, files[0], "Copy.copyOnce")/2)

	top := sampleTop(t, jvm, 300*time.Millisecond, "--sort", "total")
	assert.Regexp(t, `(?m)^ +~?[\d.]+ +~[\d.]+ .* Copy.copyOut$`, top)
	assert.Regexp(t, `(?m)^ +~?[\d.]+ +[\d.]+ .* Copy.copyOnce$`, top)
	assert.NotContains(t, top, "[approximate]")
}

func TestRecordAProgramExactlyWithNoWrite(t *testing.T) {
	jdk, output := jvmtest.Default(t), filepath.Join(t.TempDir(), "stacks")
	run := command(t, "record", "--exact", "--frequency", "997", "--format", "collapsed", "--output", output,
		"--", jdk.Tool("java"), "-Xmx32m", "-Xbatch", "-cp", jvmtest.Classes(t, jdk, "Copy"), "Copy", "1")
	run.start().exit(0)
	assert.NotContains(t, run.stderr.String(), "Wrote")
	stacks, err := os.ReadFile(output)
	require.NoError(t, err)
	assert.Contains(t, string(stacks), ";Copy.copyOnce;Copy.copyOut;")
	assert.NotContains(t, string(stacks), "[approximate];Copy.")
}
