package stacks

import (
	"fmt"
	"os"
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

// The collector runs first, so the JVM's start-up counts, and so does every one of its threads.
func TestAccuracyOnKotlinCompiler(t *testing.T) {
	jdks := []jvmtest.JDK{jvmtest.Default(t)}
	if *full {
		jdks = jvmtest.All(t)
	}
	for _, jdk := range jdks {
		service := fmt.Sprintf("kotlinc-%d-%s", os.Getpid(), jdk)
		recording := record.Start(t, engine.Options{
			CPUFrequency: 997, Filter: discovery.Filter{Include: []discovery.Matcher{{ServiceName: regexp.MustCompile("^" + service + "$")}}},
		})
		jvm := jvmtest.Kotlin(t, jdk, "OTEL_SERVICE_NAME="+service)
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
