package stacks

import (
	"os"
	"testing"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/link"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/arch/x86/x86asm"

	"github.com/jvmtap/jvmtap/internal/elf/native"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

// The kernel emulates pushes, calls and jumps. It single-steps every other instruction, in a page of its own.
var trapKinds = map[string]func(x86asm.Inst) bool{
	"emulated": func(in x86asm.Inst) bool { return in.Op == x86asm.PUSH },
	"single-stepped": func(in x86asm.Inst) bool {
		return in.Op == x86asm.MOV || in.Op == x86asm.SUB || in.Op == x86asm.POP || in.Op == x86asm.LEAVE || in.Op == x86asm.RET
	},
}

// probeInstructions puts a uprobe that does nothing on some instructions of a function in libjvm.
func probeInstructions(t *testing.T, jvm *jvmtest.JVM, function string, chosen func(x86asm.Inst) bool) {
	path := jvm.JDK.LibJVM(t)
	library, err := os.Open(path)
	require.NoError(t, err)
	defer library.Close()
	file, err := native.Open(library)
	require.NoError(t, err)
	symbol, ok := file.Lookup(function)
	require.True(t, ok, function)
	code := make([]byte, symbol.Size)
	require.NoError(t, file.Read(symbol.Address, code))
	var options link.UprobeMultiOptions
	var symbols []string
	for offset := 0; offset < len(code); {
		in, err := x86asm.Decode(code[offset:], 64)
		require.NoError(t, err)
		if chosen(in) {
			symbols, options.Offsets = append(symbols, function), append(options.Offsets, uint64(offset))
		}
		offset += in.Len
	}
	require.NotEmpty(t, symbols)
	program, err := ebpf.NewProgram(&ebpf.ProgramSpec{
		Type: ebpf.Kprobe, AttachType: ebpf.AttachTraceUprobeMulti, Instructions: asm.Instructions{asm.Mov.Imm(asm.R0, 0), asm.Return()},
	})
	require.NoError(t, err)
	defer program.Close()
	executable, err := link.OpenExecutable(path)
	require.NoError(t, err)
	options.PID = uint32(jvm.PID)
	probes, err := executable.UprobeMulti(symbols, program, &options)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, probes.Close()) })
}

func TestSamplesInsideAUprobesTrap(t *testing.T) {
	jdks := jvmtest.All(t)
	for kind, chosen := range trapKinds {
		for _, jdk := range []jvmtest.JDK{jdks[0], jdks[len(jdks)-1]} {
			t.Run(kind+"/"+jdk.String(), func(t *testing.T) {
				jvm := jvmtest.Launch(t, jdk, hardProgram(hardCase{mode: "leaves"}))
				recording := observe(t, fastest, jvm)
				probeInstructions(t, jvm, "_ZN2os13javaTimeNanosEv", chosen)
				var trapped record.Samples
				recording.Until("samples in the traps", func() bool {
					trapped = recording.Samples(jvm.PID, model.CPU).OfThreads("work").Where(func(s model.Sample) bool { return s.Stack[0].Kind == model.Kernel })
					return trapped.Count() >= 3000
				})
				right := matching(trapped.Where(record.IsWhole), `os::javaTimeNanos Hard.(clock Hard.)?leaves `)
				inClock := matching(trapped, `javaTimeNanos|unwind failed`)
				assert.Greater(t, trapped.Percent(inClock), 50.0, "%s", trapped)
				logBroken(t, inClock)
				assert.GreaterOrEqual(t, inClock.Percent(right), 99.9, "%s", inClock)
				t.Logf("%d of %d samples in the traps are right", right.Count(), inClock.Count())
			})
		}
	}
}
