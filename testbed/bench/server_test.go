package bench

import (
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/collector"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

var wrkResult = regexp.MustCompile(`(?s)\s99%\s+(\S+).*Requests/sec:\s+(\S+)`)

// served is what a server did under full load.
type served struct{ perSecond, p99 float64 }

func serve(b *testing.B, url string, period time.Duration) served {
	output, err := exec.Command("wrk", "-t1", "-c8", "--latency", "-d"+strconv.Itoa(int(period.Seconds())), url).CombinedOutput()
	require.NoError(b, err, "%s", output)
	match := wrkResult.FindStringSubmatch(string(output))
	require.NotNil(b, match, "%s", output)
	p99, err := time.ParseDuration(match[1])
	require.NoError(b, err)
	perSecond, err := strconv.ParseFloat(match[2], 64)
	require.NoError(b, err)
	return served{perSecond, p99.Seconds()}
}

// BenchmarkServer compares Tomcat's throughput and latency under each profiler with those just before and after. The load,
// Tomcat and our collector share the cores. The turn with nothing shows the method's noise.
func BenchmarkServer(b *testing.B) {
	// Our budget needs a few seconds to put samples in the place of a probe.
	const settle, between = 4 * time.Second, 3 * time.Second
	jvm, url := jvmtest.QuietTomcat(b, jvmtest.Default(b), []string{"-Xlog:jfr*=off"})
	config := everything(b, "")
	rivals := map[string]func(measure func()){
		"nothing":        func(measure func()) { measure() },
		"JFR":            func(measure func()) { withJFR(b, jvm, "settings=default", measure) },
		"async-profiler": func(measure func()) { withAsyncProfiler(b, jvm, "event=cpu,alloc,lock", measure) },
		"jvmtap": func(measure func()) {
			c := collector.Start(b, config)
			c.Await("Observing a JVM")
			measure()
			c.Stop()
		},
	}
	rivals["JFR"](func() {})
	rivals["async-profiler"](func() {})
	serve(b, url, 40*time.Second)
	figures, before := map[string][]float64{}, serve(b, url, between)
	for range *rounds {
		for _, name := range slices.Sorted(maps.Keys(rivals)) {
			var profiled served
			rivals[name](func() {
				serve(b, url, settle)
				profiled = serve(b, url, interval)
			})
			serve(b, url, time.Second)
			after := serve(b, url, between)
			figures["%lost-"+name] = append(figures["%lost-"+name], 100*(1-2*profiled.perSecond/(before.perSecond+after.perSecond)))
			figures["%p99-"+name] = append(figures["%p99-"+name], 100*(2*profiled.p99/(before.p99+after.p99)-1))
			before = after
		}
	}
	b.ReportMetric(0, "ns/op")
	for _, unit := range slices.Sorted(maps.Keys(figures)) {
		report(b, unit, figures[unit])
	}
}
