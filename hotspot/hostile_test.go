package hotspot

import (
	"encoding/binary"
	"io"
	"math/rand/v2"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// fickleMemory is a real JVM's, except that some reads give other values, and never the same ones twice.
type fickleMemory struct {
	memory io.ReaderAt
	random *rand.Rand
	// One in this many reads lies. Zero is none.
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
	pc Address
	id Cookie
}

// compilations finds some of the nmethods in the code cache.
func compilations(t testing.TB, vm *VM) (found []compilation) {
	code, err := vm.NewCode()
	require.NoError(t, err)
	for _, heap := range code.heaps {
		for pc := heap.Low; pc < min(heap.High, heap.Low+4<<20); pc += 2048 {
			r := vm.reader()
			blob := code.blobAt(r, pc)
			if r.cString(r.pointer(blob.Add(vm.code.Name))) == "nmethod" {
				found = append(found, compilation{pc, Cookie(r.u32(blob.Add(vm.code.CompileID)))})
			}
		}
	}
	require.NotEmpty(t, found)
	return found[:min(len(found), 40)]
}

// readEverything returns how many frames it named.
func readEverything(t *testing.T, vm *VM, targets []compilation) (named int) {
	valid := func(text string, _ ...error) { require.True(t, utf8.ValidString(text), "%q", text) }
	valid(vm.Runtime().Version)
	valid(vm.PerfText("sun.gc.lastCause"))
	_, _ = vm.Layout()
	_, _ = vm.EventLayout()
	_, _ = vm.LockLayout()
	threads, _ := vm.Threads()
	for _, thread := range threads[:min(len(threads), 20)] {
		valid(vm.ThreadName(thread, vm.TID(thread)))
		valid(vm.VMThreadName(thread, vm.TID(thread)))
	}
	code, err := vm.NewCode()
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

// FuzzMemoryThatLies runs the whole reader on the oldest and the newest JDK. The seed chooses the lies.
func FuzzMemoryThatLies(f *testing.F) {
	type target struct {
		memory       io.ReaderAt
		symbols      symbolMap
		compilations []compilation
	}
	var targets []target
	jdks := jvmtest.All(f)
	for _, jdk := range []jvmtest.JDK{jdks[0], jdks[len(jdks)-1]} {
		jvm := jvmtest.Start(f, jdk, jvmtest.Obey("-Xbatch"))
		jvm.Do("alpha", 50)
		targets = append(targets, target{jvm.Memory(), jvm.LibJVMSymbols(), compilations(f, openChild(f, jvm))})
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
		if vm, err := Open(memory, target.symbols); err == nil || rarity == 0 {
			require.NoError(t, err)
			memory.rarity = rarity
			named := readEverything(t, vm, target.compilations)
			require.True(t, named > 0 || rarity > 0, "nothing was named without lies")
		}
		require.Less(t, memory.reads, 500_000)
		require.Less(t, memory.bytes, 512<<20)
	})
}
