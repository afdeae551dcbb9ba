package apps

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/marker"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

var (
	full    = flag.Bool("full", false, "run the applications, and print the figures of docs/accuracy.md")
	release = flag.Int("jdk", 21, "the JDK to run them on, 17 or newer")
	samples = flag.Int64("samples", 60_000, "samples of the working threads in the warm-up, and in each of async-profiler's two runs")
	keep    = flag.String("keep", "", "a folder for the collapsed stacks of both profilers, and for the recordings that must raise no alarm")
)

const (
	// Few of these stacks repeat. Sampled much faster on a busy host, they come quicker than they can be named.
	// The two profilers have different frequencies, so that neither keeps step with the other.
	ourFrequency, theirFrequency = 1999, 2081
	wholeEnough, closeEnough     = 99.95, 90
)

func TestMain(m *testing.M) {
	jvmtest.Isolate(jvmtest.PrivateNetwork)
	m.Run()
}

func TestApplications(t *testing.T) {
	if !*full {
		t.Skip("`make accuracy` runs this")
	}
	table := "| | Samples | No marker | Whole | Self time | Its two runs | Total time | Its two runs |\n|---|---|---|---|---|---|---|---|\n"
	for _, app := range applications {
		agents := []jvmtest.Agent{"", jvmtest.NewestAgent}
		if app.name == "Spring" {
			agents = append(agents, jvmtest.OldAgent)
		}
		for _, agent := range agents {
			// The name goes into paths, which Kafka and async-profiler would split at a comma.
			name := strings.TrimSuffix(app.name+"-"+string(agent), "-")
			t.Run(name, func(t *testing.T) {
				r := start(t, app, agent)
				r.await(*samples)
				agreement := r.compare()
				row := fmt.Sprintf("| %s | %s | %s |\n", name, r.judgeStacks(agent), agreement)
				t.Log(row)
				table += row
			})
		}
	}
	fmt.Printf("Real applications on JDK %d, in percent:\n\n%s\n", *release, table)
}

// run is one application, observed from its start.
type run struct {
	t         *testing.T
	app       application
	jvm       *jvmtest.JVM
	recording *record.Recording
}

func start(t *testing.T, app application, agent jvmtest.Agent) run {
	jdk := jvmtest.Version(t, *release)
	flags := []string{"-Dotel.service.name=subject", "-XX:+UnlockDiagnosticVMOptions", "-Djava.io.tmpdir=" + t.TempDir()}
	if agent != "" {
		flags = append(flags, agent.Flags(t)...)
	}
	recording := record.Start(t, record.SavingFailures(t, engine.Options{CPUFrequency: ourFrequency, ExactInlining: true,
		Filter: discovery.Filter{Include: []discovery.Matcher{{ServiceName: regexp.MustCompile("^subject$")}}}}))
	return run{t, app, app.start(t, jdk, flags), recording}
}

// await returns the next samples of the working threads.
func (r run) await(count int64) (working record.Samples) {
	r.t.Helper()
	seen := len(r.recording.Reports(r.jvm.PID))
	for deadline := time.Now().Add(5 * jvmtest.Patience); working.Count() < count; time.Sleep(200 * time.Millisecond) {
		require.False(r.t, r.jvm.Exited() || time.Now().After(deadline), "the work stopped: %q", r.jvm.Lines())
		for _, report := range r.recording.Reports(r.jvm.PID)[seen:] {
			seen++
			for _, profile := range report.Profiles {
				working = append(working, record.Samples(profile.Samples).OfThreads(r.app.threads)...)
			}
		}
	}
	return working
}

// compare runs async-profiler twice beside us, and returns the table's cells.
func (r run) compare() string {
	// async-profiler sets this flag too, so it is loaded only once the JIT has done most of its work under our write.
	require.Regexp(r.t, `DebugNonSafepoints +:?= true`, r.jvm.Jcmd("VM.flags -all"))
	w := witness{r.t, r.jvm}
	var ours, theirs [2]profile
	for i := range 2 {
		w.start(theirFrequency)
		working := r.await(*samples)
		collapsed := w.stop()
		r.save(fmt.Sprint("ours-", i), func() string { return collapse(working) })
		r.save(fmt.Sprint("theirs-", i), func() string { return collapsed })
		// It cannot see the time that it takes itself.
		ours[i] = profileOf(working.Where(func(sample model.Sample) bool { return !has(sample, jvmtest.AsyncProfilerLibrary) }))
		theirs[i] = parseCollapsed(r.t, collapsed, r.app.threads)
		require.Greater(r.t, theirs[i].count(), *samples/4)
	}
	r.recording.Stop()
	r.jvm.Kill()
	var cells []string
	for _, by := range []func(profile) shares{profile.self, profile.total} {
		between := (by(ours[0]).overlap(by(theirs[0])) + by(ours[1]).overlap(by(theirs[1]))) / 2
		itself := by(theirs[0]).overlap(by(theirs[1]))
		assert.GreaterOrEqual(r.t, between, min(closeEnough, itself))
		r.t.Logf("ours and async-profiler's differ most in:\n%s", by(slices.Concat(ours[:]...)).differences(by(slices.Concat(theirs[:]...))))
		cells = append(cells, fmt.Sprintf("%.1f | %.1f", between, itself))
	}
	return strings.Join(cells, " | ")
}

// judgeStacks looks at the JVM's whole life, and returns the table's cells.
func (r run) judgeStacks(agent jvmtest.Agent) string {
	all := r.recording.Samples(r.jvm.PID, model.CPU)
	working := all.OfThreads(r.app.threads)
	marked := all.Where(func(sample model.Sample) bool { return sample.Stack.Failure() != marker.None })
	r.save("broken", func() string {
		return collapse(all.Where(func(sample model.Sample) bool {
			return sample.Stack.Failure() != marker.None || strings.HasPrefix(sample.Thread.Name, r.app.threads) && !record.IsWhole(sample)
		}))
	})
	r.t.Logf("with a marker:\n%s\nnot whole:\n%s\nstats: %+v", marked, working.Broken(), r.recording.Engine.Stats())
	assert.GreaterOrEqual(r.t, 100-all.Percent(marked), wholeEnough)
	assert.GreaterOrEqual(r.t, working.Whole(), wholeEnough)
	seen := func(part string) bool {
		return slices.ContainsFunc(all, func(sample model.Sample) bool { return has(sample, part) })
	}
	assert.True(r.t, seen(r.app.proof), "no sample in %s", r.app.proof)
	assert.Equal(r.t, agent != "", seen("io.opentelemetry.javaagent."))
	return fmt.Sprintf("%d | %.3f | %.3f", all.Count(), 100-all.Percent(marked), working.Whole())
}

// has reports whether a function or a native file on the stack has this in its name.
func has(sample model.Sample, part string) bool {
	return slices.ContainsFunc(sample.Stack, func(location *model.Location) bool {
		return location.Mapping != nil && strings.Contains(location.Mapping.File, part) ||
			slices.ContainsFunc(location.Lines, func(line model.Line) bool { return strings.Contains(line.Function.Name, part) })
	})
}

func collapse(samples record.Samples) string {
	var text strings.Builder
	for _, sample := range samples {
		names := append(record.Names(sample.Stack), "["+sample.Thread.Name+"]")
		slices.Reverse(names)
		fmt.Fprintln(&text, strings.Join(names, ";"), sample.Count)
	}
	return text.String()
}

func (r run) save(name string, text func() string) {
	if *keep != "" {
		require.NoError(r.t, os.WriteFile(filepath.Join(*keep, filepath.Base(r.t.Name())+"-"+name+".txt"), []byte(text()), 0o644))
	}
}
