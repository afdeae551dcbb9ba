package tracer

const (
	datadogAPI     = "datadog.trace.bootstrap.instrumentation.api."
	datadogCore    = "datadog.trace.agent.core."
	datadogContext = "datadog.context."

	datadogSpanIndex constant = datadogAPI + "InternalContextKeys#SPAN_KEY.index"
)

var (
	activeSpan      = &goal{"the span context of a thread's active Datadog span"}
	datadogSpan     = &goal{"the span context in a scope, a context or a span"}
	datadogRoot     = &goal{"the span context of the local root"}
	datadogIDs      = &goal{"the ids in a span context"}
	datadogPriority = &goal{"the sampling priority in a span context"}
	datadogName     = &goal{"the resource name in a span context"}
)

var (
	inScope  = then(either(field("context"), field("span")), to(datadogSpan))
	rootSpan = then(field("rootSpan"), to(datadogSpan))
)

var datadog = known{
	name: "Datadog",
	rows: []row{
		from(anyClass, activeSpan, threadLocal(datadogAPI+"AgentTracer#provider.scopeManager.tlsScopeStack"), to(datadogSpan)),
		from(anyClass, activeSpan, threadLocal(datadogContext+"ThreadLocalContextManager#CONTEXT_HOLDER"), to(datadogSpan)),
		from(datadogCore+"scopemanager.ScopeStack", datadogSpan, unless(field("overdueRootScope")), field("top"), to(datadogSpan)),
		from(datadogCore+"scopemanager.ContinuableScope", datadogSpan, inScope),
		from(datadogCore+"scopemanager.ContinuingScope", datadogSpan, inScope),
		from(datadogContext+"ThreadLocalContextManager$ContextHolder", datadogSpan, field("current"), to(datadogSpan)),
		from(datadogContext+"IndexedContext", datadogSpan, field("store"), elementAt(datadogSpanIndex), to(datadogSpan)),
		from(datadogContext+"SingletonContext", datadogSpan, intIn("index"), isAt(datadogSpanIndex), field("value"), to(datadogSpan)),
		from(datadogCore+"DDSpan", datadogSpan, field("context")),
		from(datadogContext+"EmptyContext", datadogSpan, nothing),
		from(datadogAPI+"NoopSpan", datadogSpan, nothing),
		from(datadogAPI+"BlackHoleSpan", datadogSpan, nothing),
		from(datadogAPI+"ExtractedSpan", datadogSpan, nothing),

		from(datadogCore+"DDSpanContext", datadogRoot, field("traceCollector"), to(datadogRoot)),
		from(datadogCore+"PendingTrace", datadogRoot, rootSpan),
		from(datadogCore+"StreamingTraceCollector", datadogRoot, rootSpan),

		from(anyClass, currentSpan, to(activeSpan), to(datadogIDs)),
		from(datadogCore+"DDSpanContext", datadogIDs, with(field("traceId"), to(datadogIDs)), longIn("spanId"), asSpan,
			maybe(to(datadogRoot), to(datadogPriority), atLeast(1), isSampled)),
		from("datadog.trace.api.DD128bTraceId", datadogIDs, longIn("highOrderBits"), asTraceHigh, longIn("lowOrderBits"), asTraceLow),
		from("datadog.trace.api.DD64bTraceId", datadogIDs, longIn("id"), asTraceLow),
		from(datadogCore+"DDSpanContext", datadogPriority, either(intIn("samplingPriority"), then(field("propagationTags"), to(datadogPriority)))),
		from(datadogCore+"propagation.ptags.PTagsFactory$PTags", datadogPriority, field("samplingState"), to(datadogPriority)),
		from(datadogCore+"propagation.PropagationTags$SamplingState", datadogPriority, intIn("samplingPriority")),

		// A server span is named after its URL until the route is known, and a client span may be named after a query.
		from(anyClass, currentEndpoint, to(activeSpan), to(datadogRoot), to(datadogName)),
		from(datadogCore+"DDSpanContext", datadogName, isRequest, unless(byteIn("spanKindOrdinal"), equals(datadogClient)),
			either(then(byteIn("resourceNamePriority"), atLeast(frameworkRoute)), then(byteIn("spanKindOrdinal"), equals(datadogConsumer))),
			field("resourceName"), asRoute),
		from(datadogAPI+"UTF8BytesString", text, field("string"), to(text)),
	},
	superclasses: []string{
		datadogCore + "scopemanager.ContinuableScope", datadogCore + "TraceCollector", datadogCore + "propagation.PropagationTags",
		datadogAPI + "ImmutableSpan", datadogAPI + "NoopSpan", "datadog.trace.api.DDTraceId",
	},
}

// These are ResourceNamePriorities.HTTP_FRAMEWORK_ROUTE, and two of DDSpanContext's span kinds.
const (
	frameworkRoute                 = 3
	datadogClient, datadogConsumer = 2, 4
)
