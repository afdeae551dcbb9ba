package codecache

import (
	"sort"

	"github.com/jvmtap/jvmtap/hotspot/internal/unsigned5"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// Tier is a compilation level: 0 for a native method's wrapper, 1 to 3 for C1, and 4 for C2.
type Tier uint8

// NMethod is a copy of one compiled method's debug information.
type NMethod struct {
	Method *Method
	Tier   Tier
	// Exact says that it was compiled with DebugNonSafepoints, so that its debug information covers every instruction.
	Exact bool

	blob, code, end remote.Address
	address         MethodAddress
	compileID       Cookie
	records         []pcRecord
	scopes          []byte
	// inlined holds the methods that scopes refer to, by their index in the metadata.
	inlined      []*Method
	inlinedBytes int
}

// pcRecord is a PcDesc. It locates the scopes of the instruction that ends at offset.
type pcRecord struct {
	offset int32
	// objects is the offset of the list of objects that escape analysis has removed.
	scope, objects uint32
}

// Scope is a Java frame. Method is nil if it could not be read.
type Scope struct {
	Method *Method
	BCI    BCI
	// Located is false if the JVM recorded no bytecode index.
	Located bool
}

const maxDebugSection = 4 << 20

// NMethod returns the compilation that held pc when a sample with this compile id was taken, or ErrStale.
func (c *Resolver) NMethod(pc remote.Address, compileID Cookie) (*NMethod, error) {
	if n, ok := c.nmethods.Get(compileID); ok && pc >= n.code && pc < n.end {
		return n, nil
	}
	r, l := c.vm.NewReader(), &c.code.Blobs
	blob := c.blobAt(r, pc)
	header := r.Block(blob, int(l.HeaderSize), vmstructs.MaxStructSize)
	if r.Err != nil || Cookie(header.U32(l.CompileID)) != compileID {
		return nil, ErrStale
	}
	n := &NMethod{
		Tier: Tier(header.U8(l.Level)), blob: blob, code: l.Code.in(header, blob), end: blob.Add(remote.Offset(header.I32(l.Size))),
		address: MethodAddress(header.Pointer(l.Method)), compileID: compileID,
	}
	metadata := n.readDebugData(r, c.code, header)
	_, safepoints, known := c.code.oopMapCount(header)
	n.Exact = known && len(n.records) > safepoints
	var err error
	n.Method, err = c.current(n.address)
	if err != nil || r.Err != nil {
		return nil, ErrStale
	}
	c.readInlined(n, metadata)
	if !c.alive(n) {
		return nil, ErrStale
	}
	c.nmethods.Put(compileID, n)
	return n, nil
}

func (n *NMethod) readDebugData(r *remote.Reader, code *CodeCache, header remote.Block) (metadata remote.Block) {
	const recordSize = 16
	l := &code.Blobs
	section := func(begin, end remote.Address) remote.Block {
		return r.Block(begin, int(int64(end-begin)), maxDebugSection)
	}
	from := func(base remote.Address, field remote.Offset) remote.Address {
		return base.Add(remote.Offset(header.I32(field)))
	}
	var pcs remote.Block
	if l.immutableData == vmstructs.Absent {
		scopes := l.scopes.in(header, n.blob)
		pcs, n.scopes = section(from(n.blob, l.pcs), from(n.blob, l.pcsEnd)), section(scopes, from(n.blob, l.scopesEnd))
		metadata = section(from(n.blob, l.metadata), scopes)
	} else {
		data := header.Pointer(l.immutableData)
		pcs = section(from(data, l.pcs), from(data, l.scopes.Offset))
		n.scopes = section(from(data, l.scopes.Offset), from(data, l.immutableSize))
		if l.mutableData == vmstructs.Absent {
			// JDK 23 and 24 store a 16-bit offset from the blob's data section, which is the last in the blob.
			start := from(n.blob, code.vm.Tables.Optional("CodeBlob::_data_offset")) + remote.Address(header.U16(l.metadata))
			metadata = section(start, n.end)
		} else {
			mutable := header.Pointer(l.mutableData)
			metadata = section(from(mutable, l.metadata), from(mutable, l.mutableSize))
		}
	}
	n.records = make([]pcRecord, 0, len(pcs)/recordSize)
	for at := remote.Offset(0); int(at+recordSize) <= len(pcs); at += recordSize {
		if record := (pcRecord{offset: pcs.I32(at), scope: pcs.U32(at + 4), objects: pcs.U32(at + 8)}); record.scope != 0 {
			n.records = append(n.records, record)
		}
	}
	return metadata
}

// These limit the work on one compilation. Past them, scopes have no method.
const (
	maxScopeSteps     = 1 << 18
	maxInlinedMethods = 2048
	maxInlinedBytes   = 2 << 20
)

// readInlined reads all inlined methods at once. After that, any pc in the compilation can be named without reading the
// JVM, so later samples in it need not be handled before a class is unloaded.
func (c *Resolver) readInlined(n *NMethod, metadata remote.Block) {
	n.inlined = make([]*Method, min(len(metadata)/remote.WordSize, maxScopeSteps))
	tried := make([]bool, len(n.inlined))
	steps, methods := 0, 0
	for _, record := range n.records {
		for at := record.scope; at != 0 && int(at) < len(n.scopes); {
			s := unsigned5.Stream{Data: n.scopes[at:], Excluded: c.objects.Classes.Excluded}
			at = s.Unsigned()
			if index := int(s.Unsigned()) - 1; index >= 0 && index < len(tried) && !tried[index] {
				tried[index], methods = true, methods+1
				if method, err := c.current(MethodAddress(metadata.Pointer(remote.Offset(index * remote.WordSize)))); err == nil {
					n.inlined[index], n.inlinedBytes = method, n.inlinedBytes+method.Size()
				}
			}
			steps++
			if steps == maxScopeSteps || methods == maxInlinedMethods || n.inlinedBytes > maxInlinedBytes {
				return
			}
		}
	}
}

// alive reports whether the JVM still has this compilation, and therefore the classes that it refers to. Unloading
// clears an nmethod's method or frees its block before the class's metadata is reused.
func (c *Resolver) alive(n *NMethod) bool {
	r, l := c.vm.NewReader(), &c.code.Blobs
	header := r.Block(n.blob.Add(-l.BlockSize), int(l.BlockSize+l.HeaderSize), 2*vmstructs.MaxStructSize)
	return header.U8(l.blockUsed) != 0 && Cookie(header.U32(l.BlockSize+l.CompileID)) == n.compileID &&
		MethodAddress(header.Pointer(l.BlockSize+l.Method)) == n.address
}

// recordFrom returns the index of the first record at or after a pc.
func (n *NMethod) recordFrom(pc remote.Address) int {
	return sort.Search(len(n.records), func(i int) bool { return n.records[i].offset >= int32(pc-n.code) })
}

// Attribute returns the first pc after an interrupted instruction that has debug information. Unless the compilation is
// Exact, that pc may be far away and belong to another inlined method.
func (n *NMethod) Attribute(interrupted remote.Address) remote.Address {
	if next := n.recordFrom(interrupted + 1); next < len(n.records) {
		return n.code.Add(remote.Offset(n.records[next].offset))
	}
	return n.end - 1
}

// Scopes returns the Java frames at a return address, or at what Attribute returned, innermost first.
func (c *Resolver) Scopes(n *NMethod, pc remote.Address) []Scope {
	next := n.recordFrom(pc)
	if next == len(n.records) {
		return []Scope{{Method: n.Method}}
	}
	records, ok := decodeScopes(n.scopes, n.records[next].scope, c.objects.Classes.Excluded)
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
