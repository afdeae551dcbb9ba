package tracer

const (
	otelStorage = standardPackages + "context.ThreadLocalContextStorage"
	otelSpanKey = standardPackages + "api.trace.SpanContextKey"
	otelContext = standardPackages + "context.ArrayBasedContext"
	otelSpan    = standardPackages + "sdk.trace.SdkSpan"
	otelIDs     = standardPackages + "api.internal.AutoValue_ImmutableSpanContext"
	routeState  = standardPackages + "instrumentation.api.internal.HttpRouteState"
)

var (
	spanInContext = &goal{"the span in an OpenTelemetry context"}
	idsOfSpan     = &goal{"the ids of an OpenTelemetry span or span context"}
	sampledFlag   = &goal{"whether trace flags say sampled"}
	nameInContext = &goal{"the request's name in an OpenTelemetry context"}
	nameOfRoot    = &goal{"the name of a local root span, or the route that it is going to have"}
)

var storedContext = threadLocal(otelStorage + "#THREAD_LOCAL_STORAGE")

// The agent has its own copy of these classes, in other packages. Its instrumentation, which libraries use too, keeps the
// route and the local root in the context, even for a request that is not sampled.
var openTelemetry = known{
	name: "OpenTelemetry",
	rows: []row{
		from(anyClass, currentSpan, storedContext, to(spanInContext), to(idsOfSpan)),
		from(otelContext, spanInContext, field("entries"), valueAfter(otelSpanKey+"#KEY")),
		from(otelSpan, idsOfSpan, field("context"), to(idsOfSpan)),
		from(standardPackages+"api.trace.PropagatedSpan", idsOfSpan, field("spanContext"), to(idsOfSpan)),
		from(otelIDs, idsOfSpan,
			with(field("traceId"), asTraceHex), with(field("spanId"), asSpanHex), maybe(field("traceFlags"), to(sampledFlag))),
		from(standardPackages+"api.trace.ImmutableTraceFlags", sampledFlag, byteIn("byteRep"), hasBits(1), isSampled),

		from(anyClass, currentEndpoint, storedContext, to(nameInContext)),
		from(otelContext, nameInContext, field("entries"), either(
			valueAfter(routeState+"#KEY"), valueAfter(standardPackages+"instrumentation.api.instrumenter.LocalRootSpan#KEY")), to(nameOfRoot)),
		from(routeState, nameOfRoot, isRequest, maybe(field("method"), asMethod), maybe(field("route"), asRoute)),
		from(otelSpan, nameOfRoot, unless(field("kind"), intIn("java.lang.Enum#ordinal"), equals(clientKind)), isRequest, field("name"), asRoute),
	},
	superclasses: []string{standardPackages + "api.internal.ImmutableSpanContext"},
}

// clientKind is SpanKind.CLIENT. A call that is made outside any request is a local root too, but no endpoint.
const clientKind = 2

var (
	nameIfRoot = &goal{"the name of a span that has no parent in this JVM"}
	notLocal   = &goal{"whether a span context is invalid or from another process"}
)

// The SDK alone does not keep the local root, so only that span itself has the name. Micrometer's spans have none yet,
// or another one than their observation.
var spanNames = known{
	name: "OpenTelemetry's SDK",
	rows: []row{
		from(anyClass, currentEndpoint, unless(loaded("io.micrometer.tracing.otel.bridge.OtelTracer")),
			storedContext, to(spanInContext), to(nameIfRoot)),
		from(otelSpan, nameIfRoot, with(field("parentSpanContext"), to(notLocal)), to(nameOfRoot)),
		from(otelIDs, notLocal, either(then(byteIn("remote"), equals(1)), then(byteIn("valid"), equals(0)))),
	},
}
