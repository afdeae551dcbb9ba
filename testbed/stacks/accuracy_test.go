package stacks

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

// wholeEnough is the target, in percent.
const wholeEnough = 99.9

type workload struct {
	name, threads string
	start         func(testing.TB, jvmtest.JDK) *jvmtest.JVM
}

func program(name string, p jvmtest.Program) workload {
	return workload{name, "work", func(t testing.TB, jdk jvmtest.JDK) *jvmtest.JVM { return jvmtest.Start(t, jdk, p) }}
}

var shallowModes = strings.Fields("split dispatch intrinsics native throw handles churn alloc")

func workloads() []workload {
	var all []workload
	for _, mode := range shallowModes {
		all = append(all, program(mode, jvmtest.Known(mode, "-Xmx256m")))
	}
	return append(all,
		program("deep", jvmtest.Program{Main: "Known", Args: []string{"deep", "3600", "1000"}}),
		workload{"Tomcat", jvmtest.TomcatThreads, func(t testing.TB, jdk jvmtest.JDK) *jvmtest.JVM { return jvmtest.Tomcat(t, jdk) }},
		workload{"Sql", "work", func(t testing.TB, jdk jvmtest.JDK) *jvmtest.JVM { return jvmtest.SQL(t, jdk, "-Xmx256m") }})
}

func TestAccuracy(t *testing.T) {
	jdks, all := jvmtest.All(t), workloads()
	samples := int64(5000)
	cells := make([][]string, len(all))
	if *full {
		samples = 20_000
		t.Cleanup(func() { printTable(jdks, all, cells) })
	}
	for turn, w := range all {
		cells[turn] = make([]string, len(jdks))
		chosen := inTurn(t, turn)
		if w.name == "Sql" {
			chosen = jdks
		}
		options := fast
		if !*full && slices.Contains(shallowModes, w.name) {
			options = fastest
		}
		for _, jdk := range chosen {
			t.Run(w.name+"/"+jdk.String(), func(t *testing.T) {
				// An unloaded class must be named within milliseconds, and another test's engine, as it starts in this process, stalls ours.
				if w.name != "churn" {
					t.Parallel()
				}
				jvm := w.start(t, jdk)
				work := threadsOf(observe(t, record.SavingFailures(t, options), jvm), jvm, w.threads).enough(t, samples, wholeEnough)
				jvm.Kill()
				cells[turn][slices.Index(jdks, jdk)] = fmt.Sprintf("%.2f", work.Whole())
				assert.GreaterOrEqual(t, work.Whole(), wholeEnough)
				logBroken(t, work)
			})
		}
	}
}

func printTable(jdks []jvmtest.JDK, all []workload, cells [][]string) {
	table := "| |"
	for _, jdk := range jdks {
		table += fmt.Sprintf(" JDK %d |", jdk.Version)
	}
	table += "\n|---|" + strings.Repeat("---|", len(jdks))
	for i, w := range all {
		table += "\n| " + w.name + " | " + strings.Join(cells[i], " | ") + " |"
	}
	fmt.Printf("Percent of samples that are whole:\n\n%s\n\n", table)
}
