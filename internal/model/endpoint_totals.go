package model

import "time"

// NoEndpoint is the name under which totals have the work outside requests.
const NoEndpoint = "[no endpoint]"

// EndpointTotals is what each endpoint has cost since a moment, estimated from samples. A map is nil if its profile is off.
type EndpointTotals struct {
	Since     time.Time
	CPU       map[string]time.Duration
	Waited    map[EndpointWait]time.Duration
	Allocated map[string]int64
}

// EndpointWait is an endpoint and a cause of waiting.
type EndpointWait struct {
	Endpoint string
	Cause    WaitCause
}
