package native

import "debug/elf"

const maxRelocationBytes = 64 << 20

// Pointer returns the address that the loader stores in a word of the file's data, less the load bias.
func (f *File) Pointer(at Address) (Address, error) {
	// An entry is the place, the kind and the value.
	const entrySize = 24
	if table, ok := f.sectionNamed(".rela.dyn"); ok {
		entries := window{r: f.r, extent: table.extent}
		for offset := int64(0); offset+entrySize <= min(table.size, maxRelocationBytes); offset += entrySize {
			entry, err := entries.at(offset, entrySize)
			if err != nil {
				return 0, err
			}
			if Address(le.Uint64(entry)) == at && elf.R_X86_64(le.Uint64(entry[8:])) == elf.R_X86_64_RELATIVE {
				return Address(le.Uint64(entry[16:])), nil
			}
		}
	}
	// Packed relocations leave the value in its place.
	var word [8]byte
	err := f.Read(at, word[:])
	return Address(le.Uint64(word[:])), err
}
