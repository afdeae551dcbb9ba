package hotspot

import (
	"fmt"
	"slices"
)

// Layout is all that a stack walker needs to know of one JVM. An offset that does not apply is 0.
type Layout struct {
	Heaps          []CodeHeap
	Blob           BlobLayout
	Interpreter    Interpreter
	Method         MethodLayout
	Thread         ThreadLayout
	Continuation   ContinuationLayout
	Deoptimization DeoptimizationLayout
	Objects        ObjectFormat
	// These three serve this module's reading of the heap from the kernel. Movement is zero if it is unknown.
	Fields   objectFields
	Movement movementLayout
	Threads  threadListLayout
	// CallStubReturn is the return address that marks an entry frame.
	CallStubReturn Address
	// CallWrapperAnchor is the place of the saved JavaFrameAnchor in a JavaCallWrapper.
	CallWrapperAnchor Offset
}

type objectFields struct{ ArrayLength, LayoutHelper Offset }

type threadListLayout struct {
	// JDK 8 and 11 link their threads from First. Later ones keep an array in List.
	First, List                 Address
	Next, ListLength, ListArray Offset
	State, OSThread, TID        Offset
	InNative                    int64
}

// BlobLayout places the fields of CodeBlob and nmethod.
type BlobLayout struct {
	// BlockSize is the size of the HeapBlock before each blob, and HeaderSize that of an nmethod.
	BlockSize, HeaderSize           Offset
	Name, Size, FrameSize           Offset
	CompileID, OriginalPC, EntryBCI Offset
	// FrameComplete is an int, or an int16 from JDK 23 to 27. Its low half is enough for either.
	FrameComplete                      Offset
	Code, DeoptHandler, DeoptMHHandler Relative
}

// MethodLayout places the fields that a method's cookie is made of.
type MethodLayout struct {
	ConstMethod, ConstMethodSize     Offset
	Pool, Flags, CodeSize, NameIndex Offset
	PoolSize, PoolHolder, KlassName  Offset
	SymbolIdentityMask               uint64
}

// ThreadLayout says how to find the current JavaThread, and places its fields.
type ThreadLayout struct {
	// Slot is the distance from a thread's FS base to the pthread key that holds its Thread, or 0.
	Slot Offset
	// VTables tell a JavaThread from the VM's other threads.
	VTables                      []Address
	Anchor, StackBase, StackSize Offset

	// Object and VirtualObject are OopHandles, which differ while a virtual thread is mounted.
	Object, VirtualObject Offset
	// JavaID is the place of tid in a java.lang.Thread.
	JavaID Offset
	// ObjectIsHandle is false where Object is the reference itself.
	ObjectIsHandle bool
	// JavaStatus is the place of threadStatus: in the java.lang.Thread, or in its JavaHolder if it has one.
	JavaStatus, JavaHolder Offset
}

// DeoptimizationLayout places the vframeArray, which describes a compiled frame while interpreted ones replace it.
type DeoptimizationLayout struct {
	// Array is in JavaThread, FrameCount and Elements in the array, and Method and BCI in an element.
	Array, FrameCount, Elements Offset
	ElementSize, Method, BCI    Offset
	// Caller is the frame beneath the compiled one, in the array.
	Caller, CallerSize Offset
}

// ContinuationLayout says how to get from a virtual thread's frames on the stack to its frozen ones, and to its carrier's.
type ContinuationLayout struct {
	// Barrier is the return address below which frames are still frozen in the heap.
	Barrier Address
	// ReturnSlot holds the return address in Continuation.enterSpecial, once a continuation has run.
	ReturnSlot Address
	// Entry is the place of the innermost ContinuationEntry in a JavaThread.
	Entry Offset
	// Chunks serves this module's walker.
	Chunks chunkLayout
}

// Layout reads the JVM's layout. Only Thread.VTables changes later, when a new sort of thread starts.
func (vm *VM) Layout() (*Layout, error) {
	r, need := vm.reader(), vm.tables.require()
	layout := &Layout{
		Blob: vm.code.BlobLayout, Method: vm.methods.MethodLayout, Thread: vm.threads.ThreadLayout, Threads: vm.threads.threadListLayout,
		Deoptimization: DeoptimizationLayout{
			Array: need.offset("JavaThread::_vframe_array_head"), FrameCount: need.offset("vframeArray::_frames"),
			// The elements end the array, whose declared size includes the first.
			Elements: need.size("vframeArray") - need.size("vframeArrayElement"), ElementSize: need.size("vframeArrayElement"),
			Method: need.offset("vframeArrayElement::_method"), BCI: need.offset("vframeArrayElement::_bci"),
			Caller: need.offset("vframeArray::_caller"), CallerSize: need.offset("vframeArray::_caller") - need.offset("vframeArray::_original"),
		},
		Objects:           vm.objects.ObjectFormat,
		CallStubReturn:    r.pointer(need.static("StubRoutines::_call_stub_return_address")),
		CallWrapperAnchor: need.offset("JavaCallWrapper::_anchor"),
	}
	blob, method := &layout.Blob, &layout.Method
	// Only a stack walker needs these, so a JVM that lacks one can still be opened.
	blob.FrameSize, blob.FrameComplete = need.offset("CodeBlob::_frame_size"), need.offset("CodeBlob::_frame_complete_offset")
	blob.OriginalPC, blob.EntryBCI = need.offset("nmethod::_orig_pc_offset"), need.offset("nmethod::_entry_bci")
	blob.DeoptHandler = relative(need, "CompiledMethod::_deopt_handler_begin", "nmethod::_deoptimize_offset", "nmethod::_deopt_handler_offset",
		"nmethod::_deopt_handler_entry_offset")
	method.PoolSize, method.PoolHolder, method.KlassName = vm.classes.poolSize, vm.classes.poolHolder, vm.classes.name
	method.SymbolIdentityMask = vm.symbolIdentityMask()
	layout.Thread.VirtualObject, layout.Thread.JavaID = max(vm.threads.virtualObject, 0), max(vm.threads.javaID, 0)
	layout.Thread.JavaStatus = vm.threads.javaFields.offset("threadStatus")
	if holder := vm.threads.javaFields.offset("holder"); holder != absent {
		layout.Thread.JavaHolder = holder
		layout.Thread.JavaStatus = vm.fieldOffsets(r, vm.wellKnownClass(r, "Thread_FieldHolder")).offset("threadStatus")
	}
	optional := vm.tables.require()
	layout.Blob.DeoptMHHandler = relative(optional, "CompiledMethod::_deopt_mh_handler_begin", "nmethod::_deoptimize_mh_offset", "nmethod::_deopt_mh_handler_offset")
	if optional.err() != nil {
		layout.Blob.DeoptMHHandler = layout.Blob.DeoptHandler
	}
	layout.Fields = objectFields{vm.objects.arrayLength, vm.classes.layoutHelper}
	layout.Movement, _ = vm.readMovement() // Stacks can do without it, except for their frozen frames.
	layout.Interpreter = vm.readInterpreter(r, need)
	layout.Continuation = vm.readContinuationLayout()
	if layout.Movement.Active != 0 && vm.threads.virtualObject != absent {
		layout.Continuation.Chunks = vm.readChunkLayout()
	}
	if err := need.err(); err != nil {
		return nil, err
	}
	var err error
	if layout.Heaps, err = vm.codeHeaps(); err != nil {
		return nil, err
	}
	threads, err := vm.Threads()
	if err != nil {
		return nil, err
	}
	layout.Thread.Slot, layout.Thread.VTables = vm.findThreadSlot(threads), vm.threadVTables(threads)
	if r.err != nil {
		return nil, fmt.Errorf("read the interpreter: %w", r.err)
	}
	return layout, nil
}

// MaxThreadVTables is the most that ThreadLayout.VTables holds.
const MaxThreadVTables = 12

// ThreadVTables returns the present value of ThreadLayout.VTables.
func (vm *VM) ThreadVTables() ([]Address, error) {
	threads, err := vm.Threads()
	return vm.threadVTables(threads), err
}

func (vm *VM) threadVTables(threads []Thread) []Address {
	// The VM's own sorts of thread start first, so they are at one end of the list.
	const eachEnd = 32
	if len(threads) > 2*eachEnd {
		threads = slices.Concat(threads[:eachEnd], threads[len(threads)-eachEnd:])
	}
	var vtables []Address
	for _, thread := range threads {
		vtable := vm.reader().pointer(Address(thread))
		if vtable != 0 && !slices.Contains(vtables, vtable) && len(vtables) < MaxThreadVTables {
			vtables = append(vtables, vtable)
		}
	}
	return vtables
}

// findThreadSlot searches the C library's thread blocks, whose address is the FS base, for the one
// place where each thread has its own Thread. A thread that is starting or ending has none.
func (vm *VM) findThreadSlot(threads []Thread) Offset {
	const sampled, blockSize = 16, 2304
	votes := map[Offset]int{}
	var best Offset
	for _, thread := range threads[:min(len(threads), sampled)] {
		r := vm.reader()
		pthread := r.upTo(r.pointer(r.pointer(Address(thread).Add(vm.threads.OSThread)).Add(vm.threads.pthread)), blockSize)
		// The key comes before the start routine's argument, which is the Thread too.
		for at := Offset(wordSize); int(at) < len(pthread); at += wordSize {
			if Thread(pthread.pointer(at)) == thread {
				if votes[at]++; votes[at] > votes[best] {
					best = at
				}
				break
			}
		}
	}
	return best
}
