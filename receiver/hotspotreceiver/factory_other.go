//go:build !linux || !amd64

package hotspotreceiver

import "go.opentelemetry.io/collector/receiver"

func platformFactory() receiver.Factory { return unsupportedFactory() }
