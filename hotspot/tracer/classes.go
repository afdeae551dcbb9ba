package tracer

import (
	"slices"
	"strings"
)

// The goals that a program starts with. Their rows are for any class, and start at a Thread.
var (
	currentSpan     = &goal{"the ids of the thread's span"}
	currentEndpoint = &goal{"the name of the thread's request"}
)

// A known tracer is its rows, and the superclasses other than Object of the classes that they name: a class is found
// only below its superclass.
type known struct {
	name         string
	rows         []row
	superclasses []string
}

// tracers are tried in this order. The names that an agent gives come before Micrometer's, and a plain span's last.
var tracers = []known{jdk, quarkus, openTelemetry, datadog, brave, micrometer, spanNames}

// otherTracers maps a class of each tracer whose spans we cannot read to that tracer's name.
var otherTracers = map[string]string{
	"co.elastic.apm.agent.premain.AgentMain":          "Elastic APM",
	"com.newrelic.bootstrap.BootstrapAgent":           "New Relic",
	"io.opencensus.trace.Tracing":                     "OpenCensus",
	"io.opentracing.util.GlobalTracer":                "OpenTracing",
	"org.apache.skywalking.apm.agent.SkyWalkingAgent": "SkyWalking",
}

// These gather what all tracers have.
var (
	rows []row
	// wantedClasses has each class that is looked for, with the constants that are read from it.
	wantedClasses = map[string][]constant{}
	superclasses  = map[string]bool{}
)

func init() {
	want := func(class string) { wantedClasses[class] = slices.Clip(wantedClasses[class]) }
	for _, t := range tracers {
		rows = append(rows, t.rows...)
		for _, class := range t.superclasses {
			superclasses[class] = true
			want(class)
		}
	}
	for _, r := range rows {
		for _, class := range append([]string{r.class}, r.path.classes...) {
			want(class)
		}
		for _, name := range r.path.constants {
			if class, _ := name.split(); !slices.Contains(wantedClasses[class], name) {
				wantedClasses[class] = append(wantedClasses[class], name)
			}
		}
	}
	for class := range otherTracers {
		want(class)
	}
	delete(wantedClasses, anyClass)
}

const (
	standardPackages = "io.opentelemetry."
	agentPackages    = "io.opentelemetry.javaagent.shaded."
)

// unshaded maps the name of a class that the OpenTelemetry agent has relocated to its name in the library.
func unshaded(name string) string {
	if rest, ok := strings.CutPrefix(name, agentPackages); ok {
		return standardPackages + strings.TrimPrefix(rest, standardPackages)
	}
	return name
}
