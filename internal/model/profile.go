package model

import "time"

// ProfileType is a profile's public name.
type ProfileType string

// The profile types.
const (
	CPU  ProfileType = "cpu"
	Wall ProfileType = "wall"
	Lock ProfileType = "lock"
	// OffCPU is the time that threads did not run, and LockOwner the stacks that made them wait for locks.
	OffCPU    ProfileType = "off_cpu"
	LockOwner ProfileType = "lock_owner"
	Alloc     ProfileType = "alloc"
	Heap      ProfileType = "heap"
	// Holders has chains of references in place of call stacks.
	Holders ProfileType = "holders"

	Exceptions ProfileType = "exceptions"
	// NativeMemory is a snapshot, like Heap: a later profile replaces an earlier one.
	NativeMemory ProfileType = "native"
)

// Profile is one JVM's samples of one type over one interval.
type Profile struct {
	Type     ProfileType
	Start    time.Time
	Duration time.Duration
	// Period is the time between two samples of a cpu or wall profile.
	Period  time.Duration
	Samples []Sample
	// Attributes describe the whole profile, such as the GC that a heap profile followed.
	Attributes []Attribute
}

// SampledShareKey is the attribute of a profile that was scaled up. Its value is the share of the time that was observed.
const SampledShareKey = "jvmtap.sampled.share"

// VirtualMissingKey marks a profile of waiting that lacks the waits of unmounted virtual threads, and VirtualMissingNote tells
// a user so.
const (
	VirtualMissingKey  = "jvm.thread.virtual.missing"
	VirtualMissingNote = "waits of virtual threads are missing: libjvm is stripped, and needs the debug package that `jvmtap doctor` names, " +
		"or the JVM was in constant GC"
)

// AllocUnverifiedKey marks an alloc profile with a loop whose shares could not be checked, and AllocUnverifiedNote tells a
// user so.
const (
	AllocUnverifiedKey  = "jvm.alloc.unverified"
	AllocUnverifiedNote = "the shares of the sites in a tight loop could not be checked, and may be far off"
)

// EndpointKey is the label of Sample.Endpoint.
const EndpointKey = "jvm.endpoint"

// EndpointGuessedKey marks a profile or span in which an endpoint was taken from the trace, and not from the request.
const EndpointGuessedKey = "jvm.endpoint.guessed"

// EndpointGuessedNote tells a user what EndpointGuessedKey means.
const EndpointGuessedNote = "Samples in child spans of OpenTelemetry's SDK got the endpoint of their trace. " +
	"That is a guess, and wrong for a trace that calls two endpoints of one JVM."

// Sample is the total for one stack on one thread, in one span.
type Sample struct {
	Stack  Stack
	Thread Thread
	// State labels a wall sample: runnable, blocked, waiting or timed_waiting.
	State string
	// Wait labels an off_cpu sample, and a lock_owner sample whose owner waited itself.
	Wait WaitLabels
	// Count is in samples (cpu, wall), contentions (lock) or objects (alloc, heap).
	Count int64
	// Value is in nanoseconds (cpu, wall, lock) or bytes (alloc, heap).
	Value int64
	// Link is the application's span that the thread was in.
	Link Link
	// Endpoint is the name of the request's local root span, such as "GET /orders/{id}". It is empty outside a request.
	Endpoint string
	// Times has the moment of each of a cpu profile's Count samples, in order, if those were asked for.
	// An off_cpu sample that is not idle then has one: the end of the wait that was sampled. They lie within the
	// profile's interval.
	Times []time.Time
}

// ThreadID is a thread's OS id as the JVM sees it, which is jstack's nid.
type ThreadID int32

// Thread is the thread of a sample or event. It is zero in a heap sample.
type Thread struct {
	ID   ThreadID
	Name string
	// JavaID is the threadId() of a platform thread. It is 0 while a virtual thread is mounted, and for the VM's own threads.
	JavaID int64
	// VirtualID is the threadId() of the mounted virtual thread, or 0. Name is then the virtual
	// thread's, ID still the carrier's, and Carrier the carrier's name.
	VirtualID int64
	Carrier   string
}

// The attributes that identify a thread.
const (
	// ThreadIDKey has Thread.threadId(), as the semantic conventions define it.
	ThreadIDKey = "thread.id"
	// ThreadOSIDKey has a ThreadID.
	ThreadOSIDKey = "thread.os.id"
)

// ManagedID returns Thread.currentThread().threadId(), or 0 if the thread has none or it is not known.
func (t Thread) ManagedID() int64 {
	if t.VirtualID != 0 {
		return t.VirtualID
	}
	return t.JavaID
}

// Attributes describes the thread on a span or a log record. Each key gets a prefix, and what is not known is left out.
func (t Thread) Attributes(prefix string) []Attribute {
	var attributes []Attribute
	if t.ID != 0 {
		attributes = append(attributes, Int(prefix+ThreadOSIDKey, int64(t.ID)))
	}
	if t.Name != "" {
		attributes = append(attributes, Text(prefix+"thread.name", t.Name))
	}
	if id := t.ManagedID(); id != 0 {
		attributes = append(attributes, Int(prefix+ThreadIDKey, id))
	}
	if t.VirtualID != 0 {
		attributes = append(attributes, Bool(prefix+"thread.virtual", true))
	}
	return attributes
}
