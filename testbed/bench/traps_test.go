package bench

import (
	"encoding/binary"
	"os"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// No counter holds the time of a uprobe's trap, so each is reckoned at what it took in a tight loop.
const (
	emulatedTrap = 800 * time.Nanosecond
	steppedTrap  = 9 * time.Microsecond
)

// trapCost knows the instructions that the kernel emulates: nop, push, and relative jumps and calls.
func trapCost(code [2]byte) time.Duration {
	isPush := func(b byte) bool { return b&0xf8 == 0x50 }
	switch first := code[0]; {
	case first == 0x90, isPush(first), first == 0x41 && isPush(code[1]),
		first == 0xe8, first == 0xe9, first == 0xeb, first&0xf0 == 0x70, first == 0x0f && code[1]&0xf0 == 0x80:
		return emulatedTrap
	default:
		return steppedTrap
	}
}

// traps prices the hits of the collector's sites. Two sites on one instruction of one JVM share a trap.
func (m meter) traps() (cost time.Duration) {
	sites := m.mapNamed("sites")
	defer sites.Close()
	libjvm, err := os.Open(jvmtest.Default(m.b).LibJVM(m.b))
	require.NoError(m.b, err)
	defer libjvm.Close()
	type place struct{ pid, offset int64 }
	hits, programs := map[place]time.Duration{}, m.descriptors("prog_id")
	for id := range m.descriptors("link_id") {
		attached, err := link.NewFromID(link.ID(id))
		require.NoError(m.b, err)
		info, err := attached.Info()
		require.NoError(m.b, err)
		require.NoError(m.b, attached.Close())
		isTimer := ebpf.ProgramType(programs[int64(info.Program)]["prog_type"]) == ebpf.PerfEvent
		require.True(m.b, info.Type != link.PerfEventType || isTimer, "counting traps needs a kernel with uprobe_multi")
		multi := info.UprobeMulti()
		if multi == nil {
			continue
		}
		offsets, _ := multi.Offsets()
		pid, _ := multi.Pid()
		for _, offset := range offsets {
			// A site starts with its count of hits.
			site, err := sites.LookupBytes(uint32(offset.Cookie))
			require.NoError(m.b, err)
			at := place{int64(pid), int64(offset.Offset)}
			hits[at] = max(hits[at], time.Duration(binary.LittleEndian.Uint64(site)))
		}
	}
	for at, count := range hits {
		var code [2]byte
		_, err := libjvm.ReadAt(code[:], at.offset)
		require.NoError(m.b, err)
		cost += count * trapCost(code)
	}
	return cost
}

func (m meter) mapNamed(name string) *ebpf.Map {
	for id := range m.descriptors("map_id") {
		opened, err := ebpf.NewMapFromID(ebpf.MapID(id))
		require.NoError(m.b, err)
		info, err := opened.Info()
		require.NoError(m.b, err)
		if info.Name == name {
			return opened
		}
		require.NoError(m.b, opened.Close())
	}
	m.b.Fatalf("the collector has no map called %s", name)
	return nil
}
