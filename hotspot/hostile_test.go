package hotspot_test

import (
	"encoding/binary"
	"io"
	"math/rand/v2"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/hotspot"
	"github.com/jvmtap/jvmtap/hotspot/codecache"
	"github.com/jvmtap/jvmtap/hotspot/internal/hotspottest"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// fickleMemory is a real JVM's memory, except that some reads return random wrong values.
type fickleMemory struct {
	memory io.ReaderAt
	random *rand.Rand
	// One in this many reads is wrong. Zero means none.
	rarity       int
	reads, bytes int
}

func (m *fickleMemory) ReadAt(p []byte, at int64) (int, error) {
	m.reads, m.bytes = m.reads+1, m.bytes+len(p)
	n, err := m.memory.ReadAt(p, at)
	if n == 0 || m.rarity == 0 || m.random.IntN(m.rarity) != 0 {
		return n, err
	}
	for range 1 + n/128 {
		place := m.random.IntN(n) &^ 3
		lies := []uint64{0, 1<<64 - 1, 1<<31 - 1, 1 << 31, uint64(at), uint64(at) + uint64(place), m.random.Uint64() >> m.random.IntN(64)}
		lie := binary.LittleEndian.AppendUint64(nil, lies[m.random.IntN(len(lies))])
		copy(p[place:n], lie[:1<<m.random.IntN(4)])
	}
	return n, err
}

type compilation struct {
	pc remote.Address
	id codecache.Cookie
}

// compilations finds some of the nmethods in the code cache.
func compilations(t testing.TB, vm *hotspot.VM) (found []compilation) {
	heaps, err := vm.Code.Heaps()
	require.NoError(t, err)
	for _, heap := range heaps {
		// A zero in the segment map marks the first segment of a blob.
		for segment, back := range vm.NewReader().UpTo(heap.SegmentMap, 1<<15) {
			r, blob := vm.NewReader(), (heap.Low + remote.Address(segment)<<heap.SegmentShift).Add(vm.Code.Blobs.BlockSize)
			if back == 0 && r.CString(r.Pointer(blob.Add(vm.Code.Blobs.Name))) == "nmethod" {
				middle := blob.Add(remote.Offset(r.I32(blob.Add(vm.Code.Blobs.Size)) / 2))
				found = append(found, compilation{middle, codecache.Cookie(r.U32(blob.Add(vm.Code.Blobs.CompileID)))})
			}
		}
	}
	require.NotEmpty(t, found)
	return found[:min(len(found), 40)]
}

// readEverything calls the readers of layouts, threads and code, and returns how many frames it named.
func readEverything(t *testing.T, vm *hotspot.VM, targets []compilation) (named int) {
	valid := func(text string, _ ...error) { require.True(t, utf8.ValidString(text), "%q", text) }
	valid(vm.Runtime().Version)
	valid(vm.PerfText("sun.gc.lastCause"))
	_, _ = vm.Layout()
	_, _ = vm.EventLayout()
	_, _ = vm.NewLocks(nil)
	_, _ = vm.NewExecutors().Pools(1)
	threads, _ := vm.JavaThreads.List()
	for _, thread := range threads[:min(len(threads), 20)] {
		valid(vm.JavaThreads.Name(thread, vm.JavaThreads.TID(thread)))
		valid(vm.JavaThreads.NativeName(thread, vm.JavaThreads.TID(thread)))
	}
	code, err := vm.Code.NewResolver()
	if err != nil {
		return 0
	}
	valid(code.StubName(targets[0].pc - 4096))
	for _, target := range targets {
		nmethod, err := code.NMethod(target.pc, target.id)
		if err != nil {
			continue
		}
		for _, scope := range code.Scopes(nmethod, nmethod.Attribute(target.pc)) {
			if scope.Method != nil {
				valid(scope.Method.Class + scope.Method.Name + scope.Method.Descriptor + scope.Method.SourceFile)
				scope.Method.Line(scope.BCI)
				named++
			}
		}
	}
	return named
}

// FuzzMemoryThatLies runs the readers on the oldest and the newest JDK. The seed chooses the wrong values.
func FuzzMemoryThatLies(f *testing.F) {
	type target struct {
		memory       io.ReaderAt
		symbols      hotspottest.Symbols
		compilations []compilation
	}
	var targets []target
	jdks := jvmtest.All(f)
	for _, jdk := range []jvmtest.JDK{jdks[0], jdks[len(jdks)-1]} {
		jvm := jvmtest.Start(f, jdk, jvmtest.Obey("-Xbatch"))
		jvm.Do("alpha", 50)
		targets = append(targets, target{jvm.Memory(), jvm.LibJVMSymbols(), compilations(f, hotspottest.Open(f, jvm))})
	}
	for seed := range uint64(96) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		target := targets[seed%2]
		rarity := []int{0, 3, 30, 300}[seed/2%4]
		memory := &fickleMemory{memory: target.memory, random: rand.New(rand.NewPCG(seed, 0))}
		if liesFromTheStart := seed/8%2 == 0; liesFromTheStart {
			memory.rarity = rarity
		}
		if vm, err := hotspot.Open(memory, target.symbols); err == nil || rarity == 0 {
			require.NoError(t, err)
			memory.rarity = rarity
			named := readEverything(t, vm, target.compilations)
			require.True(t, named > 0 || rarity > 0, "nothing was named without lies")
		}
		require.Less(t, memory.reads, 500_000)
		require.Less(t, memory.bytes, 512<<20)
	})
}
