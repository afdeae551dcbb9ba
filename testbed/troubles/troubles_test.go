package troubles

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

var full = flag.Bool("full", false, "run on every JDK, and add the programs that take long")

// each runs a test on the default JDK, or with -full on all.
func each(t *testing.T, test func(*testing.T, jvmtest.JDK)) {
	t.Parallel()
	if *full {
		jvmtest.Each(t, test)
	} else {
		test(t, jvmtest.Default(t))
	}
}

// eachIfFull is for the programs that take long. Without -full, testbed/diagnosis runs them.
func eachIfFull(t *testing.T, test func(*testing.T, jvmtest.JDK)) {
	if !*full {
		t.Skip("it needs -full")
	}
	jvmtest.Each(t, test)
}

type subject struct {
	*jvmtest.JVM
	recording *record.Recording
}

func observe(t *testing.T, jdk jvmtest.JDK, main, mode string, flags ...string) subject {
	jvm := jvmtest.Start(t, jdk, jvmtest.Program{Main: main, Args: []string{mode, "3600"}, Flags: append([]string{"-Xmx256m"}, flags...)})
	options := engine.Options{Metrics: true, Logs: true, CPUFrequency: 19, Timestamps: true, Events: map[model.EventName]model.EventOptions{
		model.Safepoint: {}, model.SystemGC: {}, model.DeoptimizationStorm: {}, model.ThreadLeak: {}, model.ClassLoaderLeak: {},
	}}
	return subject{jvm, record.Start(t, options, jvm)}
}

func (s subject) logs(name string) (logs []model.Log) {
	for _, report := range s.recording.Reports(s.PID) {
		logs = append(logs, report.Logs...)
	}
	return slices.DeleteFunc(logs, func(log model.Log) bool { return log.Name != name })
}

// await returns the attributes of the first record of a name that has one of them.
func (s subject) await(name, key string) (attributes map[string]model.Attribute) {
	s.recording.Until(name+" with "+key, func() bool {
		return slices.ContainsFunc(s.logs(name), func(log model.Log) bool {
			attributes = map[string]model.Attribute{}
			for _, attribute := range log.Attributes {
				attributes[attribute.Key] = attribute
			}
			return attributes[key].Key != ""
		})
	})
	return attributes
}

// metrics waits for the next reading.
func (s subject) metrics() *model.Metrics {
	before := len(s.recording.Reports(s.PID))
	s.recording.Until("a report", func() bool { return len(s.recording.Reports(s.PID)) > before+1 })
	return s.recording.Reports(s.PID)[before+1].Metrics
}

func TestLeakedLoadersAreCounted(t *testing.T) {
	each(t, func(t *testing.T, jdk jvmtest.JDK) {
		s := observe(t, jdk, "Incidents", "loaders", "-XX:MaxMetaspaceSize=32m")
		leak := s.await(model.ClassLoaderLeakLog, "jvm.class.name")
		assert.Equal(t, "Incidents$Copier", leak["jvm.class_loader.class"].Text)
		assert.Equal(t, "Incidents$Rule", leak["jvm.class.name"].Text)
		assert.Equal(t, s.Truth("loaders"), leak["jvm.class_loader.count"].Number)
		assert.Equal(t, s.Truth("loaders"), leak["jvm.class.copies"].Number)
		classes := s.metrics().Classes
		// Some releases count a few array classes as loaded.
		assert.InEpsilon(t, classes.Loaded-classes.Unloaded, leak["jvm.class.count"].Number, 0.05)
	})
}

func TestTheEndsOfHumongousRegionsAreUnusable(t *testing.T) {
	each(t, func(t *testing.T, jdk jvmtest.JDK) {
		const held, region, array = 240, 1 << 20, 512<<10 + 16
		s := observe(t, jdk, "Incidents", "humongous", "-XX:+UseG1GC", "-XX:G1HeapRegionSize=1m")
		regions := s.metrics().Humongous
		require.NotNil(t, regions)
		require.NotNil(t, regions.Unusable)
		// The program also makes a few arrays of garbage, and an array's header may be 4 bytes shorter.
		assert.InDelta(t, (held+8)*region, regions.Size, 8*region)
		assert.InDelta(t, (held+8)*(region-array), *regions.Unusable, 8*(region-array))
	})
}

func TestAThreadLeakNamesWhoStartsTheThreads(t *testing.T) {
	eachIfFull(t, func(t *testing.T, jdk jvmtest.JDK) {
		collector := "-XX:+UseSerialGC"
		if jdk.Version > 21 {
			collector = "-XX:+UseZGC"
		}
		s := observe(t, jdk, "Incidents", "threads", collector)
		leak := s.await(model.ThreadLeakLog, "code.stacktrace")
		assert.Equal(t, "work-watchdog-*", leak["jvm.thread.leak.name"].Text)
		assert.Equal(t, "work", leak["thread.name"].Text)
		assert.Contains(t, leak["code.stacktrace"].Text, "\tat Incidents.runJob(")
		assert.Equal(t, leak["jvm.thread.leak.count"].Number, leak["jvm.thread.leak.executors"].Number, "each job has an executor of its own")
		assert.Positive(t, leak["jvm.thread.leak.growth"].Number)
		assert.GreaterOrEqual(t, *s.metrics().LeakedThreads, leak["jvm.thread.leak.count"].Number)
		assert.LessOrEqual(t, leak["jvm.thread.leak.count"].Number, int64(strings.Count(s.Jcmd("Thread.print"), `"work-watchdog-`)))
	})
}

func TestALeakThatIsAlreadyLargeSoonNamesItsStarter(t *testing.T) {
	const source = `public class Leak {
    static void job() { java.util.concurrent.Executors.newScheduledThreadPool(1).execute(() -> {}); }
    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 1500; i++) job();
        System.out.println("ready");
        System.in.read();
        for (int i = 0; i < 30; i++) job();
    }
}`
	jvm := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Program{Main: "Leak", Source: source, Flags: []string{"-Xss256k"}})
	r := record.Start(t, engine.Options{Logs: true, Events: map[model.EventName]model.EventOptions{model.ThreadLeak: {Stack: true}}}, jvm)
	logged := func(key string) func() bool {
		return func() bool {
			return slices.ContainsFunc(r.Reports(jvm.PID), func(report model.Report) bool {
				return slices.ContainsFunc(report.Logs, func(log model.Log) bool {
					return log.Name == model.ThreadLeakLog && slices.ContainsFunc(log.Attributes, func(a model.Attribute) bool { return a.Key == key })
				})
			})
		}
	}
	r.Until("the leak", logged("jvm.thread.leak.count"))
	jvm.Send("")
	r.Until("its starter, after it has grown by only 2%", logged("code.stacktrace"))
}

func TestOrdinaryThingsAreNoTrouble(t *testing.T) {
	eachIfFull(t, func(t *testing.T, jdk jvmtest.JDK) {
		s := observe(t, jdk, "Troubles", "ordinary", "-XX:+UseG1GC", "-XX:G1HeapRegionSize=1m")
		s.Send("go")
		s.Await("grown")
		call := s.await(model.SystemGCLog, "code.stacktrace")
		assert.Regexp(t, `^\tat java.lang.Runtime.gc\(Native Method\)\n\tat java.lang.System.gc\(.*\n\tat Troubles.tidyUp\(`, call["code.stacktrace"].Text)
		m := s.metrics()
		assert.Equal(t, &model.HumongousRegions{Size: 8 << 20}, m.Humongous)
		assert.Equal(t, new(false), m.CompilerStopped)
		assert.Equal(t, new(int64(0)), m.LeakedThreads)
		assert.NotEmpty(t, m.Deoptimizations)
		assert.Len(t, s.logs(model.SystemGCLog), 1)
		for _, name := range []string{model.ThreadLeakLog, model.ClassLoaderLeakLog, model.DeoptimizationStormLog} {
			assert.Empty(t, s.logs(name))
		}
	})
}

func TestADeoptimizationStormNamesItsMethod(t *testing.T) {
	eachIfFull(t, func(t *testing.T, jdk jvmtest.JDK) {
		s := observe(t, jdk, "Incidents", "deopt", "-XX:PerMethodRecompilationCutoff=4", "-XX:CompileCommand=dontinline,Incidents::classify")
		storm := s.await(model.DeoptimizationStormLog, "code.function.name")
		assert.Equal(t, "Incidents.classify", storm["code.function.name"].Text)
		assert.Equal(t, "unstable_if", storm["jvm.deoptimization.reason"].Text)
		assert.Equal(t, "none", storm["jvm.deoptimization.action"].Text)
		assert.Greater(t, s.metrics().Deoptimizations["unstable_if"], storm["jvm.deoptimization.rate"].Number)
	})
}

func TestAFullCodeCacheStopsTheCompiler(t *testing.T) {
	eachIfFull(t, func(t *testing.T, jdk jvmtest.JDK) {
		s := observe(t, jdk, "Troubles", "idle", "-XX:ReservedCodeCacheSize=3m", "-XX:-UseCodeCacheFlushing", "-XX:TieredStopAtLevel=1", "-Xcomp")
		require.Contains(t, s.Jcmd("VM.system_properties")+strings.Join(s.Lines(), "\n"), "Compiler has been disabled")
		assert.Equal(t, new(true), s.metrics().CompilerStopped)
	})
}

func TestASlowSafepointNamesItsStraggler(t *testing.T) {
	eachIfFull(t, func(t *testing.T, jdk jvmtest.JDK) {
		s := observe(t, jdk, "Troubles", "straggler", jvmtest.StragglerFlags...)
		slow := s.await(model.SlowSafepointLog, "code.stacktrace")
		assert.Equal(t, "work", slow["thread.name"].Text)
		assert.Regexp(t, `^\tat Troubles.checksum\(`, slow["code.stacktrace"].Text)
	})
}
