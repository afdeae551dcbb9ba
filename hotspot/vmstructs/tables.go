package vmstructs

import (
	"fmt"
	"io"
	"strings"

	"github.com/jvmtap/jvmtap/hotspot/remote"
)

const (
	maxTableEntries = 8192
	// MaxStructSize bounds every offset and type size that the tables may claim.
	MaxStructSize = 1 << 16
)

// Field is one entry of vmStructs: the offset of an instance field, or the address of a static one.
type Field struct {
	TypeName string
	Offset   remote.Offset
	static   remote.Address
}

// Tables is HotSpot's description of its own C++ types. Fields are keyed by "Type::_name".
type Tables struct {
	Fields    map[string]Field
	Sizes     map[string]remote.Offset
	Constants map[string]int64
}

// tableReader reads the tables. The gHotSpotVM* symbols give their addresses and the layout of their entries.
type tableReader struct {
	*remote.Reader
	symbols Symbols
}

func (t tableReader) exported(name string) remote.Address {
	address, ok := t.symbols.Lookup("gHotSpotVM" + name)
	if !ok && t.Err == nil {
		t.Err = fmt.Errorf("%w: it does not export gHotSpotVM%s", ErrNotHotSpot, name)
	}
	return t.Pointer(address)
}

// each visits a table's entries, up to the one without a name.
func (t tableReader) each(table remote.Address, kind, nameColumn string, visit func(name string, entry remote.Address)) {
	stride, nameOffset := t.exported(kind+"EntryArrayStride"), t.column(kind, nameColumn)
	if t.Err == nil && (table == 0 || stride == 0) {
		// libjvm is mapped, but its static initializers have not run.
		t.Err = ErrNotReady
	}
	for i := remote.Address(0); t.Err == nil; i++ {
		entry := table + i*stride
		name := t.Pointer(entry.Add(nameOffset))
		switch {
		case name == 0:
			return
		case i == maxTableEntries:
			t.Fail("the %s table has more than %d entries", kind, maxTableEntries)
		default:
			visit(t.CString(name), entry)
		}
	}
}

func (t tableReader) column(kind, name string) remote.Offset {
	return remote.Offset(t.exported(kind + "Entry" + name + "Offset"))
}

func (t tableReader) readFields(table remote.Address, into map[string]Field) {
	nameAt, typeAt, isStaticAt := t.column("Struct", "FieldName"), t.column("Struct", "TypeString"), t.column("Struct", "IsStatic")
	offsetAt, addressAt := t.column("Struct", "Offset"), t.column("Struct", "Address")
	t.each(table, "Struct", "TypeName", func(owner string, entry remote.Address) {
		f := Field{Offset: Absent}
		if typeName := t.Pointer(entry.Add(typeAt)); typeName != 0 {
			f.TypeName = remote.Intern(t.CString(typeName))
		}
		if t.I32(entry.Add(isStaticAt)) != 0 {
			f.static = t.Pointer(entry.Add(addressAt))
		} else if offset := t.Pointer(entry.Add(offsetAt)); offset < MaxStructSize {
			f.Offset = remote.Offset(offset)
		}
		into[remote.Intern(owner+"::"+t.CString(t.Pointer(entry.Add(nameAt))))] = f
	})
}

// jvmciFields returns the address of JVMCI's table, which has a few fields that the main one lacks, or 0.
func (t tableReader) jvmciFields() remote.Address {
	if pointer, ok := t.symbols.Lookup("jvmciHotSpotVMStructs"); ok {
		return t.Pointer(pointer)
	}
	array, _ := t.symbols.Lookup("_ZN14JVMCIVMStructs21localHotSpotVMStructsE")
	return array
}

func readTables(memory io.ReaderAt, symbols Symbols) (*Tables, error) {
	t := tableReader{&remote.Reader{Memory: remote.NewPageCache(memory)}, symbols}
	result := &Tables{Fields: map[string]Field{}, Sizes: map[string]remote.Offset{}, Constants: map[string]int64{}}
	main := t.exported("Structs")
	if jvmci := t.jvmciFields(); jvmci != 0 {
		t.readFields(jvmci, result.Fields)
	}
	t.readFields(main, result.Fields)

	sizeAt := t.column("Type", "Size")
	t.each(t.exported("Types"), "Type", "TypeName", func(name string, entry remote.Address) {
		if size := t.Pointer(entry.Add(sizeAt)); size < MaxStructSize {
			result.Sizes[remote.Intern(name)] = remote.Offset(size)
		}
	})
	intAt, longAt := t.column("IntConstant", "Value"), t.column("LongConstant", "Value")
	t.each(t.exported("IntConstants"), "IntConstant", "Name", func(name string, entry remote.Address) {
		result.Constants[remote.Intern(name)] = int64(t.I32(entry.Add(intAt)))
	})
	t.each(t.exported("LongConstants"), "LongConstant", "Name", func(name string, entry remote.Address) {
		result.Constants[remote.Intern(name)] = t.I64(entry.Add(longAt))
	})
	return result, t.Err
}

// Find returns the first field that exists among these alternative names.
func (t *Tables) Find(names ...string) (Field, bool) {
	for _, name := range names {
		if f, ok := t.Fields[name]; ok {
			return f, true
		}
	}
	return Field{Offset: Absent}, false
}

// Optional returns the offset of the first of these fields that exists, or Absent.
func (t *Tables) Optional(names ...string) remote.Offset {
	f, _ := t.Find(names...)
	return f.Offset
}

// OptionalStatic returns the address of the first of these static fields that exists, or 0.
func (t *Tables) OptionalStatic(names ...string) remote.Address {
	f, _ := t.Find(names...)
	return f.static
}

// Requirements looks up the fields, sizes and constants that a feature needs, and records those that are missing. One
// call of Err then reports them all.
type Requirements struct {
	*Tables
	missing []string
}

// Require returns a Requirements with nothing missing yet.
func (t *Tables) Require() *Requirements { return &Requirements{Tables: t} }

// Need records that something with one of these names is missing, unless found is set.
func (r *Requirements) Need(found bool, names ...string) {
	if !found {
		r.missing = append(r.missing, strings.Join(names, " or "))
	}
}

// Offset returns the offset of the first of these fields that exists.
func (r *Requirements) Offset(names ...string) remote.Offset {
	offset := r.Optional(names...)
	r.Need(offset != Absent, names...)
	return offset
}

// Static returns the address of the first of these static fields that exists.
func (r *Requirements) Static(names ...string) remote.Address {
	address := r.OptionalStatic(names...)
	r.Need(address != 0, names...)
	return address
}

// Size returns the size of a C++ type.
func (r *Requirements) Size(typeName string) remote.Offset {
	size, ok := r.Sizes[typeName]
	r.Need(ok, "the size of "+typeName)
	return size
}

// Constant returns the value of a C++ constant.
func (r *Requirements) Constant(name string) int64 {
	value, ok := r.Constants[name]
	r.Need(ok, name)
	return value
}

// Err returns an ErrUnsupported that names all that was missing, or nil.
func (r *Requirements) Err() error {
	if len(r.missing) == 0 {
		return nil
	}
	return fmt.Errorf("%w: its vmStructs lack %s", ErrUnsupported, strings.Join(r.missing, ", "))
}

// Absent is the offset of a field that this JVM does not have.
const Absent remote.Offset = -1
