package hotspot

import (
	"iter"

	"github.com/jvmtap/jvmtap/hotspot/codecache"
	"github.com/jvmtap/jvmtap/hotspot/heapscan"
	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/hotspot/locking"
	"github.com/jvmtap/jvmtap/hotspot/mempool"
	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
	"github.com/jvmtap/jvmtap/hotspot/vthread"
	"github.com/jvmtap/jvmtap/hotspot/x86"
)

// These names have moved to the packages below. They stay until their last callers are converted.

type Address = remote.Address
type BCI = codecache.BCI
type BlockerLayout = locking.BlockerLayout
type Body = codecache.Body
type BufferPool = mempool.BufferPool

const CMS = vmstructs.CMS

type Chain = heapscan.Chain
type Class = oops.Class
type ClassCount = heapscan.ClassCount
type ClassReference = heapscan.ClassReference
type Code = codecache.Resolver
type Collector = vmstructs.Collector
type ContinuationLayout = vthread.ContinuationLayout
type Cookie = codecache.Cookie

const DirectBuffers = mempool.DirectBuffers

type Epoch = oops.Epoch

var ErrCollecting = mempool.ErrCollecting
var ErrCorrupt = remote.ErrCorrupt
var ErrHeapTooLarge = heapscan.ErrTooLarge
var ErrHeapUnsupported = heapscan.ErrUnsupported
var ErrNoThread = javathread.ErrNoThread
var ErrNotHotSpot = vmstructs.ErrNotHotSpot
var ErrNotReady = vmstructs.ErrNotReady
var ErrOvertaken = heapscan.ErrOvertaken
var ErrTooManyThreads = vthread.ErrTooManyThreads
var ErrUnsupported = vmstructs.ErrUnsupported
var ErrUntracked = vthread.ErrUntracked

const G1 = vmstructs.G1

type GCCount = heapscan.GCCount
type GCLayout = mempool.GCLayout
type GCManager = mempool.GCManager

const GCRecordAfter = mempool.GCRecordAfter
const GCRecordBefore = mempool.GCRecordBefore
const GCRecordNumber = mempool.GCRecordNumber

type Heap = heapscan.Heap
type HeldMonitor = locking.HeldMonitor
type Histogram = heapscan.Histogram
type Interpreter = x86.Interpreter
type Klass = oops.Klass
type Lock = locking.Lock
type LockLayout = locking.LockLayout
type Locks = locking.Locks

const MaxMethodEntries = x86.MaxMethodEntries
const MaxThreadVTables = javathread.MaxVTables

type MemoryPool = mempool.Pool
type Method = codecache.Method
type MethodAddress = codecache.MethodAddress
type Monitor = locking.Monitor
type NMethod = codecache.NMethod
type Object = oops.Object
type Offset = remote.Offset
type Pacer = heapscan.Pacer

const Parallel = vmstructs.Parallel

type PlacedFrame = locking.Frame
type Processors = vmstructs.Processors
type Range = remote.Range
type Runtime = vmstructs.Runtime
type SafepointPhase = vmstructs.SafepointPhase

const SafepointReached = vmstructs.SafepointReached

type SafepointState = vmstructs.SafepointState

const SafepointSynchronizing = vmstructs.SafepointSynchronizing
const SafepointUnknown = vmstructs.SafepointUnknown

type Scope = codecache.Scope

const Serial = vmstructs.Serial
const Shenandoah = vmstructs.Shenandoah

type Size = remote.Size

var SourceName = oops.CopiedClassName

type Stack = locking.Stack

const StateBlocked = javathread.StateBlocked
const StateInJava = javathread.StateInJava
const StateInNative = javathread.StateInNative
const StateInVM = javathread.StateInVM

var StatusOf = javathread.StatusOf

type Symbols = vmstructs.Symbols
type TID = javathread.TID

var Text = remote.Text

type Thread = javathread.Thread
type ThreadInfo = javathread.Info
type ThreadLayout = javathread.Layout

const ThreadNew = javathread.StatusNew

type ThreadState = javathread.State

const ThreadTerminated = javathread.StatusTerminated

type Tier = codecache.Tier
type Trace = heapscan.Traversal
type TraceOptions = heapscan.TraversalOptions
type TrapNames = codecache.TrapNames

const Unknown = remote.Unknown
const UsageSize = mempool.UsageSize
const UsageUsed = mempool.UsageUsed

func (vm *VM) AllocatedByEndedThreads() (remote.Size, error) {
	return vm.JavaThreads.AllocatedByEnded()
}
func (vm *VM) AllocationLayout() (javathread.AllocationLayout, error) {
	return vm.JavaThreads.AllocationLayout()
}
func (vm *VM) BufferPools() (pools []mempool.BufferPool, err error) { return vm.Pools.Buffers() }
func (vm *VM) Class(klass oops.Klass) (oops.Class, error)           { return vm.Objects.Class(klass) }
func (vm *VM) CodeRanges() ([]remote.Range, error)                  { return vm.Code.Ranges() }
func (vm *VM) CollectorRanges(allocated func(remote.Address) bool, unclaimed, isStack func(remote.Range) bool) ([]remote.Range, error) {
	return vm.Pools.CollectorRanges(allocated, unclaimed, isStack)
}
func (vm *VM) Epoch() oops.Epoch                        { return vm.Objects.Epoch() }
func (vm *VM) GCCauses() []string                       { return vm.Pools.GCCauses() }
func (vm *VM) GCLayout() (mempool.GCLayout, error)      { return vm.Pools.GCLayout() }
func (vm *VM) HeapLimit() remote.Size                   { return vm.Pools.HeapLimit() }
func (vm *VM) HeapPools() ([]mempool.Pool, error)       { return vm.Pools.Heap() }
func (vm *VM) HeapRanges() ([]remote.Range, error)      { return vm.Pools.HeapRanges() }
func (vm *VM) HeapUsed() remote.Size                    { return vm.Pools.HeapUsed() }
func (vm *VM) MemoryPools() ([]mempool.Pool, error)     { return vm.Pools.All() }
func (vm *VM) MetaspaceRanges() ([]remote.Range, error) { return vm.Pools.MetaspaceRanges() }
func (vm *VM) Method(address codecache.MethodAddress) (*codecache.Method, error) {
	return vm.Code.Method(address)
}
func (vm *VM) NamesThreads() bool                    { return vm.JavaThreads.NamedInKernel() }
func (vm *VM) NewCode() (*codecache.Resolver, error) { return vm.Code.NewResolver() }
func (vm *VM) SampledClassName(klass oops.Klass, cookie codecache.Cookie) (string, error) {
	return vm.Code.SampledClassName(klass, cookie)
}
func (vm *VM) StackRanges() ([]remote.Range, error) { return vm.JavaThreads.StackRanges() }
func (vm *VM) StaticInt(statics remote.Address, object, field remote.Offset) (int32, error) {
	return vm.Objects.StaticInt(statics, object, field)
}
func (vm *VM) Subclasses(class oops.Klass) iter.Seq2[oops.Klass, string] {
	return vm.Objects.Subclasses(class)
}
func (vm *VM) TID(thread javathread.Thread) javathread.TID { return vm.JavaThreads.TID(thread) }
func (vm *VM) ThreadInfo(thread javathread.Thread) (javathread.Info, error) {
	return vm.JavaThreads.Info(thread)
}
func (vm *VM) ThreadInfos(threads []javathread.Thread) iter.Seq2[javathread.Info, error] {
	return vm.JavaThreads.Infos(threads)
}
func (vm *VM) ThreadName(thread javathread.Thread, tid javathread.TID) (string, error) {
	return vm.JavaThreads.Name(thread, tid)
}
func (vm *VM) ThreadState(code uint32) (state javathread.State, leaving bool) {
	return vm.JavaThreads.DecodeState(code)
}
func (vm *VM) ThreadVTables() ([]remote.Address, error) { return vm.JavaThreads.VTables() }
func (vm *VM) Threads() ([]javathread.Thread, error)    { return vm.JavaThreads.List() }
func (vm *VM) TrapNames() (codecache.TrapNames, error)  { return vm.Code.TrapNames() }
func (vm *VM) VMThreadName(thread javathread.Thread, tid javathread.TID) string {
	return vm.JavaThreads.NativeName(thread, tid)
}
func (vm *VM) VirtualThreadName(object oops.Object, id int64) string {
	return vm.JavaThreads.VirtualName(object, id)
}

const VirtualBlocked = vthread.Blocked
const VirtualIdle = vthread.Idle

type VirtualList = vthread.List

const VirtualMounted = vthread.Mounted
const VirtualParked = vthread.Parked

type VirtualPhase = vthread.Phase

const VirtualQueued = vthread.Queued

type VirtualThread = vthread.Thread
type VirtualThreads = vthread.Reader

const VirtualWaiting = vthread.Waiting

type WaitLayout = locking.WaitLayout
type Witness = vthread.Witness

const ZGC = vmstructs.ZGC

func (vm *VM) GCCauseText() (remote.Address, error)                  { return vm.PerfAddress("sun.gc.cause") }
func (vm *VM) HasRunContinuations(l vthread.ContinuationLayout) bool { return l.HasRun(vm.VM) }
func (vm *VM) Carriers(l vthread.ContinuationLayout) (int64, int64, error) {
	return vm.JavaThreads.Carriers(l.Entry)
}
