package model

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The resource attributes that identify the JVM that some data came from.
const (
	ServiceKey   = "service.name"
	VersionKey   = "service.version"
	InstanceKey  = "service.instance.id"
	PIDKey       = "process.pid"
	HostKey      = "host.name"
	ContainerKey = "container.id"
)

const createdLayout = "2006-01-02T15:04:05.000Z"

// The sample labels that readers of profiles rely on.
const (
	ThreadNameKey      = "thread.name"
	ThreadStateKey     = "thread.state"
	VirtualThreadIDKey = "jvm.thread.virtual.id"
)

// Labels returns the attributes that every format gives a sample. Those without a value are left out.
func (s *Sample) Labels() []Attribute {
	thread := s.Thread
	if thread.VirtualID == 0 {
		thread.Carrier = ""
	}
	return append(withValues(
		Text(ThreadNameKey, thread.Name), Int(ThreadIDKey, thread.ManagedID()), Int(ThreadOSIDKey, int64(thread.ID)),
		Text(ThreadStateKey, s.State), Int(VirtualThreadIDKey, thread.VirtualID), Text("jvm.thread.carrier.name", thread.Carrier),
		Text(EndpointKey, s.Endpoint),
	), s.Wait.Attributes()...)
}

// SampledShare returns the share of its time for which a profile's probe was on. It is 1 if the values are exact.
func (p Profile) SampledShare() float64 {
	if i := slices.IndexFunc(p.Attributes, func(a Attribute) bool { return a.Key == SampledShareKey }); i >= 0 {
		return p.Attributes[i].Double
	}
	return 1
}

// Attributes returns the resource's attributes, as a receiver with the default config sends them.
func (r Resource) Attributes() []Attribute {
	var created string
	if !r.StartTime.IsZero() {
		created = r.StartTime.UTC().Format(createdLayout)
	}
	attributes := withValues(
		Text(ServiceKey, r.ServiceName), Text(VersionKey, r.ServiceVersion), Text(InstanceKey, r.InstanceID),
		Text("process.runtime.name", r.RuntimeName), Text("process.runtime.version", r.RuntimeVersion),
		Text("process.runtime.description", r.RuntimeDescription), Text(HostKey, r.HostName), Text(ContainerKey, r.ContainerID),
		Text("k8s.pod.uid", r.PodUID), Int(PIDKey, int64(r.PID)), Text("process.creation.time", created),
	)
	for _, declared := range r.Declared {
		if !IdentifiesProcess(declared.Key) {
			attributes = append(attributes, declared)
		}
	}
	return attributes
}

// ResourceOf is the inverse of Resource.Attributes.
func ResourceOf(attributes []Attribute) (r Resource) {
	texts := map[string]*string{
		ServiceKey: &r.ServiceName, VersionKey: &r.ServiceVersion, InstanceKey: &r.InstanceID, HostKey: &r.HostName, ContainerKey: &r.ContainerID,
		"process.runtime.name": &r.RuntimeName, "process.runtime.version": &r.RuntimeVersion, "process.runtime.description": &r.RuntimeDescription,
		"k8s.pod.uid": &r.PodUID,
	}
	// A value that cannot be parsed is unknown.
	for _, a := range attributes {
		switch field := texts[a.Key]; {
		case field != nil:
			*field = a.ValueText()
		case a.Key == PIDKey:
			pid, _ := strconv.ParseInt(a.ValueText(), 10, 32)
			r.PID = PID(pid)
		case a.Key == "process.creation.time":
			r.StartTime, _ = time.Parse(time.RFC3339, a.Text)
		default:
			r.Declared = append(r.Declared, a)
		}
	}
	return r
}

// ShortVersion cuts a service's version to the length by which stored data tells versions apart.
func ShortVersion(version string) string { return fmt.Sprintf("%.128s", version) }

// IdentifiesProcess reports whether a resource attribute says which process this is. A JVM must not declare one,
// or it could pass for another.
func IdentifiesProcess(key string) bool {
	return strings.HasPrefix(key, "process.") || slices.Contains([]string{InstanceKey, HostKey, ContainerKey, "k8s.pod.uid"}, key)
}

func withValues(attributes ...Attribute) []Attribute {
	return slices.DeleteFunc(attributes, func(a Attribute) bool { return a.Text == "" && a.Number == 0 })
}

// ValueText returns the attribute's value as text.
func (a Attribute) ValueText() string {
	switch a.Type {
	case IntAttribute:
		return strconv.FormatInt(a.Number, 10)
	case DoubleAttribute:
		return strconv.FormatFloat(a.Double, 'f', -1, 64)
	case BoolAttribute:
		return strconv.FormatBool(a.Number != 0)
	}
	return a.Text
}
