package tracer

const (
	observations       = "io.micrometer.observation."
	observationContext = observations + "Observation$Context"
)

var (
	rootObservation   = &goal{"the context of the outermost observation"}
	nameOfObservation = &goal{"the name in an observation's context"}
	tagValue          = &goal{"the value of a tag"}
)

// Micrometer's spans are OpenTelemetry's or Brave's, but get their names only as they end. Until then, the route is in the
// observation, which is there without a tracer too. Other root observations, such as an outgoing call's, are no endpoints.
var micrometer = known{
	name: "Micrometer",
	rows: []row{
		from("io.micrometer.tracing.otel.bridge.SpanFromSpanContext", idsOfSpan, field("newSpanContext"), to(idsOfSpan)),

		from(anyClass, currentEndpoint, threadLocal(observations+"SimpleObservationRegistry#localObservationScope"), to(rootObservation), to(nameOfObservation)),
		from(observations+"SimpleObservation$SimpleScope", rootObservation, field("currentObservation"), to(rootObservation)),
		from(observations+"SimpleObservation", rootObservation, field("context"),
			either(unless(parentObservation), then(parentObservation, to(rootObservation))), loaded(observationContext)),
		from("org.springframework.http.server.observation.ServerRequestObservationContext", nameOfObservation, springRoute),
		from("org.springframework.http.server.reactive.observation.ServerRequestObservationContext", nameOfObservation, springRoute),
		from("io.micrometer.common.ImmutableKeyValue", tagValue, field("value")),
		from("io.micrometer.common.ValidatedKeyValue", tagValue, field("value")),
	},
	superclasses: []string{observationContext, observations + "transport.ReceiverContext", observations + "transport.RequestReplyReceiverContext"},
}

var (
	parentObservation = field(observationContext + "#parentObservation")
	springRoute       = then(isRequest,
		maybe(field("lowCardinalityKeyValues"), either(valueOf("method"), valueOf("http.request.method")), to(tagValue), asMethod),
		maybe(field("pathPattern"), asRoute))
)
