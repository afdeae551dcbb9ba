package hooks

// Safepoints and VM operations.
var (
	SafepointBegin        = function("_ZN20SafepointSynchronize5beginEv")
	SafepointSynchronized = function("_ZN14RuntimeService29record_safepoint_synchronizedE*")
	// SafepointRelease is the last moment at which all Java threads are stopped.
	SafepointRelease  = function("_ZN20SafepointSynchronize3endEv")
	SafepointEnd      = function("_ZN14RuntimeService20record_safepoint_endE*")
	OperationRequest  = function("_ZN8VMThread7executeEP12VM_Operation")
	OperationEvaluate = function("_ZN12VM_Operation8evaluateEv")
)

// The variables that tell which pause is under way.
const (
	SafepointCounter Variable = "_ZN20SafepointSynchronize18_safepoint_counterE"
	CurrentOperation Variable = "_ZN8VMThread17_cur_vm_operationE"
)

// Allocation and garbage collection.
var (
	NewTLAB      = function("_ZN11AllocTracer27send_allocation_in_new_tlabE*", "_ZN11AllocTracer33send_allocation_in_new_tlab_eventE*")
	OutsideTLAB  = function("_ZN11AllocTracer28send_allocation_outside_tlabE*", "_ZN11AllocTracer34send_allocation_outside_tlab_eventE*")
	OutOfMemory  = function("_Z25report_java_out_of_memoryPKc")
	SystemGC     = function("JVM_GC")
	GCBegin      = function("_ZN15GCMemoryManager8gc_beginEbbb")
	GCEnd        = function("_ZN15GCMemoryManager6gc_endEbbbbN7GCCause5CauseE*")
	G1CycleBegin = function("_ZN16G1ConcurrentMark22concurrent_cycle_startEv")
	G1CycleEnd   = function("_ZN16G1ConcurrentMark20concurrent_cycle_endE*")
)

// A thread calls one of these when it must wait for a concurrent collector. A build may have both of ZGC's.
var (
	ZStall          = function("_ZN14ZPageAllocator16alloc_page_stallE*")
	SingleGenZStall = function("_ZN14XPageAllocator16alloc_page_stallE*")
	ShenandoahStall = function("_ZN20ShenandoahController20handle_alloc_failureE*", "_ZN23ShenandoahControlThread20handle_alloc_failureE*")
)

// Classes. Where an _impl exists, the other function is inlined.
var (
	ClassInitBegin = function("_ZN13InstanceKlass27call_class_initializer_implE*", "_ZN13InstanceKlass22call_class_initializerE*")
	ClassInitEnd   = function("_ZN13InstanceKlass40set_initialization_state_and_notify_implE*", "_ZN13InstanceKlass35set_initialization_state_and_notifyE*")
	ClassLoad      = function("_ZN19ClassLoadingService19notify_class_loadedEP13InstanceKlassb")
	ClassUnload    = function("_ZN19ClassLoadingService21notify_class_unloadedEP13InstanceKlass")
)

// Compiled code.
var (
	CompileBegin = function("_ZN13CompileBroker25invoke_compiler_on_methodEP11CompileTask")
	CompileEnd   = function("_ZN13CompileBroker18collect_statisticsE*")
	CodeInstall  = function("_ZN9CodeCache6commitEP8CodeBlob")
	CodeFree     = function("_ZN7nmethod5purgeE*", "_ZN7nmethod5flushEv")
	UncommonTrap = function("_ZN14Deoptimization13uncommon_trapE*")
)

// Monitors.
var (
	Notify            = function("JVM_MonitorNotify")
	NotifyAll         = function("JVM_MonitorNotifyAll")
	CompiledNotify    = function("_ZN11OptoRuntime16monitor_notify_CE*")
	CompiledNotifyAll = function("_ZN11OptoRuntime19monitor_notifyAll_CE*")
)

// Threads. The functions of Unsafe are static, and some compilers mangle their names.
var (
	// StartThread runs on the thread that calls Thread.start, and ThreadRun on the new one.
	StartThread = function("JVM_StartThread")
	ThreadRun   = function("_ZN10JavaThread3runEv")
	ThreadExit  = function("_ZN10JavaThread4exitEbNS_8ExitTypeE")
	Unpark      = function("Unsafe_Unpark", "_ZL13Unsafe_UnparkP*")
	Yield       = function("JVM_Yield")
)

// FillInStackTrace is called by a Throwable's constructor. The functions that throw see only some exceptions.
var FillInStackTrace = function("JVM_FillInStackTrace")
