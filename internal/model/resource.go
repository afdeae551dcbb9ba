// Package model holds the plain values that the engine hands to the receiver and to the command line.
// It knows neither memory layouts nor pdata. All of its strings are valid UTF-8.
package model

import (
	"slices"
	"time"
)

// PID is a process id in the collector's own PID namespace.
type PID int32

// Resource identifies one JVM. An empty field is unknown.
type Resource struct {
	PID                PID
	StartTime          time.Time
	ServiceName        string
	ServiceVersion     string
	InstanceID         string
	RuntimeName        string
	RuntimeVersion     string
	RuntimeDescription string
	HostName           string
	ContainerID        string
	PodUID             string
	// NameGuessed is set if ServiceName was derived from a jar or class, because none was configured.
	NameGuessed bool
	// Declared are the other resource attributes that the JVM claims for itself. They are never changed.
	Declared []Attribute
	// AgentMetrics are the runtime metrics that the JVM exports by itself.
	AgentMetrics AgentMetrics
}

// AgentMetrics says which jvm.* metrics a JVM's OpenTelemetry Java agent exports. Each value includes those before it.
type AgentMetrics uint8

// The sets of metrics.
const (
	NoAgentMetrics AgentMetrics = iota
	StableAgentMetrics
	ExperimentalAgentMetrics
)

// Report is what one JVM did during one collection interval.
type Report struct {
	Resource Resource
	// End is when the interval ended.
	End      time.Time
	Profiles []Profile
	Spans    []Span
	Logs     []Log
	// Waits are the single waits that were asked for, in the order of their ends.
	Waits []WholeWait
	// EndpointsGuessed says that a sample or a wait has the endpoint of its trace. See EndpointGuessedKey.
	EndpointsGuessed bool
	// Metrics is nil when none were asked for, or the JVM is gone and left none.
	Metrics *Metrics
	// Readings are the metrics as named series, for the store. The engine leaves them empty.
	Readings []Reading
}

// OfEndpoint returns a report without the samples and waits of other endpoints. An empty name keeps all.
func (r Report) OfEndpoint(name string) Report {
	if name == "" {
		return r
	}
	r.Profiles = slices.Clone(r.Profiles)
	for i, profile := range r.Profiles {
		r.Profiles[i].Samples = slices.DeleteFunc(slices.Clone(profile.Samples), func(s Sample) bool { return s.Endpoint != name })
	}
	r.Waits = slices.DeleteFunc(slices.Clone(r.Waits), func(w WholeWait) bool { return w.Endpoint != name })
	return r
}

// Attribute is a key with a string, integer, boolean or floating-point value.
type Attribute struct {
	Key  string
	Type AttributeType
	Text string
	// Number is the integer, or 1 for true.
	Number int64
	Double float64
}

// AttributeType says which of an Attribute's fields holds its value.
type AttributeType uint8

// The attribute types.
const (
	TextAttribute AttributeType = iota
	IntAttribute
	BoolAttribute
	DoubleAttribute
)

// Text makes a string attribute.
func Text(key, value string) Attribute { return Attribute{Key: key, Text: value} }

// Int makes an integer attribute.
func Int(key string, value int64) Attribute {
	return Attribute{Key: key, Type: IntAttribute, Number: value}
}

// Double makes a floating-point attribute.
func Double(key string, value float64) Attribute {
	return Attribute{Key: key, Type: DoubleAttribute, Double: value}
}

// Bool makes a boolean attribute.
func Bool(key string, value bool) Attribute {
	attribute := Attribute{Key: key, Type: BoolAttribute}
	if value {
		attribute.Number = 1
	}
	return attribute
}
