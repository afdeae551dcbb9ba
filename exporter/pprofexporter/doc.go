//go:generate mdatagen metadata.yaml

// Package pprofexporter writes OTLP profiles as pprof files, and shows them in a local viewer. Of traces, metrics
// and logs it keeps what the viewer's timeline needs.
package pprofexporter
