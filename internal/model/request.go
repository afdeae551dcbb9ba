package model

// RequestSpans is some spans that one process has sent of the requests that it serves.
type RequestSpans struct {
	Resource Resource
	// Waits means that the spans are jvmtap's, and not the application's.
	Waits bool
	Spans []RequestSpan
}

// RequestSpan is a span in a request's trace.
type RequestSpan struct {
	Span
	// Requests is how many requests a local root span stands for, which is over 1 if the application says that it samples
	// its traces. It is 0 for any other span.
	Requests float64
	// Outgoing means that the span calls another process, in which its id may be the current one too.
	Outgoing bool
}
