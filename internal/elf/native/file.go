package native

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/jvmtap/jvmtap/internal/bounded"
)

const (
	pageSize        = 4096
	maxSegments     = 256
	maxSections     = 4096
	maxSectionNames = 64 << 10
	// maxExtent keeps sums of offsets, sizes and addresses from overflowing.
	maxExtent = 1 << 47
)

// Address is an ELF virtual address: the address in a process minus the file's load bias.
type Address uint64

// extent is a run of bytes in the file.
type extent struct{ offset, size int64 }

// region is an extent and the address at which it is loaded.
type region struct {
	extent
	address Address
}

func newRegion(offset, size, address uint64) (region, bool) {
	if offset >= maxExtent || size >= maxExtent || address >= maxExtent {
		return region{}, false
	}
	return region{extent{int64(offset), int64(size)}, Address(address)}, true
}

type segment struct {
	region
	kind       elf.ProgType
	executable bool
	align      int64
}

type section struct {
	region
	kind       elf.SectionType
	name, link uint32
}

// image is a file's bytes and headers.
type image struct {
	r            io.ReaderAt
	segments     []segment
	sections     []section
	sectionNames []byte
	// code holds the addresses of the executable sections. A debug file has those too, but not their bytes.
	code []addressRange
}

type addressRange struct{ start, end Address }

// File is an ELF executable or shared library. It is safe for concurrent use.
type File struct {
	image
	// symtab is the image whose .symtab counts: this one, or its debug file's.
	symtab *image

	buildID  func() string
	symbols  func() *symbolTable
	names    func() *nameIndex
	prefixes prefixCache
	// found caches lookups, so that names that are looked up in each interval need no read of the file.
	found *bounded.Cache[string, Symbol]
}

// Open reads the headers of an x86_64 ELF file. The caller keeps r open while the File is in use.
func Open(r io.ReaderAt) (*File, error) {
	f := &File{image: image{r: r}}
	headers, err := readRecords[elf.Header64](r, 0, 1)
	if err != nil {
		return nil, fmt.Errorf("read ELF header: %w", err)
	}
	header := headers[0]
	if !bytes.HasPrefix(header.Ident[:], []byte(elf.ELFMAG)) {
		return nil, errors.New("not an ELF file")
	}
	if elf.Class(header.Ident[elf.EI_CLASS]) != elf.ELFCLASS64 ||
		elf.Data(header.Ident[elf.EI_DATA]) != elf.ELFDATA2LSB || elf.Machine(header.Machine) != machine {
		return nil, fmt.Errorf("not a 64-bit little-endian ELF file for %v", machine)
	}
	if err := f.readSegments(header); err != nil {
		return nil, err
	}
	f.readSections(header)
	f.init(&f.image)
	return f, nil
}

func (f *File) init(symtab *image) {
	f.symtab, f.found = symtab, bounded.New[string, Symbol](maxFound)
	f.buildID = sync.OnceValue(f.readBuildID)
	f.symbols = sync.OnceValue(f.readSymbols)
	f.names = sync.OnceValue(func() *nameIndex { return newNameIndex(f.symbols()) })
}

func (f *File) readSegments(header elf.Header64) error {
	if header.Phnum == 0 || header.Phnum > maxSegments || int(header.Phentsize) != binary.Size(elf.Prog64{}) {
		return fmt.Errorf("ELF file has %d program headers of %d bytes; want 1 to %d standard ones",
			header.Phnum, header.Phentsize, maxSegments)
	}
	programs, err := readRecords[elf.Prog64](f.r, int64(header.Phoff), int(header.Phnum))
	if err != nil {
		return fmt.Errorf("read ELF program headers: %w", err)
	}
	for _, p := range programs {
		if place, ok := newRegion(p.Off, p.Filesz, p.Vaddr); ok && place.size > 0 {
			executable := elf.ProgFlag(p.Flags)&elf.PF_X != 0
			f.segments = append(f.segments, segment{place, elf.ProgType(p.Type), executable, int64(p.Align)})
		}
	}
	return nil
}

// readSections treats a damaged table as none: the loader ignores it, so such a file still runs.
func (f *File) readSections(header elf.Header64) {
	if header.Shnum > maxSections || header.Shstrndx >= header.Shnum || int(header.Shentsize) != binary.Size(elf.Section64{}) {
		return
	}
	records, err := readRecords[elf.Section64](f.r, int64(header.Shoff), int(header.Shnum))
	if err != nil {
		return
	}
	f.sections = make([]section, len(records))
	for i, s := range records {
		place, ok := newRegion(s.Off, s.Size, s.Addr)
		if ok && elf.SectionFlag(s.Flags)&elf.SHF_EXECINSTR != 0 {
			f.code = append(f.code, addressRange{place.address, place.address + Address(place.size)})
		}
		if ok && elf.SectionFlag(s.Flags)&elf.SHF_COMPRESSED == 0 && elf.SectionType(s.Type) != elf.SHT_NOBITS {
			f.sections[i] = section{place, elf.SectionType(s.Type), s.Name, s.Link}
		}
	}
	table := f.sections[header.Shstrndx]
	names := make([]byte, min(table.size, maxSectionNames))
	if readAt(f.r, names, table.offset) == nil {
		f.sectionNames = names
	}
}

func (f *File) sectionNamed(name string) (section, bool) {
	terminated := []byte(name + "\x00")
	for _, s := range f.sections {
		if s.kind != elf.SHT_NULL && int(s.name) < len(f.sectionNames) && bytes.HasPrefix(f.sectionNames[s.name:], terminated) {
			return s, true
		}
	}
	return section{}, false
}

func (f *image) sectionOfKind(kind elf.SectionType) (section, bool) {
	for _, s := range f.sections {
		if s.kind == kind {
			return s, true
		}
	}
	return section{}, false
}

// SectionAddress returns the address of a section, such as ".text".
func (f *File) SectionAddress(name string) (Address, bool) {
	s, ok := f.sectionNamed(name)
	return s.address, ok
}

// AddressAt returns the address at which a file offset is loaded. It also accepts the offset of a
// mapping, which is a segment's start rounded down to a page. Segments may share that page; the
// executable one wins.
func (f *File) AddressAt(fileOffset int64) (Address, bool) {
	var address Address
	var best int
	for _, s := range f.segments {
		inside := fileOffset >= s.offset && fileOffset < s.offset+s.size
		firstPage := fileOffset == s.offset&^(pageSize-1) && s.address >= Address(s.offset-fileOffset)
		if s.kind != elf.PT_LOAD || !inside && !firstPage {
			continue
		}
		rank := 1
		if s.executable {
			rank = 3
		} else if inside {
			rank = 2
		}
		if rank > best {
			address, best = s.address+Address(fileOffset-s.offset), rank
		}
	}
	return address, best > 0
}

// loadedFrom returns the part of a segment from an address to its end.
func (f *File) loadedFrom(address Address) (segment, bool) {
	for _, s := range f.segments {
		if s.kind == elf.PT_LOAD && address >= s.address && address-s.address < Address(s.size) {
			skip := int64(address - s.address)
			s.region = region{extent{s.offset + skip, s.size - skip}, address}
			return s, true
		}
	}
	return segment{}, false
}

// FileOffset returns where in the file an address is stored. Zero-filled data is stored nowhere.
func (f *File) FileOffset(address Address) (int64, bool) {
	s, ok := f.loadedFrom(address)
	return s.offset, ok
}

// Executable reports whether an address is loaded as code.
func (f *File) Executable(address Address) bool {
	s, _ := f.loadedFrom(address)
	return s.executable
}

// Read fills p with the file's bytes at an address, before relocation. They must lie in one segment.
func (f *File) Read(addr Address, p []byte) error {
	s, ok := f.loadedFrom(addr)
	if !ok || int64(len(p)) > s.size {
		return fmt.Errorf("the file does not hold %d bytes at address %#x", len(p), addr)
	}
	return readAt(f.r, p, s.offset)
}
