package tracer

var (
	text     = &goal{"the characters of a String"}
	mapValue = &goal{"the value that a map, or a node of it, has for the key"}
)

var jdk = known{
	name: "the JDK",
	rows: []row{
		from("java.lang.String", text, maybe(byteIn("coder")), characters),
		from("java.util.HashMap", mapValue, bucket),
		from("java.util.LinkedHashMap", mapValue, bucket),
		from("java.util.concurrent.ConcurrentHashMap", mapValue, bucket),
		from("java.util.HashMap$Node", mapValue, node("value")),
		from("java.util.LinkedHashMap$Entry", mapValue, node("value")),
		from("java.util.concurrent.ConcurrentHashMap$Node", mapValue, node("val")),
	},
	superclasses: []string{
		"java.lang.Enum", "java.lang.ref.Reference", "java.lang.ref.WeakReference",
		"java.util.AbstractMap", "java.util.HashMap", "java.util.HashMap$Node",
	},
}

var bucket = then(field("table"), fixed(op(Open), op(Bucket)), to(mapValue))

func node(value string) path {
	return either(then(intIn("hash"), fixed(op(SameHash)), field(value)), then(field("next"), to(mapValue)))
}
