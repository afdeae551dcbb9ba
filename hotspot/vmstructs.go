package hotspot

import (
	"fmt"
	"io"
	"strings"
	"unique"

	"github.com/jvmtap/jvmtap/internal/bounded"
)

const (
	maxTableEntries = 8192
	// maxStructSize bounds every offset and type size that the tables may claim.
	maxStructSize = 1 << 16
)

// field is one entry of vmStructs: an offset, or the address of a static.
type field struct {
	typeName string
	offset   Offset
	static   Address
}

// tables is HotSpot's description of itself. Fields go by "Type::_name".
type tables struct {
	fields    map[string]field
	sizes     map[string]Offset
	constants map[string]int64
}

// intern shares the tables' names between JVMs.
func intern(name string) string { return unique.Make(name).Value() }

// tableReader reads the tables through the layout that gHotSpotVM* symbols give for them.
type tableReader struct {
	*reader
	symbols Symbols
}

func (t tableReader) exported(name string) Address {
	address, ok := t.symbols.Lookup("gHotSpotVM" + name)
	if !ok && t.err == nil {
		t.err = fmt.Errorf("%w: it does not export gHotSpotVM%s", ErrNotHotSpot, name)
	}
	return t.pointer(address)
}

// each visits a table's entries, up to the one without a name.
func (t tableReader) each(table Address, kind, nameColumn string, visit func(name string, entry Address)) {
	stride, nameOffset := t.exported(kind+"EntryArrayStride"), t.column(kind, nameColumn)
	if t.err == nil && (table == 0 || stride == 0) {
		// libjvm is mapped, but its static initialisers have not run.
		t.err = ErrNotReady
	}
	for i := Address(0); t.err == nil; i++ {
		entry := table + i*stride
		name := t.pointer(entry.Add(nameOffset))
		switch {
		case name == 0:
			return
		case i == maxTableEntries:
			t.fail("the %s table has more than %d entries", kind, maxTableEntries)
		default:
			visit(t.cString(name), entry)
		}
	}
}

func (t tableReader) column(kind, name string) Offset {
	return Offset(t.exported(kind + "Entry" + name + "Offset"))
}

func (t tableReader) readFields(table Address, into map[string]field) {
	nameAt, typeAt, isStaticAt := t.column("Struct", "FieldName"), t.column("Struct", "TypeString"), t.column("Struct", "IsStatic")
	offsetAt, addressAt := t.column("Struct", "Offset"), t.column("Struct", "Address")
	t.each(table, "Struct", "TypeName", func(owner string, entry Address) {
		f := field{offset: absent}
		if typeName := t.pointer(entry.Add(typeAt)); typeName != 0 {
			f.typeName = intern(t.cString(typeName))
		}
		if t.i32(entry.Add(isStaticAt)) != 0 {
			f.static = t.pointer(entry.Add(addressAt))
		} else if offset := t.pointer(entry.Add(offsetAt)); offset < maxStructSize {
			f.offset = Offset(offset)
		}
		into[intern(owner+"::"+t.cString(t.pointer(entry.Add(nameAt))))] = f
	})
}

// jvmciFields finds the second table, which has a few fields that the main one lacks.
func (t tableReader) jvmciFields() Address {
	if pointer, ok := t.symbols.Lookup("jvmciHotSpotVMStructs"); ok {
		return t.pointer(pointer)
	}
	array, _ := t.symbols.Lookup("_ZN14JVMCIVMStructs21localHotSpotVMStructsE")
	return array
}

func readTables(memory io.ReaderAt, symbols Symbols) (*tables, error) {
	t := tableReader{&reader{memory: newPageCache(memory)}, symbols}
	result := &tables{fields: map[string]field{}, sizes: map[string]Offset{}, constants: map[string]int64{}}
	main := t.exported("Structs")
	if jvmci := t.jvmciFields(); jvmci != 0 {
		t.readFields(jvmci, result.fields)
	}
	t.readFields(main, result.fields)

	sizeAt := t.column("Type", "Size")
	t.each(t.exported("Types"), "Type", "TypeName", func(name string, entry Address) {
		if size := t.pointer(entry.Add(sizeAt)); size < maxStructSize {
			result.sizes[intern(name)] = Offset(size)
		}
	})
	intAt, longAt := t.column("IntConstant", "Value"), t.column("LongConstant", "Value")
	t.each(t.exported("IntConstants"), "IntConstant", "Name", func(name string, entry Address) {
		result.constants[intern(name)] = int64(t.i32(entry.Add(intAt)))
	})
	t.each(t.exported("LongConstants"), "LongConstant", "Name", func(name string, entry Address) {
		result.constants[intern(name)] = t.i64(entry.Add(longAt))
	})
	return result, t.err
}

// find returns the first field that exists among alternative names.
func (t *tables) find(names ...string) (field, bool) {
	for _, name := range names {
		if f, ok := t.fields[name]; ok {
			return f, true
		}
	}
	return field{offset: absent}, false
}

// optional returns a field's offset, or absent.
func (t *tables) optional(names ...string) Offset {
	f, _ := t.find(names...)
	return f.offset
}

// optionalStatic returns a static's address, or 0.
func (t *tables) optionalStatic(names ...string) Address {
	f, _ := t.find(names...)
	return f.static
}

// requirements looks up what a feature cannot do without, and remembers what is missing.
type requirements struct {
	*tables
	missing []string
}

func (t *tables) require() *requirements { return &requirements{tables: t} }

func (r *requirements) need(found bool, names ...string) {
	if !found {
		r.missing = append(r.missing, strings.Join(names, " or "))
	}
}

func (r *requirements) offset(names ...string) Offset {
	offset := r.optional(names...)
	r.need(offset != absent, names...)
	return offset
}

func (r *requirements) static(names ...string) Address {
	address := r.optionalStatic(names...)
	r.need(address != 0, names...)
	return address
}

func (r *requirements) size(typeName string) Offset {
	size, ok := r.sizes[typeName]
	r.need(ok, "the size of "+typeName)
	return size
}

func (r *requirements) constant(name string) int64 {
	value, ok := r.constants[name]
	r.need(ok, name)
	return value
}

func (r *requirements) err() error {
	if len(r.missing) == 0 {
		return nil
	}
	return fmt.Errorf("%w: its vmStructs lack %s", ErrUnsupported, strings.Join(r.missing, ", "))
}

// pageCache turns thousands of small reads of data that does not change into a few large ones.
type pageCache struct {
	memory io.ReaderAt
	pages  *bounded.Cache[int64, []byte]
}

const maxCachedPages = 256

func newPageCache(memory io.ReaderAt) *pageCache {
	return &pageCache{memory: memory, pages: bounded.New[int64, []byte](maxCachedPages)}
}

func (c *pageCache) ReadAt(p []byte, at int64) (int, error) {
	for done := 0; done < len(p); {
		position := at + int64(done)
		start := position &^ (pageSize - 1)
		page, ok := c.pages.Get(start)
		if !ok {
			page = make([]byte, pageSize)
			if n, err := c.memory.ReadAt(page, start); n < pageSize {
				return done, err
			}
			c.pages.Put(start, page)
		}
		done += copy(p[done:], page[position-start:])
	}
	return len(p), nil
}
