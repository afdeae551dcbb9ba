package hotspot

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

type symbolMap map[string]uintptr

func (s symbolMap) Lookup(name string) (Address, bool) {
	address, ok := s[name]
	return Address(address), ok
}

// openChild reads a JVM that the test started, which needs no privileges.
func openChild(t testing.TB, jvm *jvmtest.JVM) *VM {
	t.Helper()
	vm, err := Open(jvm.Memory(), symbolMap(jvm.LibJVMSymbols()))
	require.NoError(t, err)
	return vm
}

func threadNames(t *testing.T, vm *VM) []string {
	t.Helper()
	threads, err := vm.Threads()
	require.NoError(t, err)
	var names []string
	for _, thread := range threads {
		if name, err := vm.ThreadName(thread, vm.TID(thread)); err == nil {
			names = append(names, name)
		}
	}
	return names
}

var awkwardThreads = []string{"a name that is much longer than fifteen bytes", "café", "😀 <script>;../\x00end"}

func TestOpen(t *testing.T) {
	jvmtest.Each(t, func(t *testing.T, jdk jvmtest.JDK) {
		jvm := jvmtest.Start(t, jdk, jvmtest.Program{Main: "Names"})
		vm := openChild(t, jvm)
		assert.Subset(t, threadNames(t, vm), awkwardThreads)

		truth, runtime := strings.Split(jvm.Await("truth vm"), "|"), vm.Runtime()
		assert.Equal(t, truth, []string{runtime.VMName, runtime.VMVersion, runtime.Version})

		layout, err := vm.Layout()
		require.NoError(t, err)
		assert.NotZero(t, layout.Thread.Slot)
		assert.Less(t, layout.Interpreter.ReturnsBegin, layout.Interpreter.ReturnsEnd)
		assert.Equal(t, jdk.Version >= 21, layout.Continuation.Entry != 0)
		framed := 0
		for _, entry := range layout.Interpreter.Entries {
			if entry.Pop != 0 {
				framed++
			}
		}
		assert.GreaterOrEqual(t, framed, 4, "plain and native methods, each also synchronized")
	})
}

func TestThreadNamesInEveryObjectFormat(t *testing.T) {
	for _, flags := range []string{"-XX:-UseCompressedOops", "-XX:+UseCompactObjectHeaders", "-XX:+UseZGC", "-XX:-CompactStrings"} {
		t.Run(flags, func(t *testing.T) {
			jvm := jvmtest.Start(t, jvmtest.Version(t, 25), jvmtest.Program{Main: "Names", Flags: []string{flags}})
			assert.Subset(t, threadNames(t, openChild(t, jvm)), awkwardThreads)
		})
	}
}

// A reference that a GC has outdated can lead to any object.
func TestAnArrayOfBytesIsNoName(t *testing.T) {
	vm := openChild(t, jvmtest.Start(t, jvmtest.Version(t, 11), jvmtest.Program{Main: "Names", Flags: []string{"-XX:+UnlockExperimentalVMOptions", "-XX:+UseEpsilonGC"}}))
	threads, err := vm.Threads()
	require.NoError(t, err)
	r := vm.reader()
	name := vm.reference(r, vm.threadObject(r, threads[0]), vm.threads.name)
	require.NotEmpty(t, vm.stringText(r, name))
	require.NoError(t, r.err)
	vm.stringText(r, vm.reference(r, name, vm.objects.stringValue))
	assert.ErrorIs(t, r.err, ErrCorrupt)
}

// A reference that a GC has outdated can also lead to another string.
func TestNoStrayNameShowsAHiddenThread(t *testing.T) {
	for _, name := range []string{"", "committed", "main"} {
		hidden, sure := hiddenByName(name)
		assert.True(t, hidden, name)
		assert.False(t, sure, name)
	}
}

func TestMissingFieldIsNamed(t *testing.T) {
	vm := openChild(t, jvmtest.Start(t, jvmtest.Default(t), jvmtest.Program{Main: "Names"}))
	delete(vm.tables.fields, "nmethod::_orig_pc_offset")
	_, err := vm.Layout()
	require.ErrorIs(t, err, ErrUnsupported)
	assert.ErrorContains(t, err, "nmethod::_orig_pc_offset")
}

func TestLibraryThatIsNotHotSpot(t *testing.T) {
	_, err := Open(strings.NewReader(""), symbolMap{})
	assert.ErrorIs(t, err, ErrNotHotSpot)
}
