package tracer

const vertx = "io.vertx.core.impl."

var (
	vertxContext = &goal{"the Vert.x context that a thread runs in"}
	vertxLocals  = &goal{"the map of a Vert.x context's local data"}
)

var (
	requestLocals  = then(to(vertxContext), to(vertxLocals))
	quarkusContext = valueOf(quarkusStorage + ".otelContext")
)

// Quarkus keeps OpenTelemetry's context in the local data of the request's Vert.x context. The route is there too, long
// before the span gets it.
var quarkus = known{
	name: "Quarkus",
	rows: []row{
		from(anyClass, currentSpan, loaded(quarkusStorage), requestLocals, quarkusContext, to(spanInContext), to(idsOfSpan)),
		from(vertx+"VertxThread", vertxContext, field("context")),
		from(anyClass, vertxContext, threadLocal(vertx+"VertxImpl#nonVertxContextDispatch"), field(vertx+"VertxImpl$ContextDispatch#context")),
		from(vertx+"DuplicatedContext", vertxLocals, field("array"), elementAt(vertx+"ContextInternal#LOCAL_MAP.index")),
		from(vertx+"ContextImpl", vertxLocals, nothing),

		from(anyClass, currentEndpoint, loaded(quarkusStorage), requestLocals,
			with(quarkusContext, to(nameInContext)), maybe(valueOf("UrlPathTemplate"), asRoute)),
	},
	superclasses: []string{
		"java.lang.Thread", "io.netty.util.concurrent.FastThreadLocalThread", "java.util.concurrent.atomic.AtomicReferenceArray", vertx + "ContextBase",
	},
}

const quarkusStorage = "io.quarkus.opentelemetry.runtime.QuarkusContextStorage"
