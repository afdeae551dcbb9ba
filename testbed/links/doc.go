// Package links tests the trace ids and times of samples and events, on applications with a real tracer.
package links
