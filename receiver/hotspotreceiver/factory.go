package hotspotreceiver

import "go.opentelemetry.io/collector/receiver"

// NewFactory returns the factory of the hotspot receiver. It is an xreceiver.Factory.
// On any platform but linux/amd64, its receivers fail to start.
func NewFactory() receiver.Factory { return platformFactory() }
