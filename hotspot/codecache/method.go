package codecache

import (
	"errors"

	"github.com/jvmtap/jvmtap/hotspot/internal/unsigned5"
	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// ErrStale means that the code or method of a frame was freed or replaced after it was sampled.
var ErrStale = errors.New("the method is gone")

// MethodAddress is the address of a HotSpot Method.
type MethodAddress remote.Address

// Cookie tells a method or a compilation from a later one at the same address. For a compilation it is the compile id.
// For a method it is a hash that includes the random hash of its class's name, its own name and the start of its line
// table.
type Cookie uint32

// Method is a Java method. It stays valid after its class is unloaded.
type Method struct {
	// Class is spelled as in Java source. For lambdas and hidden classes it is the same on every run.
	Class, Name, Descriptor string
	SourceFile              string
	Native                  bool

	lines []lineEntry
}

// Size returns the bytes that the method's names and line table use.
func (m *Method) Size() int {
	return len(m.Class) + len(m.Name) + len(m.Descriptor) + len(m.SourceFile) + remote.WordSize*cap(m.lines)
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

// MethodFields is MethodLayout, with the other offsets that it takes to name a method.
type MethodFields struct {
	MethodLayout
	accessFlags    remote.Offset
	words          remote.Offset
	signatureIndex remote.Offset
	// Exactly one of these is present.
	poolSourceFile, classSourceFile remote.Offset
}

func newMethodFields(need *vmstructs.Requirements) MethodFields {
	need.Offset("ConstantPool::_source_file_name_index", "InstanceKlass::_source_file_name_index")
	return MethodFields{
		MethodLayout: MethodLayout{
			ConstMethod: need.Offset("Method::_constMethod"), ConstMethodSize: need.Size("ConstMethod"), Pool: need.Offset("ConstMethod::_constants"),
			Flags: need.Offset("ConstMethod::_flags", "ConstMethod::_flags._flags"), CodeSize: need.Offset("ConstMethod::_code_size"),
			NameIndex: need.Offset("ConstMethod::_name_index"),
		},
		accessFlags: need.Offset("Method::_access_flags"), words: need.Offset("ConstMethod::_constMethod_size"),
		signatureIndex:  need.Offset("ConstMethod::_signature_index"),
		poolSourceFile:  need.Optional("ConstantPool::_source_file_name_index"),
		classSourceFile: need.Optional("InstanceKlass::_source_file_name_index"),
	}
}

// methodIdentity is what is read to compute a method's cookie.
type methodIdentity struct {
	constMethod, pool, holder, className, name remote.Address
	header                                     remote.Block
	cookie                                     Cookie
}

func (l *MethodFields) lineTable(id methodIdentity) (start remote.Offset, present bool) {
	return l.ConstMethodSize + remote.Offset(id.header.U16(l.CodeSize)), id.header.U8(l.Flags)&1 != 0
}

// symbolIdentityMask returns the mask that clears the reference count in a Symbol's first word, and keeps its random
// hash.
func (cc *CodeCache) symbolIdentityMask() uint64 {
	if cc.objects.Classes.SymbolLength == 0 {
		return 0xffffffff0000ffff
	}
	return 0xffffffffffff0000
}

// identify computes a method's cookie, as the BPF function read_method does. Addresses alone would not be enough: a
// class that replaces an unloaded one of the same shape gets all the same addresses.
func (cc *CodeCache) identify(r *remote.Reader, method MethodAddress) methodIdentity {
	l := &cc.Methods
	id := methodIdentity{constMethod: r.Pointer(remote.Address(method).Add(l.ConstMethod))}
	id.header = r.Block(id.constMethod, int(l.ConstMethodSize), vmstructs.MaxStructSize)
	id.pool = id.header.Pointer(l.Pool)
	id.holder = r.Pointer(id.pool.Add(cc.objects.Classes.PoolHolder))
	id.className = r.Pointer(id.holder.Add(cc.objects.Classes.Name))
	id.name = cc.objects.PoolSymbol(r, id.pool, id.header.U16(l.NameIndex))
	var firstLine uint32
	if start, present := l.lineTable(id); present {
		firstLine = r.U32(id.constMethod.Add(start))
	}
	id.cookie = cookieOf(id.constMethod, id.className, cc.symbolIdentity(r, id.className), id.name,
		remote.Address(firstLine)<<16|remote.Address(id.header.U16(l.CodeSize)))
	return id
}

func (cc *CodeCache) symbolIdentity(r *remote.Reader, symbol remote.Address) remote.Address {
	return r.Pointer(symbol) & remote.Address(cc.symbolIdentityMask())
}

// cookieOf hashes words as the BPF function mix does.
func cookieOf(words ...remote.Address) Cookie {
	var hash remote.Address
	for _, word := range words {
		hash = (hash ^ word) * 0x9e3779b97f4a7c15
		hash ^= hash >> 32
	}
	return Cookie(hash)
}

// readMethod reads the method with this identity, and checks afterwards that it is still at that address.
func (cc *CodeCache) readMethod(address MethodAddress, id methodIdentity) (*Method, error) {
	const accessNative, maxLineTable = 0x100, 1 << 18
	r, l := cc.vm.NewReader(), &cc.Methods
	method := &Method{
		Class: remote.Intern(oops.SourceName(cc.objects.SymbolText(r, id.className))), Name: cc.objects.SymbolText(r, id.name),
		Descriptor: cc.objects.SymbolText(r, cc.objects.PoolSymbol(r, id.pool, id.header.U16(l.signatureIndex))),
		Native:     r.U16(remote.Address(address).Add(l.accessFlags))&accessNative != 0,
	}
	sourceIndex := id.pool.Add(l.poolSourceFile)
	if l.poolSourceFile == vmstructs.Absent {
		sourceIndex = id.holder.Add(l.classSourceFile)
	}
	if index := r.U16(sourceIndex); index != 0 {
		// After a redefinition, the class's index may not be valid in an old method's constant pool.
		optional := cc.vm.NewReader()
		method.SourceFile = remote.Intern(cc.objects.SymbolText(optional, cc.objects.PoolSymbol(optional, id.pool, index)))
	}
	if start, present := l.lineTable(id); present {
		size := min(int(id.header.I32(l.words))*remote.WordSize-int(start), maxLineTable)
		s := unsigned5.Stream{Data: r.Block(id.constMethod.Add(start), size, maxLineTable), Excluded: cc.objects.Classes.Excluded}
		method.lines = decodeLineTable(&s)
	}
	if cc.identify(r, address).cookie != id.cookie || r.Err != nil {
		return nil, ErrStale
	}
	return method, nil
}

// Method reads the method at an address. The caller must know that the method is still loaded.
func (cc *CodeCache) Method(address MethodAddress) (*Method, error) {
	r := cc.vm.NewReader()
	id := cc.identify(r, address)
	if r.Err != nil {
		return nil, ErrStale
	}
	return cc.readMethod(address, id)
}

// SampledClassName returns a class's name as Java source spells it, such as "byte[]" or "a.B$C". It returns ErrStale if
// the class was unloaded after a BPF program computed the cookie.
func (cc *CodeCache) SampledClassName(klass oops.Klass, cookie Cookie) (string, error) {
	r := cc.vm.NewReader()
	symbol := r.Pointer(remote.Address(klass).Add(cc.objects.Classes.Name))
	name := oops.SourceName(cc.objects.SymbolText(r, symbol))
	if cookieOf(symbol, cc.symbolIdentity(r, symbol)) != cookie || r.Err != nil {
		return "", ErrStale
	}
	return name, nil
}

// MethodLayout holds the offsets of the fields from which a method's cookie is computed.
type MethodLayout struct {
	ConstMethod, ConstMethodSize     remote.Offset
	Pool, Flags, CodeSize, NameIndex remote.Offset
	PoolSize, PoolHolder, KlassName  remote.Offset
	SymbolIdentityMask               uint64
}
