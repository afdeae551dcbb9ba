package probesite

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/elf/native"
	"github.com/jvmtap/jvmtap/internal/elf/usdt"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// timed has the functions whose duration is measured. Each row must match in every JDK.
var timed = [][]string{
	{"Unsafe_Park"}, {"_ZN6Parker4parkEbl"}, {"JVM_Sleep"}, {"JVM_MonitorWait"}, {"_ZN13ObjectMonitor4waitElb"},
	{"_ZN13ObjectMonitor6EnterIE", "_ZN13ObjectMonitor26enter_with_contention_markE"},
	{"_ZN12VM_Operation8evaluateEv"}, {"_ZN8VMThread7executeE"},
}

var entered = strings.Fields(`
	_ZN15GCMemoryManager8gc_beginE _ZN15GCMemoryManager6gc_endE _ZN8GCTracer15report_gc_startE _ZN8GCTracer13report_gc_endE
	_ZN20SafepointSynchronize5beginEv _ZN20SafepointSynchronize3endEv _ZN14RuntimeService29record_safepoint_synchronizedE
	_ZN14RuntimeService20record_safepoint_endE _ZN19ClassLoadingService19notify_class_loadedE
	_ZN19ClassLoadingService21notify_class_unloadedE _ZN13InstanceKlass22call_class_initializerE
	_ZN13InstanceKlass27call_class_initializer_implE _ZN13InstanceKlass35set_initialization_state_and_notifyE
	_ZN13InstanceKlass40set_initialization_state_and_notify_implE _ZN10JavaThread3runEv _ZN10JavaThread4exitE
	Unsafe_Unpark _ZN6Parker6unparkEv JVM_Yield _ZN13CompileBroker25invoke_compiler_on_methodE
	_ZN13CompileBroker18collect_statisticsE _ZN9CodeCache6commitE _ZN9CodeCache4freeE _ZN7nmethod5purgeE _ZN7nmethod5flushEv
	_ZN14Deoptimization13uncommon_trapE _ZN14Deoptimization17fetch_unroll_infoE _ZN14Deoptimization13unpack_framesE
	_ZN11AllocTracer27send_allocation_in_new_tlabE _ZN11AllocTracer33send_allocation_in_new_tlab_eventE
	_ZN11AllocTracer28send_allocation_outside_tlabE _ZN11AllocTracer34send_allocation_outside_tlab_eventE
	JVM_FillInStackTrace _Z25report_java_out_of_memoryPKc JVM_VirtualThreadPinnedEvent`)

var (
	objdumpLine  = regexp.MustCompile(`(?m)^ *([0-9a-f]+):\t(.*)$`)
	emulatedText = regexp.MustCompile(`^(push +%r|nop *$|(j[a-z]+|callq?) +[0-9a-f])`)
	returnText   = regexp.MustCompile(`^(repz )?ret`)
)

// disassemble returns objdump's text by address. It gets the bare bytes, because loading libjvm's
// symbols for each function would take most of a minute.
func disassemble(t *testing.T, f *native.File, fn native.Symbol) map[native.Address]string {
	code := make([]byte, fn.Size)
	require.NoError(t, f.Read(fn.Address, code))
	path := filepath.Join(t.TempDir(), "code")
	require.NoError(t, os.WriteFile(path, code, 0o600))
	output := run(t, "objdump", "-D", "-z", "-b", "binary", "-m", "i386:x86-64", "--no-show-raw-insn", path)
	listing := map[native.Address]string{}
	for _, match := range objdumpLine.FindAllStringSubmatch(output, -1) {
		listing[parseHex(t, match[1])+fn.Address] = match[2]
	}
	return listing
}

func checkFunction(t *testing.T, f *native.File, fn native.Symbol) {
	listing := disassemble(t, f, fn)
	addresses := slices.Sorted(maps.Keys(listing))
	p, err := decodePart(f, fn)
	require.NoError(t, err, fn.Name)
	require.Len(t, p.code, len(addresses), fn.Name)
	for i, in := range p.code {
		require.Equal(t, addresses[i], in.address, fn.Name)
		require.Equal(t, emulatedText.MatchString(listing[in.address]), in.emulated, listing[in.address])
	}

	entry, err := Entry(f, fn)
	require.NoError(t, err)
	require.Contains(t, listing, entry.Address, fn.Name)
	if !entry.Emulated {
		t.Logf("%s is entered by single-stepping %q", fn.Name, listing[entry.Address])
	}

	exits, err := Exits(f, fn)
	require.NoError(t, err)
	// In address order, every site is followed by an exit before the next site, and every return has a site.
	pending := false
	for i, address := range addresses {
		if slices.ContainsFunc(exits, func(s Site) bool { return s.Address == address }) {
			require.False(t, pending, "%s has two sites for one exit", fn.Name)
			pending = true
		}
		switch text := listing[address]; {
		case returnText.MatchString(text):
			require.True(t, pending, "%s has no site for the return at %#x", fn.Name, address)
			pending = false
		case strings.HasPrefix(text, "jmp"):
			pending = false
		case strings.HasPrefix(text, "jne") && i > 0 && strings.Contains(listing[addresses[i-1]], "%fs:0x28"):
			// The stack protector's branch is taken only to abort.
		case strings.HasPrefix(text, "j"), strings.HasPrefix(text, "call"):
			require.False(t, pending, "%s has a site before %q", fn.Name, text)
		}
	}
	for _, site := range exits {
		require.True(t, !p.holds(site.Address) || listing[site.Address] != "", "%s: %#x", fn.Name, site.Address)
	}
}

func TestHookedFunctionsAgreeWithObjdump(t *testing.T) {
	for _, jdk := range append(jvmtest.All(t), jvmtest.System(t)) {
		t.Run(jdk.String(), func(t *testing.T) {
			t.Parallel()
			path := jdk.LibJVM(t)
			f := open(t, path)
			if f.Stripped() {
				jvmtest.Missing(t, "the symbol table of "+path)
			}
			functions := func(prefixes []string) []native.Symbol {
				return slices.DeleteFunc(f.WithPrefix(prefixes...), func(s native.Symbol) bool { return strings.Contains(s.Name, ".") })
			}
			for _, prefixes := range timed {
				require.NotEmpty(t, functions(prefixes), prefixes)
				for _, fn := range functions(prefixes) {
					checkFunction(t, f, fn)
				}
			}
			require.GreaterOrEqual(t, len(functions(entered)), 25)
			for _, fn := range functions(entered) {
				checkFunction(t, f, fn)
			}
		})
	}
}

func TestUSDTSitesAreNops(t *testing.T) {
	f := open(t, jvmtest.System(t).LibJVM(t))
	probes, err := usdt.Probes(f)
	require.NoError(t, err)
	if len(probes) == 0 {
		jvmtest.Missing(t, "a system JDK with USDT notes")
	}
	for _, probe := range probes {
		assert.True(t, IsNop(f, probe.Address), probe.Name)
	}
}
