package requests

import (
	"maps"
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store"
)

const (
	maxSenders = 1024
	// maxEndpoints is how many of a sender's endpoints are counted on their own.
	maxEndpoints = 256
	// maxSenderJVMs is how many JVMs are remembered of processes that all describe themselves alike.
	maxSenderJVMs = 16
	// quietTime is how long a sender, or its join to a JVM, outlasts the last sign of it.
	quietTime = time.Hour
)

// sender is a process that sends the application's spans. It may name its service and version otherwise than jvmtap
// does, and it has another instance id.
type sender struct {
	declared store.Origin
	// unique means that the resource tells this process from others of its service.
	unique      bool
	first, last time.Time
	endpoints   map[string]bool
	// jvms has when a sample of each JVM was last found in one of its spans.
	jvms map[store.Origin]time.Time
}

func originOf(r model.Resource) store.Origin {
	return store.Origin{Service: r.ServiceName, Version: model.ShortVersion(r.ServiceVersion), JVMID: r.JVMID()}
}

// endpoint returns the name under which a root span is counted.
func (s *sender) endpoint(name string) string {
	if name == "" || !s.endpoints[name] && len(s.endpoints) == maxEndpoints {
		return model.OtherEndpoints
	}
	s.endpoints[name] = true
	return name
}

// origin returns where the sender's requests are filed: with the profiles of its JVM. If it stands for several, it takes
// from them only what they agree on, and if for none, it keeps its own names.
func (s *sender) origin() store.Origin {
	result, services, versions := store.Origin{Service: s.declared.Service, Version: s.declared.Version}, map[string]bool{}, map[string]bool{}
	var jvm store.Origin
	for jvm = range s.jvms {
		services[jvm.Service], versions[jvm.Version] = true, true
	}
	if len(s.jvms) == 1 && s.unique {
		return jvm
	}
	if len(services) == 1 {
		result.Service = jvm.Service
	}
	if len(versions) == 1 {
		result.Version = jvm.Version
	}
	return result
}

// senders knows which sender is which JVM.
type senders struct {
	all map[store.Origin]*sender
	// joined has the JVMs that some sender is joined to.
	joined map[store.Origin]bool
}

func newSenders() senders {
	return senders{all: map[store.Origin]*sender{}, joined: map[store.Origin]bool{}}
}

// of returns the sender with a resource, or nil if there is no room for it.
func (s *senders) of(r model.Resource, now time.Time) *sender {
	key := originOf(r)
	if s.all[key] == nil {
		if len(s.all) == maxSenders {
			return nil
		}
		s.all[key] = &sender{
			declared: key, unique: r.InstanceID != "" || r.PID != 0, first: now, endpoints: map[string]bool{}, jvms: map[store.Origin]time.Time{},
		}
	}
	s.all[key].last = now
	return s.all[key]
}

func (s *senders) join(from *sender, jvm store.Origin, now time.Time) {
	if _, known := from.jvms[jvm]; known || len(from.jvms) < maxSenderJVMs {
		from.jvms[jvm], s.joined[jvm] = now, true
	}
}

// serve reports whether the application's spans of a JVM come here.
func (s *senders) serve(jvm store.Origin) bool { return s.joined[jvm] }

// expire forgets the senders that are gone. A sender keeps its last JVM, which may merely have had no sample.
func (s *senders) expire(now time.Time) {
	maps.DeleteFunc(s.all, func(_ store.Origin, from *sender) bool { return now.Sub(from.last) > quietTime })
	clear(s.joined)
	for _, from := range s.all {
		for jvm, seen := range from.jvms {
			if len(from.jvms) > 1 && now.Sub(seen) > quietTime {
				delete(from.jvms, jvm)
			} else {
				s.joined[jvm] = true
			}
		}
	}
}
