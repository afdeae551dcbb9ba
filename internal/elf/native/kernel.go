package native

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"sort"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	maxKernelSymbols    = 1 << 20
	maxKernelNameBytes  = 512
	maxKernelNamesBytes = 64 << 20
	// maxKernelFunctionBytes is the assumed maximum size of a function, since kallsyms gives no sizes.
	maxKernelFunctionBytes = 128 << 10
	// unnamed marks where the previous function ends at the latest.
	unnamed = ^uint32(0)
)

// ErrKernelAddressesHidden means that /proc/kallsyms shows zeros to this process.
var ErrKernelAddressesHidden = errors.New(
	"/proc/kallsyms hides its addresses: grant CAP_SYSLOG and set the sysctl kernel.kptr_restrict to 0 or 1")

// KernelAddress is an address in the running kernel.
type KernelAddress uint64

type kernelSymbol struct {
	offset uint32 // from kernelBase
	name   uint32 // position in names, or unnamed
}

// KernelSymbols names the functions of the kernel, and of the modules that were loaded when it was
// read. It is safe for concurrent use.
type KernelSymbols struct {
	// Both lie outside Go's heap, which would keep as much again in reserve for garbage.
	symbols []kernelSymbol // by offset
	names   []byte         // NUL-terminated
}

// LoadKernelSymbols reads /proc/kallsyms.
func LoadKernelSymbols() (*KernelSymbols, error) {
	file, err := os.Open("/proc/kallsyms")
	if err != nil {
		return nil, fmt.Errorf("read kernel symbols: %w", err)
	}
	defer file.Close()
	return parseKallsyms(file)
}

// parseKallsyms reads lines such as "ffffffffc0a01000 t name\t[module]".
func parseKallsyms(r io.Reader) (*KernelSymbols, error) {
	// Only the pages that are written take memory.
	room, err := unix.Mmap(-1, 0, maxKernelNamesBytes+maxKernelSymbols*int(unsafe.Sizeof(kernelSymbol{})), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE)
	if err != nil {
		return nil, fmt.Errorf("make room for kernel symbols: %w", err)
	}
	k := &KernelSymbols{symbols: unsafe.Slice((*kernelSymbol)(unsafe.Pointer(&room[maxKernelNamesBytes])), maxKernelSymbols)[:0], names: room[:0]}
	runtime.AddCleanup(k, func(room []byte) { _ = unix.Munmap(room) }, room)
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, windowSize), windowSize)
	for lines.Scan() {
		if len(k.symbols) == maxKernelSymbols || len(k.names)+maxKernelNameBytes >= maxKernelNamesBytes {
			return nil, fmt.Errorf("the kernel has more than the limit of %d symbols, or %d bytes of names", maxKernelSymbols, maxKernelNamesBytes)
		}
		k.addLine(lines.Bytes())
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("read kernel symbols: %w", err)
	}
	if len(k.names) == 0 {
		return nil, ErrKernelAddressesHidden
	}
	// Of aliases keep the first, as the kernel's own stack traces do.
	slices.SortFunc(k.symbols, func(a, b kernelSymbol) int {
		return cmp.Or(cmp.Compare(a.offset, b.offset), cmp.Compare(a.name, b.name))
	})
	k.symbols = slices.CompactFunc(k.symbols, func(a, b kernelSymbol) bool { return a.offset == b.offset })
	return k, nil
}

func (k *KernelSymbols) addLine(line []byte) {
	const addressEnd, kindAt, nameAt = 16, 17, 19
	var raw [8]byte
	if len(line) <= nameAt {
		return
	}
	if _, err := hex.Decode(raw[:], line[:addressEnd]); err != nil {
		return
	}
	address := KernelAddress(binary.BigEndian.Uint64(raw[:]))
	name, module, _ := bytes.Cut(line[nameAt:], []byte("\t"))
	text := bytes.IndexByte([]byte("tTwW"), line[kindAt]) >= 0
	// Padding before each function has a __pfx_ symbol, which would double the table.
	if address < kernelBase || !text && len(module) == 0 || bytes.HasPrefix(name, []byte("__pfx_")) {
		return
	}
	symbol := kernelSymbol{uint32(address - kernelBase), unnamed}
	// BPF programs come and go, so their names would soon be wrong.
	if text && string(module) != "[bpf]" && string(name) != "_etext" && string(name) != "_einittext" {
		symbol.name = uint32(len(k.names))
		k.names = append(append(k.names, name[:min(len(name), maxKernelNameBytes)]...), 0)
	}
	k.symbols = append(k.symbols, symbol)
}

// Name returns the function that holds an address. BPF programs have no name.
func (k *KernelSymbols) Name(addr KernelAddress) (string, bool) {
	if addr < kernelBase {
		return "", false
	}
	defer runtime.KeepAlive(k)
	offset := uint32(addr - kernelBase)
	after := sort.Search(len(k.symbols), func(i int) bool { return k.symbols[i].offset > offset })
	if after == 0 {
		return "", false
	}
	symbol := k.symbols[after-1]
	if symbol.name == unnamed || offset-symbol.offset >= maxKernelFunctionBytes {
		return "", false
	}
	return string(untilNUL(k.names[symbol.name:])), true
}

// KernelBuildID returns the running kernel's GNU build id in hex, or "".
func KernelBuildID() string {
	data, err := os.ReadFile("/sys/kernel/notes")
	if err != nil {
		return ""
	}
	notes, _ := parseNotes(data, 4) // The id may precede the damage.
	return buildIDIn(notes)
}
