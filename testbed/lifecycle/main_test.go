// Package lifecycle_test follows JVMs through the real engine, from launch to exit, with their stacks and
// collections as the evidence that each was read with its own layout.
package lifecycle_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

func TestMain(m *testing.M) { jvmtest.RunIsolated(m) }

// options take every JVM that named made, and so not javac.
func options() engine.Options {
	return engine.Options{
		Filter:       discovery.Filter{Include: []discovery.Matcher{{ServiceName: regexp.MustCompile("^test-")}}},
		CPUFrequency: 997, Spans: true, Logs: true, Events: map[model.EventName]model.EventOptions{model.GC: {}},
	}
}

func named(name string, flags ...string) jvmtest.Program {
	program := jvmtest.Obey(flags...)
	program.Env = []string{"OTEL_SERVICE_NAME=test-" + name}
	return program
}

// attached waits for the engine to observe a JVM, and returns the PID by which it knows it.
func attached(r *record.Recording, name string) (pid int) {
	r.Until(name+" to be attached", func() bool {
		for _, entry := range r.Log.FilterMessage("Observing a JVM").All() {
			if fields := entry.ContextMap(); fields["service"] == "test-"+name {
				pid = int(fields["pid"].(int32))
			}
		}
		return pid != 0
	})
	return pid
}

func collections(r *record.Recording, pid int) (count int64) {
	for _, report := range r.Reports(pid) {
		for _, span := range report.Spans {
			if span.Name == "jvm.gc" {
				count++
			}
		}
	}
	return count
}

func logNames(reports []model.Report) (names []string) {
	for _, report := range reports {
		for _, log := range report.Logs {
			names = append(names, log.Name)
		}
	}
	return names
}

// assertObserved has a JVM run one of its two methods and collect some times, and looks for just that.
func assertObserved(t *testing.T, r *record.Recording, jvm *jvmtest.JVM, pid int, method string, times int) {
	t.Helper()
	truth := jvm.Do("collect", times)
	require.Positive(t, truth)
	var burning record.Samples
	r.Until("samples in "+method, func() bool {
		jvm.Do(method, 30)
		burning = r.Samples(pid, model.CPU).With("Obey.burn")
		return burning.Count() >= 50
	})
	assert.Greater(t, burning.Percent(burning.With("Obey."+method).Where(record.IsWhole)), 95.0, "%s", burning)
	other := map[string]string{"alpha": "Obey.beta", "beta": "Obey.alpha"}[method]
	assert.Empty(t, burning.With(other))
	r.Until("the collections", func() bool { return collections(r, pid) >= truth })
	assert.Equal(t, truth, collections(r, pid))
}

// privateJDK is a tree of links to a JDK, with copies of the two files that find the others by their own paths.
func privateJDK(t *testing.T, jdk jvmtest.JDK) jvmtest.JDK {
	t.Helper()
	private := jvmtest.JDK{Version: jdk.Version, Home: filepath.Join(t.TempDir(), "jdk")}
	output, err := exec.Command("cp", "-rs", jdk.Home, private.Home).CombinedOutput()
	require.NoError(t, err, "%s", output)
	replace(t, private.Tool("java"), read(t, jdk.Tool("java")))
	replace(t, private.LibJVM(t), read(t, jdk.LibJVM(t)))
	return private
}

// launchWith runs a program that one JDK compiled with some other launcher.
func launchWith(t *testing.T, jdk jvmtest.JDK, program jvmtest.Program, launcher ...string) *jvmtest.JVM {
	t.Helper()
	jvmtest.RequireRoot(t)
	classes := jvmtest.Classes(t, jdk, program.Main)
	return jvmtest.Run(t, jdk, program.Env, slices.Concat(launcher, program.Flags, []string{"-cp", classes, program.Main})...)
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return content
}

// replace puts a new file at a path, as a package manager does, and never writes through a link.
func replace(t *testing.T, path string, content []byte) {
	t.Helper()
	require.NoError(t, os.WriteFile(path+".new", content, 0o755))
	require.NoError(t, os.Rename(path+".new", path))
}
