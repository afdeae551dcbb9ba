package model

import "time"

// NoEndpoint is the name under which totals have the work outside requests.
const NoEndpoint = "[no endpoint]"

// EndpointTotals is what each endpoint has cost since a moment, estimated from samples. A map is empty if its profile is off.
type EndpointTotals struct {
	Since     time.Time
	CPU       map[string]time.Duration
	Waited    map[WaitCause]map[string]time.Duration
	Allocated map[string]int64
}
