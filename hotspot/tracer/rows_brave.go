package tracer

const bravePackage = "brave.propagation."

var braveIDs = &goal{"the ids in Brave's trace context"}

// Brave's context has no way to the span's name. With Spring Boot, Micrometer has it.
var brave = known{
	name: "Brave",
	rows: []row{
		from(anyClass, currentSpan, threadLocal(bravePackage+"ThreadLocalCurrentTraceContext#DEFAULT"), to(braveIDs)),
		from(anyClass, currentSpan, inheritedLocal(bravePackage+"CurrentTraceContext$Default#INHERITABLE"), to(braveIDs)),
		from(bravePackage+"TraceContext", braveIDs,
			longIn("traceIdHigh"), asTraceHigh, longIn("traceId"), asTraceLow, longIn("spanId"), asSpan,
			maybe(intIn("flags"), hasBits(braveSampled), isSampled)),
	},
	superclasses: []string{bravePackage + "SamplingFlags", bravePackage + "CurrentTraceContext", bravePackage + "ThreadLocalCurrentTraceContext"},
}

// braveSampled is InternalPropagation.FLAG_SAMPLED.
const braveSampled = 1 << 1
