package hooks

import (
	"errors"
	"fmt"
	"slices"

	"github.com/jvmtap/jvmtap/internal/elf/native"
	"github.com/jvmtap/jvmtap/internal/elf/probesite"
)

// NoParameter is the parameter index for a parameter that the function does not have.
const NoParameter = -1

// Allocating describes a C function that allocates memory. Its int fields are parameter indexes.
type Allocating struct {
	name string
	// The function allocates Size times Count bytes with the protection Access, and stores their address at ResultAt.
	Size, Count, Access, ResultAt int
	// Placed is set if a non-null first parameter means that the function reuses memory that the caller already had.
	Placed bool
	// clears is set if the function may end with a tail call to memset, which returns its first parameter.
	clears bool
}

func sized(name string, size int) Allocating {
	return Allocating{name: name, Size: size, Count: NoParameter, Access: NoParameter, ResultAt: NoParameter}
}

// Family is a set of functions that allocate and free the same blocks, such as malloc, calloc and free. A library has
// the family if it defines the first function of each list.
type Family struct {
	Name       string
	allocating []Allocating
	// freeing lists the functions that free a block. Each takes its address as the first parameter.
	freeing []string
}

// Malloc has the functions of the C library and of jemalloc. libstdc++'s new and delete call those, while an
// allocator may have its own.
var Malloc = Family{
	Name: "malloc",
	allocating: []Allocating{
		sized("malloc", 0), sized("realloc", 1), sized("memalign", 1), sized("aligned_alloc", 1), sized("valloc", 0),
		{name: "calloc", Size: 1, Count: 0, Access: NoParameter, ResultAt: NoParameter, clears: true},
		{name: "posix_memalign", Size: 2, Count: NoParameter, Access: NoParameter, ResultAt: 0},
		sized("mallocx", 0), sized("rallocx", 1), sized("_Znwm", 0), sized("_Znam", 0),
	},
	freeing: []string{
		"free", "realloc", "free_sized", "free_aligned_sized", "dallocx", "sdallocx", "rallocx",
		"_ZdlPv", "_ZdaPv", "_ZdlPvm", "_ZdaPvm", "_ZdlPvRKSt9nothrow_t", "_ZdaPvRKSt9nothrow_t",
		"_ZdlPvSt11align_val_t", "_ZdaPvSt11align_val_t", "_ZdlPvmSt11align_val_t", "_ZdaPvmSt11align_val_t",
	},
}

// Mmap has the C library's wrappers of those system calls.
var Mmap = Family{
	Name:       "mmap",
	allocating: []Allocating{{name: "mmap", Size: 1, Count: NoParameter, Access: 2, ResultAt: NoParameter, Placed: true}, sized("mremap", 2)},
	freeing:    []string{"munmap", "mremap"},
}

// AllocatingEntry is the probe site at which an allocating function's arguments can be read.
type AllocatingEntry struct {
	Allocating
	At probesite.Site
}

// Allocator holds the probe sites of one family in one library. No list contains a site twice.
type Allocator struct {
	Entries []AllocatingEntry
	// At the Returns sites the result is in rax. At the Clears sites it is in the first parameter.
	Returns, Clears []probesite.Site
	Frees           []probesite.Site
}

// IsIn reports whether a library has the family.
func (f Family) IsIn(file *native.File) bool {
	_, allocates := file.Lookup(f.allocating[0].name)
	_, frees := file.Lookup(f.freeing[0])
	return allocates && frees
}

// Find locates the family's probe sites in a library. It fails if any function cannot be probed, since that function's
// blocks would be missed or would seem to leak.
func (f Family) Find(file *native.File) (Allocator, error) {
	functions, err := file.Functions()
	if err != nil {
		return Allocator{}, err
	}
	var a Allocator
	var errs []error
	for _, allocating := range f.allocating {
		symbol, ok := file.Lookup(allocating.name)
		if !ok {
			continue
		}
		entry, entryErr := probesite.Entry(file, symbol)
		results, resultsErr := probesite.FindResults(file, functions, symbol)
		errs = append(errs, entryErr, resultsErr)
		// Two names may be one function.
		if !slices.ContainsFunc(a.Entries, func(e AllocatingEntry) bool { return e.At == entry }) {
			a.Entries = append(a.Entries, AllocatingEntry{allocating, entry})
		}
		a.Returns = union(a.Returns, results.Returns...)
		if allocating.clears {
			a.Clears = union(a.Clears, results.Handovers...)
		}
	}
	for _, name := range f.freeing {
		if symbol, ok := file.Lookup(name); ok {
			entry, err := probesite.EntryWithFirst(file, symbol)
			a.Frees, errs = union(a.Frees, entry), append(errs, err)
		}
	}
	if err := errors.Join(errs...); err != nil {
		return Allocator{}, err
	}
	if len(a.Returns) == 0 {
		return Allocator{}, fmt.Errorf("%s never returns", f.Name)
	}
	return a, nil
}

func union(sites []probesite.Site, more ...probesite.Site) []probesite.Site {
	for _, site := range more {
		if !slices.Contains(sites, site) {
			sites = append(sites, site)
		}
	}
	return sites
}
