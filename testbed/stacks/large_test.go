package stacks

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/marker"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

const kotlinSource = `data class Order(val id: Int, val items: List<String>)
fun main() = println((1..9).map { Order(it, listOf("a")) }.groupBy { it.id % 3 }.mapValues { (_, v) -> v.sumOf { it.items.size } })`

// The collector runs first, so the JVM's start-up counts, and so does every one of its threads.
func TestAccuracyOnKotlinCompiler(t *testing.T) {
	jdks := []jvmtest.JDK{jvmtest.Default(t)}
	if *full {
		jdks = jvmtest.All(t)
	}
	home := filepath.Join(jvmtest.ToolsDir(t), "kotlin/libexec/kotlin")
	if _, err := os.Stat(home); err != nil {
		jvmtest.Missing(t, "the Kotlin compiler")
	}
	source := filepath.Join(t.TempDir(), "orders.kt")
	require.NoError(t, os.WriteFile(source, []byte(kotlinSource), 0o644))
	for _, jdk := range jdks {
		service := fmt.Sprintf("kotlinc-%d-%s", os.Getpid(), jdk)
		recording := record.Start(t, engine.Options{
			CPUFrequency: 997, Filter: discovery.Filter{Include: []discovery.Matcher{{ServiceName: regexp.MustCompile("^" + service + "$")}}},
		})
		jvm := jvmtest.Run(t, jdk, []string{"OTEL_SERVICE_NAME=" + service}, jdk.Tool("java"), "-Xmx512m",
			"-cp", filepath.Join(home, "lib/kotlin-compiler.jar"), "org.jetbrains.kotlin.cli.jvm.K2JVMCompiler", "-kotlin-home", home, source)
		require.Zero(t, jvm.Wait(), "%q", jvm.Lines())
		recording.Stop()

		all := recording.Samples(jvm.PID, model.CPU)
		marked := all.Where(func(sample model.Sample) bool { return sample.Stack.Failure() != marker.None })
		main := all.OfThreads("main").Where(func(sample model.Sample) bool {
			return strings.Contains(strings.Join(record.Names(sample.Stack), " "), "org.jetbrains")
		})
		rooted := matching(main, `K2JVMCompiler.main$|K2JVMCompiler.<clinit>$`)
		fmt.Printf("Kotlin compiler on %s: %.2f%% of %d samples have no marker, and %.2f%% of %d in its own code reach main\n",
			jdk, 100-all.Percent(marked), all.Count(), main.Percent(rooted), main.Count())
		assert.Less(t, all.Percent(marked), 0.5, "%s", marked)
		assert.Greater(t, main.Percent(rooted), 99.5)
		t.Logf("%s", marked)
	}
}

// leafShares returns each Java method's share of the samples in which it is the innermost.
func leafShares(samples record.Samples) map[string]float64 {
	shares, total := map[string]float64{}, float64(samples.Count())
	for _, sample := range samples {
		if lines := record.JavaLines(sample.Stack); len(lines) > 0 {
			shares[lines[0].Function.SystemName] += 100 * float64(sample.Count) / total
		}
	}
	return shares
}

func overlap(a, b map[string]float64) (percent float64) {
	for name, share := range a {
		percent += min(share, b[name])
	}
	return percent
}

// BenchmarkInlineAttribution compares self time by method with that of a JVM that keeps a debug record for
// every instruction. Two such JVMs do not agree wholly either, since their JITs decide differently.
func BenchmarkInlineAttribution(b *testing.B) {
	const precise = "-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints"
	shares := func(flags string) map[string]float64 {
		jvm := jvmtest.SQL(b, jvmtest.Default(b), strings.Fields("-Xmx256m "+flags)...)
		defer jvm.Kill()
		var warm record.Samples
		for range 2 {
			recording := record.Start(b, engine.Options{CPUFrequency: 1999}, jvm)
			warm = recording.CPU(jvm.PID, "work", 20_000)
			recording.Stop()
		}
		return leafShares(warm)
	}
	for b.Loop() {
		reference := shares(precise)
		b.ReportMetric(overlap(reference, shares("")), "%overlap")
		b.ReportMetric(overlap(reference, shares(precise)), "%overlap-of-two-precise")
	}
}
