package death

import (
	"flag"
	"testing"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

var full = flag.Bool("full", false, "run on every JDK and collector")

// eachJDK runs a test on the default JDK, and with -full on all.
func eachJDK(t *testing.T, test func(*testing.T, jvmtest.JDK)) {
	if *full {
		jvmtest.Each(t, test)
	} else {
		test(t, jvmtest.Default(t))
	}
}

// eachJVM is eachJDK, and with -full also runs on each collector that moves or lays out objects differently.
func eachJVM(t *testing.T, test func(t *testing.T, jdk jvmtest.JDK, flags []string)) {
	eachJDK(t, func(t *testing.T, jdk jvmtest.JDK) {
		collectors := []string{"G1"}
		if *full {
			collectors = append(collectors, "Parallel")
		}
		if *full && jdk.Version >= 17 {
			collectors = append(collectors, "Z", "Shenandoah")
		}
		for _, collector := range collectors {
			t.Run(collector, func(t *testing.T) { test(t, jdk, []string{"-XX:+Use" + collector + "GC"}) })
		}
	})
}

func logsNamed(r *record.Recording, jvm *jvmtest.JVM, name string) (logs []model.Log) {
	for _, report := range r.Reports(jvm.PID) {
		for _, log := range report.Logs {
			if log.Name == name {
				logs = append(logs, log)
			}
		}
	}
	return logs
}

func attribute(log model.Log, key string) string {
	for _, a := range log.Attributes {
		if a.Key == key {
			return a.ValueText()
		}
	}
	return ""
}

// deaths is Deaths.java without core dumps.
func deaths(flags ...string) jvmtest.Program {
	return jvmtest.Program{Main: "Deaths", Flags: flags, Wrapper: []string{"prlimit", "--core=0"}}
}

func awaitExit(r *record.Recording, jvm *jvmtest.JVM) model.Log {
	r.Until("the exit's record", func() bool { return len(logsNamed(r, jvm, model.ExitLog)) > 0 })
	return logsNamed(r, jvm, model.ExitLog)[0]
}
