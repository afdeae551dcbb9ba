package apps

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

// flameGraph is the part of a service's profile that runs in its controller.
type flameGraph struct {
	// above has the stacks from the controller up.
	above profile
	// callers counts the samples by their way from Tomcat's socket to the controller.
	callers map[string]int64
	whole   float64
}

// springGraph leaves out the wait itself, which is what differs between the two sorts of thread.
func springGraph(t *testing.T, virtual bool) flameGraph {
	app := application{threads: jvmtest.TomcatThreads, start: func(t *testing.T, jdk jvmtest.JDK, flags []string) *jvmtest.JVM {
		jvm, url := jvmtest.Spring(t, jdk, append(flags, fmt.Sprint("-Dspring.threads.virtual.enabled=", virtual))...)
		jvm.Load(url + "/remote")
		return jvm
	}}
	if virtual {
		app.threads = "tomcat-handler-"
	}
	r := start(t, app, "")
	defer r.jvm.Kill()
	defer r.recording.Stop()
	r.await(*samples)
	working := r.await(*samples)
	t.Logf("virtual %t: %.2f%% of all the working samples are whole, and these are not:\n%s", virtual, working.Whole(), working.Broken())
	inController := working.With("Orders.account")
	graph := flameGraph{callers: map[string]int64{}, whole: inController.Percent(inController.Where(record.IsWhole))}
	for _, s := range profileOf(inController) {
		// The JDK swaps the frames of a method handle as it gets hot.
		methods := slices.DeleteFunc(s.methods, func(m method) bool { return strings.HasPrefix(string(m), "java.lang.invoke.") })
		controller := slices.IndexFunc(methods, func(m method) bool { return strings.HasPrefix(string(m), "Orders.account(") })
		socket := slices.Index(methods[:controller], "org.apache.tomcat.util.net.SocketProcessorBase.run()V")
		graph.callers[fmt.Sprint(methods[max(socket, 0):controller])] += s.count
		graph.above = append(graph.above, stack{methods[controller:], s.count})
	}
	require.Greater(t, graph.above.count(), *samples/100)
	return graph
}

func (g flameGraph) total() shares {
	return g.above.shares(func(methods []method) []method { return slices.Compact(slices.Sorted(slices.Values(methods))) })
}

func TestSpringLooksTheSameOnVirtualThreads(t *testing.T) {
	if !*full {
		t.Skip("`make accuracy` runs this")
	}
	platform, virtual := springGraph(t, false), springGraph(t, true)
	usual := slices.MaxFunc(slices.Collect(maps.Keys(platform.callers)), func(a, b string) int { return int(platform.callers[a] - platform.callers[b]) })
	sameCallers := 100 * float64(virtual.callers[usual]) / float64(virtual.above.count())
	overlap := virtual.total().overlap(platform.total())
	t.Logf("of %d samples in the controller, %.2f%% are whole, and %.2f%% have the %d callers that a platform thread has; above it the graphs overlap by %.1f%%, and differ most in:\n%s",
		virtual.above.count(), virtual.whole, sameCallers, strings.Count(usual, " ")+1, overlap, virtual.total().differences(platform.total()))
	assert.Greater(t, virtual.whole, 99.0)
	assert.Greater(t, sameCallers, 99.0)
	assert.GreaterOrEqual(t, overlap, float64(closeEnough))
}
