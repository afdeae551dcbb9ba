package tracer

import "strings"

const (
	standardPackages = "io.opentelemetry."
	agentPackages    = "io.opentelemetry.javaagent.shaded." + standardPackages

	storageClass = standardPackages + "context.ThreadLocalContextStorage"
	storageField = "THREAD_LOCAL_STORAGE"
	keyClass     = standardPackages + "api.trace.SpanContextKey"
	keyField     = "KEY"

	threadClass = "java.lang.Thread"
	localClass  = "java.lang.ThreadLocal"
	mapClass    = "java.lang.ThreadLocal$ThreadLocalMap"
	entryClass  = "java.lang.ThreadLocal$ThreadLocalMap$Entry"
	stringClass = "java.lang.String"
)

// steps are the classes on the path from a ThreadLocal to the ids, with the fields to follow in each.
var steps = map[string]struct {
	role   Role
	fields []string
}{
	standardPackages + "context.ArrayBasedContext":                   {Context, []string{"entries"}},
	standardPackages + "sdk.trace.SdkSpan":                           {Span, []string{"context"}},
	standardPackages + "api.trace.PropagatedSpan":                    {Span, []string{"spanContext"}},
	standardPackages + "api.internal.AutoValue_ImmutableSpanContext": {SpanContext, []string{"traceId", "spanId", "traceFlags"}},
	standardPackages + "api.trace.ImmutableTraceFlags":               {Flags, []string{"byteRep"}},
}

// parents are the superclasses, besides Object, under which the wanted classes are found.
var parents = map[string]bool{
	"java.lang.Enum": true, "java.lang.ref.Reference": true, "java.lang.ref.WeakReference": true,
	standardPackages + "api.internal.ImmutableSpanContext": true,
}

// otherTracers maps a class of each tracer whose spans we cannot read to that tracer's name.
var otherTracers = map[string]string{
	"brave.Tracer":                                    "Brave",
	"co.elastic.apm.agent.premain.AgentMain":          "Elastic APM",
	"com.newrelic.bootstrap.BootstrapAgent":           "New Relic",
	"datadog.trace.bootstrap.Agent":                   "Datadog",
	"io.opencensus.trace.Tracing":                     "OpenCensus",
	"io.opentracing.util.GlobalTracer":                "OpenTracing",
	"org.apache.skywalking.apm.agent.SkyWalkingAgent": "SkyWalking",
}

// unshaded maps the name of a class that the Java agent has relocated to its name in the OpenTelemetry API.
func unshaded(name string) string {
	if rest, ok := strings.CutPrefix(name, agentPackages); ok {
		return standardPackages + rest
	}
	return name
}

func isWanted(name string) bool {
	switch name {
	case storageClass, keyClass, threadClass, localClass, mapClass, entryClass, stringClass:
		return true
	}
	return steps[name].role != 0 || parents[name] || otherTracers[name] != ""
}
