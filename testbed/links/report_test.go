package links

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
	"github.com/jvmtap/jvmtap/internal/signal/links"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

func TestReportsSayWhatSamplesShow(t *testing.T) {
	t.Parallel()
	jvm := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Program{Main: "OwnSpans", Classpath: jvmtest.Jars(t, "sdk")})
	recording := record.Start(t, engine.Options{CPUFrequency: 99, SpanLinks: true}, jvm)
	process, err := discovery.Open(model.PID(jvm.PID))
	require.NoError(t, err)
	defer process.Close()
	try := func(kind string) signal.Finding {
		jvm.Send(kind)
		jvm.Await("in " + kind)
		finding, err := links.Try(t.Context(), process)
		require.NoError(t, err)
		return finding
	}
	logged := func(snippet string) string { return fmt.Sprint(recording.Log.FilterMessageSnippet(snippet).All()) }

	assert.Regexp(t, `it has OpenTelemetry, but none of [1-9]\d* samples was in a span`, try("none").Lacks)

	assert.Regexp(t, `read in 0% of \d+ samples in spans; jvmtap does not know OwnSpans\$Wrapper`, try("own").Missing)
	recording.Until("a warning", func() bool { return logged("unknown class") != "[]" })
	assert.Contains(t, logged("unknown class"), "OwnSpans$Wrapper")
	assert.Equal(t, "[]", logged("Reading the JVM's trace ids"))
	assert.Empty(t, recording.Samples(jvm.PID, model.CPU).Where(isLinked))

	finding := try("sdk")
	assert.Regexp(t, `OpenTelemetry: read in 100% of \d+ samples in spans`, finding.From)
	assert.Empty(t, finding.Lacks)
	recording.Until("a line of success", func() bool { return logged("Reading the JVM's trace ids") != "[]" })
	assert.Equal(t, 1, recording.Log.FilterMessageSnippet("unknown class").Len())
}
