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
		workload{"Sql", "work", func(t testing.TB, jdk jvmtest.JDK) *jvmtest.JVM { return jvmtest.SQL(t, jdk, "-Xmx256m") }},
		workload{"Tomcat", jvmtest.TomcatThreads, func(t testing.TB, jdk jvmtest.JDK) *jvmtest.JVM { return jvmtest.Tomcat(t, jdk) }})
}

func TestAccuracy(t *testing.T) {
	jdks := jvmtest.All(t)
	samples := int64(5000)
	if *full {
		samples = 20_000
	}
	table := "| |"
	for _, jdk := range jdks {
		table += fmt.Sprintf(" JDK %d |", jdk.Version)
	}
	table += "\n|---|" + strings.Repeat("---|", len(jdks))
	for turn, w := range workloads() {
		cells := make([]string, len(jdks))
		t.Run(w.name, func(t *testing.T) {
			for i, jdk := range jdks {
				// In the short run the JDKs take turns at the small programs.
				small := !*full && slices.Contains(shallowModes, w.name)
				if small && (turn+i)%2 == 1 && len(jdks) > 1 {
					continue
				}
				t.Run(jdk.String(), func(t *testing.T) {
					t.Parallel()
					jvm, options := w.start(t, jdk), fast
					if small {
						options = fastest
					}
					work := threadsOf(observe(t, record.SavingFailures(t, options), jvm), jvm, w.threads).enough(t, samples, wholeEnough)
					jvm.Kill()
					cells[i] = fmt.Sprintf("%.2f", work.Whole())
					assert.GreaterOrEqual(t, work.Whole(), wholeEnough)
					logBroken(t, work)
				})
			}
		})
		table += "\n| " + strings.Join(slices.Insert(cells, 0, w.name), " | ") + " |"
	}
	if *full {
		fmt.Printf("Percent of samples that are whole:\n\n%s\n\n", table)
	}
}
