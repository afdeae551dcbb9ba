package stacks

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/jvm/dumper"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

// agentJar holds only a manifest: the agent's class is on the class path.
func agentJar(t *testing.T, class string) string {
	var jar bytes.Buffer
	archive := zip.NewWriter(&jar)
	manifest, err := archive.Create("META-INF/MANIFEST.MF")
	require.NoError(t, err)
	_, err = fmt.Fprintf(manifest, "Manifest-Version: 1.0\nPremain-Class: %s\nCan-Redefine-Classes: true\n", class)
	require.NoError(t, err)
	require.NoError(t, archive.Close())
	path := filepath.Join(t.TempDir(), "agent.jar")
	require.NoError(t, os.WriteFile(path, jar.Bytes(), 0o644))
	return path
}

func TestShortLivedCodeNeverGetsAnotherMethodsName(t *testing.T) {
	for _, mode := range []string{"unload", "redefine"} {
		t.Run(mode, func(t *testing.T) {
			flags := []string{"-Xmx64m", "-XX:+UseSerialGC", "-XX:ReservedCodeCacheSize=4m", "-javaagent:" + agentJar(t, "Reload")}
			onEachJDK(t, fast, jvmtest.Program{Main: "Reload", Args: []string{mode}, Flags: flags}, func(t *testing.T, samples sampler) {
				work := matching(samples(3000), `Reload.via`)
				var named, wrong record.Samples
				for _, sample := range work {
					lines := record.JavaLines(sample.Stack)
					if !strings.HasPrefix(lines[0].Function.Name, "Reload$Plug") {
						continue
					}
					named = append(named, sample)
					kind := strings.TrimPrefix(lines[1].Function.Name, "Reload.via")
					class := map[string]string{"unload": kind, "redefine": "0"}[mode]
					if lines[0].Function.Name != "Reload$Plug"+class+".run" || lines[0].Number != 0 && fmt.Sprint(lines[0].Number) != "100"+kind {
						wrong = append(wrong, sample)
					}
				}
				assert.Zero(t, wrong.Count(), "%s", wrong)
				// These classes live for about a twentieth of a second.
				assert.Greater(t, work.Percent(named), 90.0, "%s", work)
			})
		})
	}
}

func TestLambdasHaveTheSameNamesInAnyOrder(t *testing.T) {
	for _, first := range []string{"inner", "outer"} {
		onEachJDK(t, fast, jvmtest.Program{Main: "Lambdas", Args: []string{first}}, func(t *testing.T, samples sampler) {
			const stack = `Lambdas.lambda\$inner\$0 Lambdas\$\$Lambda.run Lambdas.lambda\$outer\$\d Lambdas\$\$Lambda.accept Lambdas.main$`
			work := samples(300).With("Lambdas.lambda$inner$0")
			assert.Equal(t, 100.0, work.Percent(matching(work, stack)), "%s", work)
		})
	}
}

var taskNames = map[string]string{"Renamed.orders": "work on a task for orders", "Renamed.users": "work on a task for üsers 😀"}

// The program renames one thread for each task, and allocates so that GCs move the names.
func TestARenamedThreadHasTheNameOfItsTask(t *testing.T) {
	for _, collector := range []string{"Serial", "G1", "Z"} {
		t.Run(collector, func(t *testing.T) {
			jvmtest.Each(t, func(t *testing.T, jdk jvmtest.JDK) {
				if collector != "Serial" && jdk.Version != 21 {
					return
				}
				t.Parallel()
				jvm := jvmtest.Launch(t, jdk, jvmtest.Program{Main: "Renamed", Flags: []string{"-Xmx32m", "-XX:+Use" + collector + "GC"}})
				recording := observe(t, engine.Options{CPUFrequency: 999, WallFrequency: 99}, jvm)
				cpu := recording.CPU(jvm.PID, "work", 1000)
				all := append(cpu, recording.Samples(jvm.PID, model.Wall).OfThreads("work")...)
				for _, sample := range all {
					require.Equal(t, jvm.Truth("id"), sample.Thread.JavaID)
					require.EqualValues(t, jvm.Truth("nid"), sample.Thread.ID)
				}
				for task, name := range taskNames {
					for _, sample := range all.With(task) {
						require.Contains(t, []string{name, "work on a task for *"}, sample.Thread.Name)
					}
					assert.Greater(t, cpu.Percent(cpu.With(task).OfThreads(name)), 25.0, "%s", task)
				}
			})
		})
	}
}

func TestADumpGivesARenamedThreadTheNameOfItsTask(t *testing.T) {
	jvmtest.RequireRoot(t)
	jvm := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Program{Main: "Renamed", Flags: []string{"-Xmx256m", "-DnoGarbage=true", "-XX:-Inline"}})
	process, err := discovery.Open(model.PID(jvm.PID))
	require.NoError(t, err)
	defer process.Close()
	inTasks := 0
	jvmtest.Until(t, "dumps inside a task", func() bool {
		dump, err := dumper.Take(t.Context(), process, dumper.Options{MaxDepth: 64, StartPatience: jvmtest.Patience})
		require.NoError(t, err)
		for _, thread := range dump.Threads {
			for _, function := range record.Names(thread.Stack) {
				if name, ok := taskNames[function]; ok {
					require.Equal(t, name, thread.Name)
					inTasks++
				}
			}
		}
		return inTasks >= 4
	})
}

func TestTheLaunchersThreadIsNotMainAfterMainReturns(t *testing.T) {
	jvmtest.Each(t, func(t *testing.T, jdk jvmtest.JDK) {
		t.Parallel()
		jvm := jvmtest.Start(t, jdk, jvmtest.Obey())
		recording := record.Start(t, engine.Options{WallFrequency: 20}, jvm)
		var ended record.Samples
		recording.Until("a sample of the launcher's wait", func() bool {
			ended = matching(recording.Samples(jvm.PID, model.Wall), `Threads::destroy_vm`)
			return len(ended) > 0
		})
		assert.Equal(t, "DestroyJavaVM", ended[0].Thread.Name)
	})
}

func TestOddNamesAreValidText(t *testing.T) {
	odd := jvmtest.Program{Main: "OddNames", Flags: []string{"-Xverify:none"}}
	onEachJDK(t, fast, odd, func(t *testing.T, samples sampler) {
		work := samples(50).With("Café😀.nul\x00;../<script>😀")
		require.NotEmpty(t, work)
		assert.Equal(t, "work é😀\x00;../<script>", work[0].Thread.Name)
	})
}
