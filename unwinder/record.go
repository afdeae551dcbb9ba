package unwinder

import (
	"encoding/binary"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/hotspot/codecache"
	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/internal/marker"
)

// Purpose says why a stack was walked.
type Purpose uint8

// The purposes.
const (
	CPU      = Purpose(bpfPurposePURPOSE_CPU)
	Wall     = Purpose(bpfPurposePURPOSE_WALL)
	Alloc    = Purpose(bpfPurposePURPOSE_ALLOC)
	OffCPU   = Purpose(bpfPurposePURPOSE_OFF_CPU)
	ForDump  = Purpose(bpfPurposePURPOSE_DUMP)
	ForEvent = Purpose(bpfPurposePURPOSE_EVENT)

	Exceptions = Purpose(bpfPurposePURPOSE_EXCEPTIONS)
	native     = Purpose(bpfPurposePURPOSE_NATIVE)
)

// FrameKind says what a Frame's fields mean.
type FrameKind uint8

// The frame kinds.
const (
	// Interpreted has a Method's address, its cookie and a BCI.
	Interpreted = FrameKind(bpfFrameKindFRAME_INTERPRETED)
	// Compiled has a pc, and the compile id as its cookie.
	Compiled = FrameKind(bpfFrameKindFRAME_COMPILED)
	Stub     = FrameKind(bpfFrameKindFRAME_STUB)
	// Native has a pc, and a Module's ID as its cookie. A caller's pc lies inside its call instruction.
	Native = FrameKind(bpfFrameKindFRAME_NATIVE)
	Kernel = FrameKind(bpfFrameKindFRAME_KERNEL)
	// Class has a Klass's address and a cookie of its name.
	Class  = FrameKind(bpfFrameKindFRAME_CLASS)
	Marker = FrameKind(bpfFrameKindFRAME_MARKER)
)

// UnknownBCI is the BCI of an interpreted frame whose position was not saved.
const UnknownBCI = uint16(bpfFrameFormatUNKNOWN_BCI)

// Frame is one physical frame, laid out as in the kernel.
type Frame struct {
	Address remote.Address
	Cookie  codecache.Cookie
	BCI     uint16
	Kind    FrameKind
	// Interrupted says that Address is the next instruction to run, and no return address.
	Interrupted bool
}

var markers = map[bpfMarker]marker.Marker{
	bpfMarkerMARKER_TRUNCATED:            marker.Truncated,
	bpfMarkerMARKER_FROZEN:               marker.FrozenFrames,
	bpfMarkerMARKER_UNSEEN_ALLOCATION:    marker.UnseenAllocation,
	bpfMarkerMARKER_UNREADABLE_STACK:     marker.UnreadableStack,
	bpfMarkerMARKER_NO_CODE_BLOB:         marker.NoCodeBlob,
	bpfMarkerMARKER_INTERPRETER_FRAME:    marker.InterpreterFrame,
	bpfMarkerMARKER_UNKNOWN_INSTRUCTIONS: marker.UnknownInstructions,
	bpfMarkerMARKER_BAD_RETURN_ADDRESS:   marker.BadReturnAddress,
	bpfMarkerMARKER_UNKNOWN_LIBRARY:      marker.UnknownLibrary,
	bpfMarkerMARKER_NATIVE_FRAME:         marker.NativeFrame,
	bpfMarkerMARKER_DEOPTIMIZING:         marker.Deoptimizing,
	bpfMarkerMARKER_CONTINUATION:         marker.Continuation,
	bpfMarkerMARKER_UNREADABLE_MEMORY:    marker.UnreadableMemory,
	bpfMarkerMARKER_UNREADABLE_METHOD:    marker.UnreadableMethod,
}

// Marker returns which marker a Marker frame is.
func (f Frame) Marker() marker.Marker { return markers[bpfMarker(f.Cookie)] }

// StackHash identifies a sequence of frames in one Target.
type StackHash uint64

// Key is what samples are counted by.
type Key struct {
	Target TargetID
	Stack  StackHash
	TID    javathread.TID
	// VirtualID is the id of the mounted virtual thread, or 0.
	VirtualID int64
	// Identity is 0 if the thread's Java id and name were not read.
	Identity IdentityHash
	// Status is the value of the Target's status path, in wall-clock samples and dumps.
	Status uint32
	// InTLAB is set if an allocation sample represents bytes that fitted in a TLAB, rather than the sampled object
	// itself.
	InTLAB  bool
	Purpose Purpose
	// Span is zero without Options.Spans, and outside any span.
	Span Span
	// Endpoint is 0 outside a request, and if its name was not read.
	Endpoint EndpointHash
	// Request tells a trace's requests to one JVM apart. It is the address of an object, so a GC may change it.
	Request oops.Object
	// Unread is the class of an object that holds the thread's span or context, if the tracer's program does not know it.
	Unread oops.Klass
}

// Span is the application's current span, with ids as in W3C trace context.
type Span struct {
	Trace   [16]byte
	ID      [8]byte
	Sampled bool
}

func keyOf(key *bpfSampleKey) Key {
	labels := &key.Labels
	span := Span{Sampled: labels.Sampled}
	binary.NativeEndian.PutUint64(span.Trace[:], labels.Span.Trace[0])
	binary.NativeEndian.PutUint64(span.Trace[8:], labels.Span.Trace[1])
	binary.NativeEndian.PutUint64(span.ID[:], labels.Span.Span)
	decoded := Key{
		Target: TargetID(labels.Jvm), Stack: StackHash(key.Stack), TID: javathread.TID(labels.Tid),
		VirtualID: labels.VirtualId, Identity: IdentityHash(labels.Identity), Status: labels.Status, InTLAB: labels.InTlab, Purpose: Purpose(labels.Purpose), Span: span,
		Endpoint: EndpointHash(labels.Endpoint),
	}
	if labels.Span.Span != 0 {
		decoded.Request = oops.Object(labels.Request)
	} else {
		decoded.Unread = oops.Klass(labels.Request)
	}
	return decoded
}

// Record is a stack that was seen for the first time in an interval, an event, or a thread of a dump.
type Record struct {
	Key Key
	// Thread is 0 on a thread that the JVM does not know.
	Thread        javathread.Thread
	JavaThread    bool
	VirtualThread oops.Object
	// JavaID and ThreadName are those of Thread.currentThread() when the stack was walked, unless Key.Identity is 0
	// or Time is set. A long name is cut, and ends in "…".
	JavaID     int64
	ThreadName string
	// Comm is the kernel's name for the thread, padded with NULs.
	Comm [16]byte
	// Frames has the leaf first.
	Frames []Frame
	// ThreadOnly says that Frames is left out, because it has been sent. See Collect.
	ThreadOnly bool
	// Time is set in a sample, whose stack and thread have been sent. See Options.Times.
	Time time.Time
	// Fault, if not 0, is an address that a walk could not read, and only Key.Target is set beside it. If
	// the page is merely not resident, reading it through /proc/PID/mem brings it back for later walks.
	Fault remote.Address
	// ManyHits is a notice that a probe of Key.Target has had thousands more hits. No other field is set.
	ManyHits bool
	// Wait is set in a sample of time off the CPU, whose stack and thread have been sent. Only Key is set beside it.
	Wait *Wait
	// Event is set if the purpose is ForEvent or ForDump.
	Event *Event

	piece *piece
}

// Value is what a Path gave.
type Value uint64

// Event is a hit of an Instant site, or of an End site with its Begin.
type Event struct {
	Site SiteID
	// Begin equals End at an Instant site.
	Begin, End                time.Time
	BeginArguments, Arguments [MaxArguments]Value
	// Text is untrusted bytes.
	Text []byte

	// boot is the wall-clock time from which Begin and End were computed.
	boot  time.Time
	quiet bool
}

// At returns the event's End, converted with the wall clock of a later event. It differs from End only if the system
// clock was changed between the two.
func (e *Event) At(later *Event) time.Time { return e.End.Add(later.boot.Sub(e.boot)) }

// monotonic reads the clock of the BPF programs.
func monotonic() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // It fails only for an unknown clock.
	return time.Duration(now.Nano())
}

// header returns the start of a record that one of our programs wrote, and what follows it.
func header[T bpfEventHeader | bpfFault | bpfPieceHeader | bpfCapturedPage](raw []byte) (*T, []byte) {
	h := (*T)(unsafe.Pointer(&raw[0]))
	return h, raw[unsafe.Sizeof(*h):]
}

// parseRecord decodes a record, and keeps a reference to raw. boot is the wall-clock time at which the monotonic clock
// was 0.
func parseRecord(raw []byte, boot time.Time) Record {
	var record Record
	switch bpfRecordType(raw[0]) {
	case bpfRecordTypeRECORD_FAULT:
		fault, _ := header[bpfFault](raw)
		return Record{Key: Key{Target: TargetID(fault.Jvm)}, Fault: remote.Address(fault.Address)}
	case bpfRecordTypeRECORD_MANY_HITS:
		notice, _ := header[bpfFault](raw)
		return Record{Key: Key{Target: TargetID(notice.Jvm)}, ManyHits: true}
	case bpfRecordTypeRECORD_WAIT:
		return parseWait(raw, boot)
	case bpfRecordTypeRECORD_PLACES, bpfRecordTypeRECORD_PIECE, bpfRecordTypeRECORD_REGISTERS:
		return parsePiece(raw)
	case bpfRecordTypeRECORD_THREAD:
		record.ThreadOnly = true
	case bpfRecordTypeRECORD_EVENT:
		var event *bpfEventHeader
		event, raw = header[bpfEventHeader](raw)
		record.Event = &Event{
			Site: SiteID(event.Site), Begin: boot.Add(time.Duration(event.Begin)), End: boot.Add(time.Duration(event.End)),
			Text: event.Text[:event.TextLength], boot: boot, quiet: event.Quiet != 0,
		}
		for i := range MaxArguments {
			record.Event.BeginArguments[i], record.Event.Arguments[i] = Value(event.BeginArguments[i]), Value(event.Arguments[i])
		}
	}
	// A record without frames ends with its thread's name.
	var stack bpfStackHeader
	frames := raw[copy(unsafe.Slice((*byte)(unsafe.Pointer(&stack)), unsafe.Sizeof(stack)), raw):]
	record.Key, record.Comm = keyOf(&stack.Key), stack.Comm
	record.Thread, record.JavaThread, record.VirtualThread = javathread.Thread(stack.Thread), stack.JavaThread != 0, oops.Object(stack.VirtualObject)
	if stack.Type == bpfRecordTypeRECORD_SAMPLE {
		record.Time = boot.Add(time.Duration(stack.Time))
	} else if record.Key.Identity != 0 {
		record.JavaID, record.ThreadName = stack.Identity.JavaId, threadName(&stack)
	}
	if len(frames) > 0 {
		record.Frames = unsafe.Slice((*Frame)(unsafe.Pointer(&frames[0])), len(frames)/int(unsafe.Sizeof(Frame{})))
	}
	return record
}
