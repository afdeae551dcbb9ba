package jfr

// typeID numbers a type within a file. Readers know types by name.
type typeID int

const (
	// The format fixes these two.
	metadataRecord typeID = iota
	constantsRecord

	booleanType
	intType
	longType
	stringType

	labelAnnotation
	descriptionAnnotation
	categoryAnnotation
	contentTypeAnnotation
	timestampAnnotation
	timespanAnnotation
	dataAmountAnnotation
	memoryAddressAnnotation
	unsignedAnnotation

	symbolType
	packageType
	classLoaderType
	classType
	methodType
	frameKindType
	frameType
	stackType
	threadGroupType
	threadType
	threadStateType

	executionSample
	allocationSample
	lockOwnerSample
	monitorEnter
	monitorWait
	threadPark
	threadSleep
	socketRead
	socketWrite
	fileRead
	fileWrite
	fileForce
	otherWait
	garbageCollection
	gcPhasePause
	safepointBegin
	safepointSynchronization
	safepointEnd
	vmOperation
	activeSetting
	jvmInformation

	typeCount
)

const (
	annotationSuper = "java.lang.annotation.Annotation"
	eventSuper      = "jdk.jfr.Event"
)

type definition struct {
	name, super string
	// simple makes readers show the only field in place of the whole.
	simple      bool
	annotations []annotation
	fields      []field
}

type field struct {
	name string
	of   typeID
	// pooled fields hold the key of a constant.
	pooled, array bool
	annotations   []annotation
}

type annotation struct {
	of     typeID
	values []string
}

func annotate(of typeID, values ...string) annotation { return annotation{of, values} }

func plain(name, label string, of typeID, more ...annotation) field {
	return field{name: name, of: of, annotations: append(more, annotate(labelAnnotation, label))}
}

func pooled(name, label string, of typeID) field {
	f := plain(name, label, of)
	f.pooled = true
	return f
}

func structure(name string, fields ...field) definition {
	return definition{name: name, fields: fields}
}

func wrapper(name, fieldName, label string) definition {
	return definition{name: name, simple: true, fields: []field{plain(fieldName, label, stringType)}}
}

// unit is an annotation that says what a number measures.
func unit(name string, fields ...field) definition {
	return definition{name: name, super: annotationSuper, annotations: []annotation{annotate(contentTypeAnnotation)}, fields: fields}
}

func event(name, label, description string, category []string, fields ...field) definition {
	return definition{name: name, super: eventSuper, fields: append([]field{startField}, fields...), annotations: []annotation{
		annotate(labelAnnotation, label), annotate(descriptionAnnotation, description), annotate(categoryAnnotation, category...),
	}}
}

func waitEvent(name, label, description string, fields ...field) definition {
	return event(name, label, description, inApplication, append([]field{durationField, threadField, stackField}, fields...)...)
}

var (
	unsigned    = annotate(unsignedAnnotation)
	inTicks     = annotate(timespanAnnotation, "TICKS")
	inNanos     = annotate(timespanAnnotation, "NANOSECONDS")
	inBytes     = annotate(dataAmountAnnotation, "BYTES")
	epochMillis = annotate(timestampAnnotation, "MILLISECONDS_SINCE_EPOCH")

	valueField     = field{name: "value", of: stringType}
	startField     = plain("startTime", "Start Time", longType, annotate(timestampAnnotation, "TICKS"))
	durationField  = plain("duration", "Duration", longType, inTicks)
	threadField    = pooled("eventThread", "Event Thread", threadType)
	stackField     = pooled("stackTrace", "Stack Trace", stackType)
	addressField   = plain("address", "Address", longType, unsigned, annotate(memoryAddressAnnotation))
	hostField      = plain("host", "Remote Host", stringType)
	peerField      = plain("address", "Remote Address", stringType)
	portField      = plain("port", "Remote Port", intType)
	folderField    = plain("path", "Folder", stringType)
	monitorField   = pooled("monitorClass", "Monitor Class", classType)
	timeoutField   = plain("timeout", "Timeout", longType, annotate(timespanAnnotation, "MILLISECONDS"))
	readField      = plain("bytesRead", "Bytes Read", longType, inBytes)
	writtenField   = plain("bytesWritten", "Bytes Written", longType, inBytes)
	gcField        = plain("gcId", "GC Identifier", intType, unsigned)
	safepointField = plain("safepointId", "Safepoint Identifier", longType, unsigned)

	inApplication = []string{"Java Application"}
	inSafepoints  = []string{jvmCategory, "Runtime", "Safepoint"}
)

const jvmCategory = "Java Virtual Machine"

// definitions has the JDK's names. async-profiler's converter reads constants, samples, monitor enters and parks by position, and
// cannot skip a field at the end of an event, so those have the JDK's order and no field of ours. Elsewhere a boolean
// that is not known is left out, since it cannot be N/A.
var definitions = [typeCount]definition{
	booleanType: {name: "boolean"},
	intType:     {name: "int"},
	longType:    {name: "long"},
	stringType:  {name: "java.lang.String"},

	labelAnnotation:         {name: "jdk.jfr.Label", super: annotationSuper, fields: []field{valueField}},
	descriptionAnnotation:   {name: "jdk.jfr.Description", super: annotationSuper, fields: []field{valueField}},
	categoryAnnotation:      {name: "jdk.jfr.Category", super: annotationSuper, fields: []field{{name: "value", of: stringType, array: true}}},
	contentTypeAnnotation:   {name: "jdk.jfr.ContentType", super: annotationSuper},
	timestampAnnotation:     unit("jdk.jfr.Timestamp", valueField),
	timespanAnnotation:      unit("jdk.jfr.Timespan", valueField),
	dataAmountAnnotation:    unit("jdk.jfr.DataAmount", valueField),
	memoryAddressAnnotation: unit("jdk.jfr.MemoryAddress"),
	unsignedAnnotation:      unit("jdk.jfr.Unsigned"),

	symbolType:      wrapper("jdk.types.Symbol", "string", "String"),
	packageType:     structure("jdk.types.Package", pooled("name", "Name", symbolType)),
	classLoaderType: structure("jdk.types.ClassLoader", pooled("type", "Type", classType), pooled("name", "Name", symbolType)),
	classType: structure("java.lang.Class", pooled("classLoader", "Class Loader", classLoaderType), pooled("name", "Name", symbolType),
		pooled("package", "Package", packageType), plain("modifiers", "Modifiers", intType)),
	methodType: structure("jdk.types.Method", pooled("type", "Type", classType), pooled("name", "Name", symbolType),
		pooled("descriptor", "Descriptor", symbolType), plain("modifiers", "Modifiers", intType), plain("hidden", "Hidden", booleanType)),
	frameKindType: wrapper("jdk.types.FrameType", "description", "Description"),
	frameType: structure("jdk.types.StackFrame", pooled("method", "Method", methodType), plain("lineNumber", "Line Number", intType),
		plain("bytecodeIndex", "Bytecode Index", intType), pooled("type", "Frame Type", frameKindType)),
	stackType:       structure("jdk.types.StackTrace", plain("truncated", "Truncated", booleanType), field{name: "frames", of: frameType, array: true}),
	threadGroupType: structure("jdk.types.ThreadGroup", pooled("parent", "Parent", threadGroupType), plain("name", "Name", stringType)),
	threadType: structure("java.lang.Thread", plain("osName", "OS Thread Name", stringType), plain("osThreadId", "OS Thread Id", longType),
		plain("javaName", "Java Thread Name", stringType), plain("javaThreadId", "Java Thread Id", longType),
		pooled("group", "Thread Group", threadGroupType), plain("virtual", "Virtual", booleanType)),
	threadStateType: wrapper("jdk.types.ThreadState", "name", "Name"),

	executionSample: event("jdk.ExecutionSample", "Method Profiling Sample", "A thread on a CPU, in Java, native or kernel code", []string{jvmCategory, "Profiling"},
		pooled("sampledThread", "Thread", threadType), stackField, pooled("state", "Thread State", threadStateType)),
	allocationSample: event("jdk.ObjectAllocationSample", "Object Allocation Sample",
		"What one stack allocated of one class on one thread in about a second, dated at the middle of that second", inApplication,
		threadField, stackField, pooled("objectClass", "Object Class", classType), plain("weight", "Sample Weight", longType, inBytes)),
	lockOwnerSample: event("jvmtap.LockOwnerSample", "Lock Owner Sample",
		"How long others waited in about a second while a lock's owner was in one stack, dated at the middle of that second", inApplication,
		threadField, stackField, pooled("lockClass", "Lock Class", classType), plain("weight", "Time Waited", longType, inNanos)),
	monitorEnter: waitEvent("jdk.JavaMonitorEnter", "Java Monitor Blocked", "A wait to enter a monitor. The owner is the one that held it longest meanwhile",
		monitorField, pooled("previousOwner", "Previous Owner", threadType), addressField),
	monitorWait: waitEvent("jdk.JavaMonitorWait", "Java Monitor Wait", "A call of Object.wait, unless the thread was idle",
		monitorField, pooled("notifier", "Notifier Thread", threadType), timeoutField, plain("timedOut", "Timed Out", booleanType), addressField),
	threadPark: waitEvent("jdk.ThreadPark", "Java Thread Park", "A park, unless the thread was idle",
		pooled("parkedClass", "Class Parked On", classType), plain("timeout", "Timeout", longType, inNanos), plain("until", "Until", longType, epochMillis), addressField),
	threadSleep: waitEvent("jdk.ThreadSleep", "Java Thread Sleep", "A call of Thread.sleep, unless the thread was idle", plain("time", "Sleep Time", longType, inNanos)),
	socketRead:  waitEvent("jdk.SocketRead", "Socket Read", "A wait for data from a socket, unless the thread was idle", hostField, peerField, portField, timeoutField, readField),
	socketWrite: waitEvent("jdk.SocketWrite", "Socket Write", "A wait for room in a socket", hostField, peerField, portField, writtenField),
	fileRead:    waitEvent("jdk.FileRead", "File Read", "A wait in a read of a file", folderField, readField),
	fileWrite:   waitEvent("jdk.FileWrite", "File Write", "A wait in a write to a file", folderField, writtenField),
	fileForce:   waitEvent("jdk.FileForce", "File Force", "A wait for a file to reach its disk", folderField),
	otherWait: waitEvent("jvmtap.Wait", "Wait", "A wait for which the JDK has no event, such as one for a CPU or a connection",
		plain("cause", "Cause", stringType), plain("subject", "Peer or Folder", stringType)),
	garbageCollection: event("jdk.GarbageCollection", "Garbage Collection", "A collection. Its identifier is not that of the GC log", []string{jvmCategory, "GC", "Collector"},
		durationField, threadField, gcField, plain("name", "Name", stringType), plain("cause", "Cause", stringType),
		plain("sumOfPauses", "Sum of Pauses", longType, inTicks), plain("longestPause", "Longest Pause", longType, inTicks)),
	gcPhasePause: event("jdk.GCPhasePause", "GC Phase Pause", "A collector's work while all Java threads stand still", []string{jvmCategory, "GC", "Phases"},
		durationField, threadField, gcField, plain("name", "Name", stringType)),
	safepointBegin: event("jdk.SafepointBegin", "Safepoint Begin", "The start of a pause, up to when the last thread has stopped", inSafepoints,
		durationField, threadField, safepointField, plain("totalThreadCount", "Total Threads", intType), plain("jniCriticalThreadCount", "JNI Critical Threads", intType)),
	safepointSynchronization: event("jdk.SafepointStateSynchronization", "Safepoint State Synchronization", "The wait for the last thread to stop", inSafepoints,
		durationField, threadField, safepointField),
	safepointEnd: event("jdk.SafepointEnd", "Safepoint End", "The moment at which a pause ends", inSafepoints, durationField, threadField, safepointField),
	vmOperation: event("jdk.ExecuteVMOperation", "VM Operation", "Work on the VM thread", []string{jvmCategory, "Runtime"},
		durationField, threadField, plain("operation", "Operation", stringType), plain("safepoint", "At Safepoint", booleanType), pooled("caller", "Caller", threadType), safepointField),
	activeSetting: event("jdk.ActiveSetting", "Recording Setting", "How jvmtap recorded a type of event", []string{"Flight Recorder"},
		durationField, threadField, plain("id", "Event Id", longType), plain("name", "Setting Name", stringType), plain("value", "Setting Value", stringType)),
	jvmInformation: event("jdk.JVMInformation", "JVM Information", "The JVM that jvmtap observed", []string{jvmCategory},
		plain("jvmName", "JVM Name", stringType), plain("jvmVersion", "JVM Version", stringType), plain("jvmArguments", "JVM Arguments", stringType),
		plain("jvmFlags", "JVM Flags File", stringType), plain("javaArguments", "Application Arguments", stringType),
		plain("jvmStartTime", "JVM Start Time", longType, epochMillis), plain("pid", "Process Identifier", longType)),
}
