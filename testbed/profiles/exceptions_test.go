package profiles

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

func exceptionCount(recording *record.Recording, pid int) (count int64) {
	for _, report := range recording.Reports(pid) {
		if report.Metrics != nil && report.Metrics.Exceptions != nil {
			count = report.Metrics.Exceptions.Count
		}
	}
	return count
}

func TestExceptionsShowWhatRecordsAStackTrace(t *testing.T) {
	t.Parallel()
	// The flag keeps the JIT from sparing the implicit ones their trace.
	program := jvmtest.Program{Main: "Throws", Flags: []string{"-XX:-OmitStackTraceInFastThrow"}}
	jvms := append(onEachJDK(t, program), launch(t, jvmtest.Version(t, 25), program, "-XX:+UseZGC", "-XX:+UseCompactObjectHeaders"))
	recording := record.Start(t, engine.Options{Exceptions: true, ExceptionCount: true, Metrics: true, FramesPerSecond: unthinned}, jvms.ready()...)
	jvms.send("")
	jvms.await("done")
	finish(t, recording)
	jvms.each(t, func(t *testing.T, jvm subject) {
		all := recording.Samples(jvm.PID, model.Exceptions)
		work := all.OfThreads("work")
		for class, method := range map[string]string{"IllegalStateException": "explicit", "NullPointerException": "implicit", "Error": "neverThrown"} {
			assert.EqualValues(t, 200, ofClass(work, "java.lang."+class).With("Throws."+method).Count(), "%s\n%s", class, work)
		}
		assert.EqualValues(t, 600, work.Value(), "those without a trace of their own are not seen:\n%s", work)
		assert.EqualValues(t, 100, work.Whole(), work.Broken())
		assert.Equal(t, all.Count(), exceptionCount(recording, jvm.PID))
		everything, err := json.Marshal(recording.Reports(jvm.PID))
		require.NoError(t, err)
		assert.Regexp(t, "IllegalStateException", string(everything))
		assert.NotRegexp(t, "secret", string(everything), "the message is in no frame, label or attribute")
	})
}

// incident is a mode of Cases that begins at a line of input, and ends at the next. Its work runs on the thread "work".
func incident(mode string) jvmtest.Program {
	return jvmtest.Program{Main: "Cued", Source: `public class Cued {
		public static void main(String[] args) throws Exception {
			Thread work = new Thread(Cases::` + mode + `, "work");
			new java.util.zip.Deflater().end(); // A library cannot be unwound in its first moments.
			System.out.println("ready");
			System.in.read();
			work.start();
			System.in.read();
			Cases.running = false;
			System.in.read();
		}
	}`}
}

func startIncident(t *testing.T, jdk jvmtest.JDK, mode string, env ...string) *jvmtest.JVM {
	jvmtest.RequireRoot(t)
	program := incident(mode)
	program.Flags, program.Env, program.Classpath = []string{"-Xmx128m"}, env, []string{jvmtest.Classes(t, jdk, "Cases")}
	return jvmtest.Start(t, jdk, program)
}

func TestThinnedExceptionsAddUpToTheProgramsCount(t *testing.T) {
	t.Parallel()
	jvm := startIncident(t, jvmtest.Default(t), "storm")
	recording := record.Start(t, engine.Options{Exceptions: true, ExceptionCount: true, Metrics: true, FramesPerSecond: 3000}, jvm)
	jvm.Send("")
	// That takes some 1,000 walks, for which a share of a quarter has a standard deviation of 1.5 points.
	recording.Until("enough exceptions", func() bool { return exceptionCount(recording, jvm.PID) > 5000 })
	jvm.Send("")
	thrown := jvm.Truth("thrown")
	finish(t, recording)
	work := recording.Samples(jvm.PID, model.Exceptions).OfThreads("work")
	require.NotEmpty(t, work)
	near(t, thrown, work.Count(), 1, "the profile's total", work)
	near(t, thrown, exceptionCount(recording, jvm.PID), 1, "the metric", work)
	parse, lookUp := ofClass(work, "java.lang.NumberFormatException").With("Cases.parse"), ofClass(work, "java.lang.IllegalStateException").With("Cases.lookUp")
	t.Logf("parse %d, lookUp %d", parse.Count(), lookUp.Count())
	assert.InDelta(t, 75, work.Percent(parse), 8, work)
	assert.InDelta(t, 25, work.Percent(lookUp), 8, work)
}
