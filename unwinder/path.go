package unwinder

import "github.com/jvmtap/jvmtap/hotspot/remote"

// Register is a register's number in x86 encoding order.
type Register uint8

// The registers that have a fixed use.
const (
	RAX Register = iota
	RCX
	RDX
	RBX
	RSP
	RBP
	RSI
	RDI
	R8
	R9
)

// Path describes how the BPF program computes a value when a probe or sample fires: a starting value, and then up to
// six memory reads, each at the previous value plus an offset. A null or unreadable pointer on the way gives 0, and so
// does the zero Path.
type Path struct {
	path  bpfPath
	steps int
}

// Constant starts from a number or a fixed address.
func Constant(value Value) Path { return Path{path: bpfPath{Addend: int64(value)}} }

// InRegister starts from all 64 bits of a register.
func InRegister(register Register) Path {
	return Path{path: bpfPath{Base: bpfPathBaseBASE_REGISTER, Reg: uint8(register)}}
}

// Parameter starts from one of a function's first six integer parameters, counted from 0.
func Parameter(index int) Path { return InRegister([...]Register{RDI, RSI, RDX, RCX, R8, R9}[index]) }

// CurrentThread starts from the JavaThread, or from 0 on any other thread.
func CurrentThread() Path { return Path{path: bpfPath{Base: bpfPathBaseBASE_THREAD}} }

func (p Path) startsAtThread() bool { return p.path.Base == bpfPathBaseBASE_THREAD }

// BeginArgument starts from an argument of the event's Begin. An End site may use it for its text, and also for its
// arguments unless the site is Keyed.
func BeginArgument(index int) Path {
	return Path{path: bpfPath{Base: bpfPathBaseBASE_BEGIN, Reg: uint8(index)}}
}

func (p Path) then(read bpfPathRead, offset remote.Offset) Path {
	p.path.Reads[p.steps], p.path.Offsets[p.steps] = read, int32(offset)
	p.steps++
	return p
}

// Load reads an unsigned number of 1, 2, 4 or 8 bytes.
func (p Path) Load(offset remote.Offset, size int) Path {
	return p.then(map[int]bpfPathRead{1: bpfPathReadREAD_1, 2: bpfPathReadREAD_2, 4: bpfPathReadREAD_4, 8: bpfPathReadREAD_8}[size], offset)
}

// Field gives a field's address, and reads nothing.
func (p Path) Field(offset remote.Offset) Path { return p.then(bpfPathReadREAD_ADDRESS, offset) }

// Pointer reads a native pointer.
func (p Path) Pointer(offset remote.Offset) Path { return p.Load(offset, 8) }

// Reference reads a Java object's reference field.
func (p Path) Reference(offset remote.Offset) Path { return p.then(bpfPathReadREAD_REFERENCE, offset) }

// Root reads a reference that is kept outside the heap, such as a handle's.
func (p Path) Root(offset remote.Offset) Path { return p.then(bpfPathReadREAD_ROOT, offset) }

// Klass reads a Java object's class.
func (p Path) Klass() Path { return p.then(bpfPathReadREAD_KLASS, 0) }
