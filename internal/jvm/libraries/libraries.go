// Package libraries shares the symbols and unwind tables of native files between the JVMs that map them.
package libraries

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"sync"
	"syscall"

	"github.com/prometheus/procfs"

	"github.com/jvmtap/jvmtap/internal/elf/debugfile"
	"github.com/jvmtap/jvmtap/internal/elf/native"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/unwinder"
)

// Cache holds each file for as long as a JVM maps it. It is safe for concurrent use.
type Cache struct {
	unwinder  *unwinder.Unwinder
	debugDirs []string
	files     shared[identity, *file]
	pairs     shared[pairing, *file]
	// Copies of a file, as in containers, share a table. A build id would not do for that: anybody can forge one.
	tables   shared[identity, table]
	contents shared[digest, *unwinder.Table]
	// building keeps a burst of new JVMs from parsing many files at once, which takes memory.
	building sync.Mutex
}

type identity struct {
	file          discovery.FileID
	size, changed int64
}

type file struct {
	elf *native.File
	// os is nil for the vDSO and for MiniDebugInfo.
	os *os.File
}

// New returns an empty Cache. The debug files in debugDirs serve every JVM.
func New(u *unwinder.Unwinder, debugDirs []string) *Cache {
	return &Cache{unwinder: u, debugDirs: debugDirs}
}

// UseUnwinder sets the unwinder of a Cache that was created before it had loaded. Call it before any Table.
func (c *Cache) UseUnwinder(u *unwinder.Unwinder) { c.unwinder = u }

// Opener opens the libraries of one JVM. It is safe for concurrent use.
type Opener struct {
	cache   *Cache
	process *discovery.Process
	loader  debugfile.Loader
}

// For returns a JVM's Opener, which holds nothing to close.
func (c *Cache) For(process *discovery.Process) *Opener { return &Opener{cache: c, process: process} }

// Library is one JVM's reference to a cached file.
type Library struct {
	// ELF has the symbols of the debug file too, if this JVM has one.
	ELF *native.File
	// File is nil for the vDSO.
	File *os.File
	// Path is as the JVM knows it.
	Path    string
	Symbols Symbols

	cache *Cache
	id    identity
	table table
	// debug is nil unless a separate source of symbols was found for the library.
	debug   *file
	pairing pairing
}

// Open opens the file of a mapping.
func (o *Opener) Open(mapping discovery.Mapping) (*Library, error) {
	if mapping.IsVDSO() {
		return o.cache.open(identity{}, openVDSO)
	}
	opened, err := o.process.OpenMapped(mapping)
	if err != nil {
		return nil, err
	}
	stat, err := statOf(opened)
	if err != nil {
		return nil, errors.Join(err, opened.Close())
	}
	library, err := o.cache.open(identityOf(stat), func() (*file, error) {
		elf, err := native.Open(opened)
		return &file{elf: elf, os: opened}, err
	})
	if err != nil || library.File != opened {
		_ = opened.Close() // It was only read.
	}
	if err != nil {
		return nil, err
	}
	library.Path = o.process.PathInRoot(mapping)
	if library.ELF.Stripped() {
		o.findSymbols(library, discovery.UID(stat.Uid))
	}
	return library, nil
}

func statOf(opened *os.File) (stat syscall.Stat_t, err error) {
	err = syscall.Fstat(int(opened.Fd()), &stat)
	return stat, err
}

func identityOf(stat syscall.Stat_t) identity {
	return identity{file: discovery.FileID{Device: stat.Dev, Inode: stat.Ino}, size: stat.Size, changed: stat.Mtim.Nano()}
}

func (c *Cache) open(id identity, create func() (*file, error)) (*Library, error) {
	f, err := c.files.acquire(id, create)
	if err != nil {
		return nil, err
	}
	return &Library{ELF: f.elf, File: f.os, cache: c, id: id}, nil
}

// openVDSO reads our own copy, which is the same in every process and which no JVM can have changed.
func openVDSO() (*file, error) {
	self, err := procfs.Self()
	if err != nil {
		return nil, err
	}
	mappings, err := self.ProcMaps()
	if err != nil {
		return nil, err
	}
	index := slices.IndexFunc(mappings, func(m *procfs.ProcMap) bool { return m.Pathname == "[vdso]" })
	if index < 0 {
		return nil, errors.New("this process has no vDSO")
	}
	start, end := int64(mappings[index].StartAddr), int64(mappings[index].EndAddr)
	memory, err := os.Open("/proc/self/mem")
	if err != nil {
		return nil, err
	}
	defer memory.Close()
	image := make([]byte, end-start)
	if _, err := memory.ReadAt(image, start); err != nil {
		return nil, err
	}
	elf, err := native.Open(bytes.NewReader(image))
	return &file{elf: elf}, err
}

// Close releases the file, its debug file and its table.
func (l *Library) Close() error {
	var err error
	if l.table.Table != nil && l.cache.tables.release(l.id) && l.cache.contents.release(l.table.digest) {
		err = l.table.Close()
	}
	if l.debug != nil && l.cache.pairs.release(l.pairing) && l.debug.os != nil {
		err = errors.Join(err, l.debug.os.Close())
	}
	if l.cache.files.release(l.id) && l.File != nil {
		err = errors.Join(err, l.File.Close())
	}
	return err
}
