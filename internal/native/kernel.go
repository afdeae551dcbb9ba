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
	"slices"
	"sort"
)

const (
	maxKernelSymbols     = 1 << 20
	typicalKernelSymbols = 1 << 17
	maxKernelNameBytes   = 512
	nameChunkBytes       = 64 << 10
	// maxKernelFunctionBytes stands in for the sizes that kallsyms lacks.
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
	name   uint32 // position in the chunks, or unnamed
}

// KernelSymbols names the functions of the kernel, and of the modules that were loaded when it was
// read. It is safe for concurrent use.
type KernelSymbols struct {
	symbols []kernelSymbol // by offset
	// chunks hold NUL-terminated names. One slice would leave several times its size in garbage as it grew.
	chunks [][]byte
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
	k := &KernelSymbols{symbols: make([]kernelSymbol, 0, typicalKernelSymbols)}
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, windowSize), windowSize)
	for lines.Scan() {
		if len(k.symbols) == maxKernelSymbols {
			return nil, fmt.Errorf("the kernel has more than the limit of %d symbols", maxKernelSymbols)
		}
		k.addLine(lines.Bytes())
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("read kernel symbols: %w", err)
	}
	if len(k.chunks) == 0 {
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
		symbol.name = k.store(name[:min(len(name), maxKernelNameBytes)])
	}
	k.symbols = append(k.symbols, symbol)
}

func (k *KernelSymbols) store(name []byte) uint32 {
	last := len(k.chunks) - 1
	if last < 0 || len(k.chunks[last])+len(name) >= nameChunkBytes {
		k.chunks = append(k.chunks, make([]byte, 0, nameChunkBytes))
		last++
	}
	position := last*nameChunkBytes + len(k.chunks[last])
	k.chunks[last] = append(append(k.chunks[last], name...), 0)
	return uint32(position)
}

// Name returns the function that holds an address. BPF programs have no name.
func (k *KernelSymbols) Name(addr KernelAddress) (string, bool) {
	if addr < kernelBase {
		return "", false
	}
	offset := uint32(addr - kernelBase)
	after := sort.Search(len(k.symbols), func(i int) bool { return k.symbols[i].offset > offset })
	if after == 0 {
		return "", false
	}
	symbol := k.symbols[after-1]
	if symbol.name == unnamed || offset-symbol.offset >= maxKernelFunctionBytes {
		return "", false
	}
	return string(untilNUL(k.chunks[symbol.name/nameChunkBytes][symbol.name%nameChunkBytes:])), true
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
