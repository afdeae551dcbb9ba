//go:generate mdatagen metadata.yaml

// Package hotspotreceiver observes the HotSpot JVMs of a host from outside, and emits their profiles,
// spans, metrics and logs.
package hotspotreceiver
