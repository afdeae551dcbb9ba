//go:generate mdatagen metadata.yaml

// Package pprofexporter writes OTLP profiles as pprof files, and shows them in a local viewer.
package pprofexporter
