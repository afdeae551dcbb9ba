package hotspot

import "errors"

// ErrStale means that the code or method of a frame was freed or replaced after it was sampled.
var ErrStale = errors.New("the method is gone")

// MethodAddress is the address of a HotSpot Method.
type MethodAddress Address

// Cookie tells a method or a compilation from a later one at the same address. A compilation's is its compile
// id. A method's is a hash that takes in the random hash of its class's name, its own name and its line table.
type Cookie uint32

// Method is a Java method. It stays valid after its class is unloaded.
type Method struct {
	// Class is spelt as in Java source, and is the same on every run for lambdas and hidden classes.
	Class, Name, Descriptor string
	SourceFile              string
	Native                  bool

	lines []lineEntry
}

// Size is the memory that the method's names and lines take, in bytes.
func (m *Method) Size() int {
	return len(m.Class) + len(m.Name) + len(m.Descriptor) + len(m.SourceFile) + wordSize*cap(m.lines)
}

// Line returns the source line of a bytecode, or 0 if it is unknown.
func (m *Method) Line(bci BCI) int {
	bci = max(bci, 0)
	best := lineEntry{start: -1}
	for _, entry := range m.lines {
		if entry.start == bci {
			return int(entry.number)
		}
		if entry.start < bci && entry.start >= best.start {
			best = entry
		}
	}
	return int(best.number)
}

type methodLayout struct {
	MethodLayout
	accessFlags    Offset
	words          Offset
	signatureIndex Offset
	// Exactly one of these is present.
	poolSourceFile, classSourceFile Offset
}

func newMethodLayout(need *requirements) methodLayout {
	need.offset("ConstantPool::_source_file_name_index", "InstanceKlass::_source_file_name_index")
	return methodLayout{
		MethodLayout: MethodLayout{
			ConstMethod: need.offset("Method::_constMethod"), ConstMethodSize: need.size("ConstMethod"), Pool: need.offset("ConstMethod::_constants"),
			Flags: need.offset("ConstMethod::_flags", "ConstMethod::_flags._flags"), CodeSize: need.offset("ConstMethod::_code_size"),
			NameIndex: need.offset("ConstMethod::_name_index"),
		},
		accessFlags: need.offset("Method::_access_flags"), words: need.offset("ConstMethod::_constMethod_size"),
		signatureIndex:  need.offset("ConstMethod::_signature_index"),
		poolSourceFile:  need.optional("ConstantPool::_source_file_name_index"),
		classSourceFile: need.optional("InstanceKlass::_source_file_name_index"),
	}
}

// methodIdentity is what is read to compute a method's cookie.
type methodIdentity struct {
	constMethod, pool, holder, className, name Address
	header                                     block
	cookie                                     Cookie
}

func (l *methodLayout) lineTable(id methodIdentity) (start Offset, present bool) {
	return l.ConstMethodSize + Offset(id.header.u16(l.CodeSize)), id.header.u8(l.Flags)&1 != 0
}

// symbolIdentityMask clears the reference count in a Symbol's first word, and leaves its random hash.
func (vm *VM) symbolIdentityMask() uint64 {
	if vm.classes.symbolLength == 0 {
		return 0xffffffff0000ffff
	}
	return 0xffffffffffff0000
}

// identify computes the cookie that read_method computes in the kernel. Addresses alone would not do:
// a class that replaces an unloaded one of the same shape gets all the same ones.
func (vm *VM) identify(r *reader, method MethodAddress) methodIdentity {
	l := &vm.methods
	id := methodIdentity{constMethod: r.pointer(Address(method).Add(l.ConstMethod))}
	id.header = r.block(id.constMethod, int(l.ConstMethodSize), maxStructSize)
	id.pool = id.header.pointer(l.Pool)
	id.holder = r.pointer(id.pool.Add(vm.classes.poolHolder))
	id.className = r.pointer(id.holder.Add(vm.classes.name))
	id.name = vm.poolSymbol(r, id.pool, id.header.u16(l.NameIndex))
	var firstLine uint32
	if start, present := l.lineTable(id); present {
		firstLine = r.u32(id.constMethod.Add(start))
	}
	id.cookie = cookieOf(id.constMethod, id.className, vm.symbolIdentity(r, id.className), id.name,
		Address(firstLine)<<16|Address(id.header.u16(l.CodeSize)))
	return id
}

func (vm *VM) symbolIdentity(r *reader, symbol Address) Address {
	return r.pointer(symbol) & Address(vm.symbolIdentityMask())
}

// cookieOf hashes words as the kernel's mix does.
func cookieOf(words ...Address) Cookie {
	var hash Address
	for _, word := range words {
		hash = (hash ^ word) * 0x9e3779b97f4a7c15
		hash ^= hash >> 32
	}
	return Cookie(hash)
}

// readMethod reads the method with this identity, and checks that it was there throughout.
func (vm *VM) readMethod(address MethodAddress, id methodIdentity) (*Method, error) {
	const accessNative, maxLineTable = 0x100, 1 << 18
	r, l := vm.reader(), &vm.methods
	method := &Method{
		Class: intern(sourceName(vm.symbolText(r, id.className))), Name: vm.symbolText(r, id.name),
		Descriptor: vm.symbolText(r, vm.poolSymbol(r, id.pool, id.header.u16(l.signatureIndex))),
		Native:     r.u16(Address(address).Add(l.accessFlags))&accessNative != 0,
	}
	sourceIndex := id.pool.Add(l.poolSourceFile)
	if l.poolSourceFile == absent {
		sourceIndex = id.holder.Add(l.classSourceFile)
	}
	if index := r.u16(sourceIndex); index != 0 {
		// After a redefinition the class's index may not fit an old method's pool.
		optional := vm.reader()
		method.SourceFile = intern(vm.symbolText(optional, vm.poolSymbol(optional, id.pool, index)))
	}
	if start, present := l.lineTable(id); present {
		size := min(int(id.header.i32(l.words))*wordSize-int(start), maxLineTable)
		s := stream{data: r.block(id.constMethod.Add(start), size, maxLineTable), excluded: vm.classes.excluded}
		method.lines = s.lineTable()
	}
	if vm.identify(r, address).cookie != id.cookie || r.err != nil {
		return nil, ErrStale
	}
	return method, nil
}

// Method reads the method at an address that is known to hold one now.
func (vm *VM) Method(address MethodAddress) (*Method, error) {
	r := vm.reader()
	id := vm.identify(r, address)
	if r.err != nil {
		return nil, ErrStale
	}
	return vm.readMethod(address, id)
}
