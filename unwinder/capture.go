package unwinder

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sync"
	"time"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/ringbuf"

	"github.com/jvmtap/jvmtap/hotspot"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/internal/cfa"
	"github.com/jvmtap/jvmtap/unwinder/capture"
)

const pageSize = capture.PageSize

// capturer assembles the records of capture.h into walks. Only tests use it.
type capturer struct {
	reader *ringbuf.Reader
	handle func(*capture.Walk)
	done   sync.WaitGroup

	mu      sync.Mutex
	targets map[TargetID]description
}

// description is what a Target was told of its JVM.
type description struct {
	layout  hotspot.Layout
	modules []Module
}

// captureSerial ties together the records of one walk.
type captureSerial uint64

type partialWalk struct {
	capture.Walk
	target TargetID
}

func startCapturer(records *ebpf.Map, options *capture.Options) (*capturer, error) {
	reader, err := ringbuf.NewReader(records)
	if err != nil {
		return nil, err
	}
	c := &capturer{reader: reader, handle: options.Handle, targets: map[TargetID]description{}}
	c.done.Go(c.read)
	return c, nil
}

func (c *capturer) describe(id TargetID, d description) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.targets[id] = d
}

func (c *capturer) read() {
	walks := map[captureSerial]*partialWalk{}
	walkOf := func(serial captureSerial) *partialWalk {
		if walks[serial] == nil {
			walks[serial] = &partialWalk{Walk: capture.Walk{Pages: map[remote.Address][]byte{}}}
			// A walk that met a full ring is never completed.
			const longestOverlap = 1024
			delete(walks, serial-longestOverlap)
		}
		return walks[serial]
	}
	for {
		record, err := c.reader.Read()
		if err != nil {
			return
		}
		switch raw := record.RawSample; bpfRecordType(raw[0]) {
		case bpfRecordTypeRECORD_CAPTURED_PAGE:
			page, _ := header[bpfCapturedPage](raw)
			walkOf(captureSerial(page.Serial)).Pages[remote.Address(page.Address)] = page.Bytes[:]
		case bpfRecordTypeRECORD_CAPTURED_WALK:
			// The record has only the reads that were made.
			var ended bpfCapturedWalk
			copy(unsafe.Slice((*byte)(unsafe.Pointer(&ended)), unsafe.Sizeof(ended)), raw)
			c.complete(walkOf(captureSerial(ended.Serial)), &ended)
			delete(walks, captureSerial(ended.Serial))
		default:
			stack := parseRecord(raw, time.Time{})
			walk := walkOf(captureSerial(stack.Key.Stack))
			walk.target, walk.Frames = stack.Key.Target, capturedFrames(stack.Frames)
		}
	}
}

func capturedFrames(frames []Frame) (captured []capture.Frame) {
	for _, f := range frames {
		if f.Kind != Kernel {
			captured = append(captured, capture.Frame{Address: f.Address, Cookie: f.Cookie, BCI: f.BCI, Kind: uint8(f.Kind), Interrupted: f.Interrupted})
		}
	}
	return captured
}

func (c *capturer) complete(walk *partialWalk, ended *bpfCapturedWalk) {
	c.mu.Lock()
	target := c.targets[walk.target]
	c.mu.Unlock()
	walk.Layout, walk.PC, walk.FSBase = target.layout, remote.Address(ended.Pc), remote.Address(ended.FsBase)
	for i, value := range ended.Reg {
		walk.Registers[i] = remote.Address(value)
	}
	for _, read := range ended.Reads[:ended.ReadCount] {
		walk.Reads = append(walk.Reads, capture.Range{Start: remote.Address(read.Address), Size: int(read.Size)})
	}
	pcs := possiblePCs(&walk.Walk)
	for _, m := range target.modules {
		walk.Modules = append(walk.Modules, capture.Module{ID: m.ID, Start: m.Start, End: m.End, Bias: m.Bias, Rules: rulesAt(m, pcs)})
	}
	c.handle(&walk.Walk)
}

// possiblePCs returns every word of the stack, since a failed walk's frames do not show which words it used as pcs.
func possiblePCs(walk *capture.Walk) []remote.Address {
	const largestStack = 8 << 20
	pcs := []remote.Address{walk.PC}
	for address, page := range walk.Pages {
		if address+pageSize-walk.Registers[RSP] < largestStack {
			for word := range slices.Chunk(page, 8) {
				pcs = append(pcs, remote.Address(binary.LittleEndian.Uint64(word)))
			}
		}
	}
	return pcs
}

// rulesAt returns the part of a module's table that covers some pcs and the calls before them.
func rulesAt(m Module, pcs []remote.Address) (rules []cfa.Row) {
	if m.Table == nil {
		return nil
	}
	rows := *m.Table.rows
	var indexes []int
	for _, pc := range pcs {
		if pc >= m.Start && pc < m.End {
			next, _ := slices.BinarySearchFunc(rows, uint32(pc-m.Bias)+1, func(row cfa.Row, address uint32) int { return cmp.Compare(row.Address, address) })
			indexes = append(indexes, max(next-2, 0), max(next-1, 0))
		}
	}
	slices.Sort(indexes)
	indexes = slices.Compact(indexes)
	for i, index := range indexes {
		rules = append(rules, rows[index])
		if index+1 < len(rows) && (i+1 == len(indexes) || indexes[i+1] != index+1) {
			rules = append(rules, cfa.Row{Address: rows[index+1].Address})
		}
	}
	return rules
}

// close delivers the pending walks.
func (c *capturer) close() error {
	err := c.reader.Flush()
	c.done.Wait()
	return cmp.Or(err, c.reader.Close())
}
