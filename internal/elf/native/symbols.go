package native

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"sort"
	"strings"
)

const (
	maxSymbols     = 1 << 19 // in one table; libjvm has about 70,000
	maxStringBytes = 1 << 27
	maxNameBytes   = 4096 // longer names are cut
	maxAliases     = 16
	// maxNested is how many symbols may start inside another before they hide its remainder.
	maxNested = 256
)

// Symbol is a function or a data object. Name is as the file spells it: mangled, and any bytes.
type Symbol struct {
	Name    string
	Address Address
	Size    uint32
}

// nameRef says where a name is stored: an offset in a string table, and two flags.
type nameRef uint32

const (
	inSymtab nameRef = 1 << 30 // otherwise in .dynsym
	exported nameRef = 1 << 31
)

func (n nameRef) table() int    { return int(n & inSymtab / inSymtab) }
func (n nameRef) offset() int64 { return int64(n &^ (inSymtab | exported)) }

// entry is a symbol in 12 bytes. Symbols above 4 GiB are left out.
type entry struct {
	address, size uint32
	name          nameRef
}

func (e entry) named(name string) Symbol { return Symbol{name, Address(e.address), e.size} }

func (e entry) covers(address Address) bool {
	return address >= Address(e.address) && address-Address(e.address) < Address(e.size)
}

type stringTable struct {
	r io.ReaderAt
	extent
}

type symbolTable struct {
	strings [2]stringTable // by nameRef.table
	entries []entry        // by address, with exported aliases last
	err     error
}

// Stripped reports whether the file lacks .symtab and has been given none, so that only exported symbols have names.
func (f *File) Stripped() bool {
	_, ok := f.symtab.sectionOfKind(elf.SHT_SYMTAB)
	return !ok
}

// SymbolsError says why a symbol table was left out, if one was: it is damaged or too large.
func (f *File) SymbolsError() error { return f.symbols().err }

// SymbolCount is the most symbols that the file will keep in memory. It reads none of them.
func (f *File) SymbolCount() (total int) {
	dynsym, symtab := f.symbolSections()
	for _, table := range []section{dynsym, symtab} {
		if table.size/elf.Sym64Size <= maxSymbols {
			total += int(table.size / elf.Sym64Size)
		}
	}
	return total
}

func (f *File) symbolSections() (dynsym, symtab section) {
	dynsym, _ = f.sectionOfKind(elf.SHT_DYNSYM)
	symtab, _ = f.symtab.sectionOfKind(elf.SHT_SYMTAB)
	return dynsym, symtab
}

func (f *File) readSymbols() *symbolTable {
	t := &symbolTable{entries: make([]entry, 0, f.SymbolCount())}
	dynsym, symtab := f.symbolSections()
	t.err = errors.Join(t.add(&f.image, dynsym, 0), t.add(f.symtab, symtab, inSymtab))
	slices.SortFunc(t.entries, func(a, b entry) int {
		if a.address != b.address {
			return cmp.Compare(a.address, b.address)
		}
		return cmp.Compare(a.name, b.name)
	})
	return t
}

func (t *symbolTable) add(from *image, table section, source nameRef) error {
	sections, count := from.sections, table.size/elf.Sym64Size
	if count == 0 {
		return nil
	}
	if int(table.link) >= len(sections) || sections[table.link].kind != elf.SHT_STRTAB {
		return fmt.Errorf("%v has no readable string table", table.kind)
	}
	names := sections[table.link].extent
	if count > maxSymbols || names.size > maxStringBytes {
		return fmt.Errorf("%v has %d symbols and %d bytes of names; the limits are %d and %d",
			table.kind, count, names.size, maxSymbols, maxStringBytes)
	}
	t.strings[source.table()] = stringTable{from.r, names}
	entries := t.entries
	records := window{r: from.r, extent: table.extent}
	for i := range count {
		record, err := records.at(i*elf.Sym64Size, elf.Sym64Size)
		if err != nil {
			return fmt.Errorf("read %v: %w", table.kind, err)
		}
		s := elf.Sym64{Name: le.Uint32(record), Info: record[4], Shndx: le.Uint16(record[6:]),
			Value: le.Uint64(record[8:]), Size: le.Uint64(record[16:])}
		if !isFunctionOrData(s) || s.Name == 0 || int64(s.Name) >= names.size || s.Value|s.Size > math.MaxUint32 {
			continue
		}
		name := nameRef(s.Name) | source
		if elf.ST_BIND(s.Info) != elf.STB_LOCAL {
			name |= exported
		}
		entries = append(entries, entry{uint32(s.Value), uint32(s.Size), name})
	}
	t.entries = entries
	return nil
}

func isFunctionOrData(s elf.Sym64) bool {
	kind, home := elf.ST_TYPE(s.Info), elf.SectionIndex(s.Shndx)
	return (kind == elf.STT_FUNC || kind == elf.STT_OBJECT || kind == elf.STT_GNU_IFUNC) &&
		home != elf.SHN_UNDEF && home != elf.SHN_ABS && home != elf.SHN_COMMON
}

// name reads one name, or returns "".
func (t *symbolTable) name(ref nameRef) string {
	table := t.strings[ref.table()]
	for _, guess := range []int64{128, maxNameBytes} {
		buffer := make([]byte, min(guess, table.size-ref.offset()))
		if readAt(table.r, buffer, table.offset+ref.offset()) != nil {
			break
		}
		if name := untilNUL(buffer); len(name) < int(guess) || guess == maxNameBytes {
			return string(name)
		}
	}
	return ""
}

// SymbolAt returns the innermost symbol whose size covers an address. Among aliases it prefers the
// public name: malloc to __libc_malloc.
func (f *File) SymbolAt(address Address) (Symbol, bool) {
	t := f.symbols()
	after := sort.Search(len(t.entries), func(i int) bool { return Address(t.entries[i].address) > address })
	var best entry
	var bestName string
	aliases := 0
	for _, e := range slices.Backward(t.entries[max(after-maxNested, 0):after]) {
		if bestName != "" && (e.address != best.address || e.name&exported != best.name&exported) || aliases == maxAliases {
			break
		}
		if !e.covers(address) {
			continue
		}
		aliases++
		if name := t.name(e.name); name != "" && (bestName == "" || comparePublic(name, bestName) < 0) {
			best, bestName = e, name
		}
	}
	return best.named(bestName), bestName != ""
}

// comparePublic orders aliases so that the one that a programmer would have written comes first.
func comparePublic(a, b string) int {
	underscores := func(name string) int { return len(name) - len(strings.TrimLeft(name, "_")) }
	return cmp.Or(cmp.Compare(underscores(a), underscores(b)), cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}
