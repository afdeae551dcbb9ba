package hotspot

import "sort"

// Tier is a compilation level: 0 for a native method's wrapper, 1 to 3 for C1, and 4 for C2.
type Tier uint8

// NMethod is a copy of one compiled method's debug data.
type NMethod struct {
	Method *Method
	Tier   Tier
	// Exact says that it was compiled with DebugNonSafepoints, so that its records cover every instruction.
	Exact bool

	blob, code, end Address
	address         MethodAddress
	compileID       Cookie
	records         []pcRecord
	scopes          []byte
	// inlined holds the methods that scopes refer to, by their place in the metadata.
	inlined      []*Method
	inlinedBytes int
}

// pcRecord is a PcDesc: where the scopes of the instruction that ends at an offset are.
type pcRecord struct {
	offset int32
	// objects is where those that escape analysis has removed are listed.
	scope, objects uint32
}

// Scope is a Java frame. Method is nil if it could not be read.
type Scope struct {
	Method *Method
	BCI    BCI
	// Located is false where the JVM kept no position in the method.
	Located bool
}

const maxDebugSection = 4 << 20

// NMethod returns the compilation that held pc when a sample with this compile id was taken, or ErrStale.
func (c *Code) NMethod(pc Address, compileID Cookie) (*NMethod, error) {
	if n, ok := c.nmethods.Get(compileID); ok && pc >= n.code && pc < n.end {
		return n, nil
	}
	r, l := c.vm.reader(), &c.vm.code
	blob := c.blobAt(r, pc)
	header := r.block(blob, int(l.HeaderSize), maxStructSize)
	if r.err != nil || Cookie(header.u32(l.CompileID)) != compileID {
		return nil, ErrStale
	}
	n := &NMethod{
		Tier: Tier(header.u8(l.level)), blob: blob, code: l.Code.in(header, blob), end: blob.Add(Offset(header.i32(l.Size))),
		address: MethodAddress(header.pointer(l.method)), compileID: compileID,
	}
	metadata := n.readDebugData(r, c.vm, header)
	_, safepoints, known := c.vm.oopMapCount(header)
	n.Exact = known && len(n.records) > safepoints
	var err error
	if n.Method, err = c.current(n.address); err != nil || r.err != nil {
		return nil, ErrStale
	}
	if c.readInlined(n, metadata); !c.alive(n) {
		return nil, ErrStale
	}
	c.nmethods.Put(compileID, n)
	return n, nil
}

func (n *NMethod) readDebugData(r *reader, vm *VM, header block) (metadata block) {
	const recordSize = 16
	l := &vm.code
	section := func(begin, end Address) block { return r.block(begin, int(int64(end-begin)), maxDebugSection) }
	from := func(base Address, field Offset) Address { return base.Add(Offset(header.i32(field))) }
	var pcs block
	if l.immutableData == absent {
		scopes := l.scopes.in(header, n.blob)
		pcs, n.scopes = section(from(n.blob, l.pcs), from(n.blob, l.pcsEnd)), section(scopes, from(n.blob, l.scopesEnd))
		metadata = section(from(n.blob, l.metadata), scopes)
	} else {
		data := header.pointer(l.immutableData)
		pcs = section(from(data, l.pcs), from(data, l.scopes.Offset))
		n.scopes = section(from(data, l.scopes.Offset), from(data, l.immutableSize))
		if l.mutableData == absent {
			// JDK 23 and 24 keep a 16-bit distance from the blob's data section, which ends the blob.
			start := from(n.blob, vm.tables.optional("CodeBlob::_data_offset")) + Address(header.u16(l.metadata))
			metadata = section(start, n.end)
		} else {
			mutable := header.pointer(l.mutableData)
			metadata = section(from(mutable, l.metadata), from(mutable, l.mutableSize))
		}
	}
	n.records = make([]pcRecord, 0, len(pcs)/recordSize)
	for at := Offset(0); int(at+recordSize) <= len(pcs); at += recordSize {
		if record := (pcRecord{offset: pcs.i32(at), scope: pcs.u32(at + 4), objects: pcs.u32(at + 8)}); record.scope != 0 {
			n.records = append(n.records, record)
		}
	}
	return metadata
}

// Limits of the work on one compilation. Past them, a scope has no method.
const (
	maxScopeSteps     = 1 << 18
	maxInlinedMethods = 2048
	maxInlinedBytes   = 2 << 20
)

// readInlined reads every inlined method now. After that any pc in the compilation can be named without
// the JVM, so that its later samples are in no hurry.
func (c *Code) readInlined(n *NMethod, metadata block) {
	n.inlined = make([]*Method, min(len(metadata)/wordSize, maxScopeSteps))
	tried := make([]bool, len(n.inlined))
	steps, methods := 0, 0
	for _, record := range n.records {
		for at := record.scope; at != 0 && int(at) < len(n.scopes); {
			s := stream{data: n.scopes[at:], excluded: c.vm.classes.excluded}
			at = s.unsigned()
			if index := int(s.unsigned()) - 1; index >= 0 && index < len(tried) && !tried[index] {
				tried[index], methods = true, methods+1
				if method, err := c.current(MethodAddress(metadata.pointer(Offset(index * wordSize)))); err == nil {
					n.inlined[index], n.inlinedBytes = method, n.inlinedBytes+method.Size()
				}
			}
			if steps++; steps == maxScopeSteps || methods == maxInlinedMethods || n.inlinedBytes > maxInlinedBytes {
				return
			}
		}
	}
}

// alive reports whether the JVM still has this compilation, and so the classes that it refers to.
// Unloading clears an nmethod's method or frees its block before the class's metadata is reused.
func (c *Code) alive(n *NMethod) bool {
	r, l := c.vm.reader(), &c.vm.code
	header := r.block(n.blob.Add(-l.BlockSize), int(l.BlockSize+l.HeaderSize), 2*maxStructSize)
	return header.u8(l.blockUsed) != 0 && Cookie(header.u32(l.BlockSize+l.CompileID)) == n.compileID &&
		MethodAddress(header.pointer(l.BlockSize+l.method)) == n.address
}

// recordFrom returns the index of the first record at or after a pc.
func (n *NMethod) recordFrom(pc Address) int {
	return sort.Search(len(n.records), func(i int) bool { return n.records[i].offset >= int32(pc-n.code) })
}

// Attribute returns the pc of the first record after an instruction. Unless the compilation is Exact, that may
// be far away and belong to another inlined method.
func (n *NMethod) Attribute(interrupted Address) Address {
	if next := n.recordFrom(interrupted + 1); next < len(n.records) {
		return n.code.Add(Offset(n.records[next].offset))
	}
	return n.end - 1
}

// Scopes returns the Java frames at a return address, or at what Attribute returned, innermost first.
func (c *Code) Scopes(n *NMethod, pc Address) []Scope {
	next := n.recordFrom(pc)
	if next == len(n.records) {
		return []Scope{{Method: n.Method}}
	}
	records, ok := decodeScopes(n.scopes, n.records[next].scope, c.vm.classes.excluded)
	if !ok {
		return []Scope{{}, {Method: n.Method}}
	}
	scopes := make([]Scope, len(records))
	for i, record := range records {
		scopes[i] = Scope{BCI: record.bci, Located: true}
		if index := int(record.method) - 1; index >= 0 && index < len(n.inlined) {
			scopes[i].Method = n.inlined[index]
		}
	}
	return scopes
}
