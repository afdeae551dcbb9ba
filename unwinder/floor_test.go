package unwinder

import (
	"fmt"
	"slices"
	"testing"

	"github.com/cilium/ebpf/asm"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Newer kernels allow deeper calls and pack frames tighter, so loading the programs there says nothing of Linux 6.1.
func TestCallsFitTheOldestKernel(t *testing.T) {
	const maxCallFrames, maxStackBytes, frameAlignment = 8, 512, 32
	spec, err := loadBpf()
	require.NoError(t, err)
	require.NotEmpty(t, spec.Programs)
	for name, program := range spec.Programs {
		functions := functionsOf(program.Instructions)
		require.Contains(t, functions, name)
		if name != "on_exit" { // It walks no stack.
			require.Greater(t, len(functions), 1, name)
		}
		var visit func(name, chain string, frames, bytes int64)
		visit = func(name, chain string, frames, bytes int64) {
			size := (max(functions[name].stack, 1) + frameAlignment - 1) / frameAlignment * frameAlignment
			chain = fmt.Sprintf("%s %s(%d)", chain, name, functions[name].stack)
			if assert.True(t, frames < maxCallFrames && bytes+size <= maxStackBytes, "%d calls take %d bytes of stack:%s", frames+1, bytes+size, chain) {
				for _, callee := range functions[name].callees {
					visit(callee, chain, frames+1, bytes+size)
				}
			}
		}
		visit(name, "", 0, 0)
	}
}

type function struct {
	// callees include callbacks.
	callees []string
	stack   int64
}

func functionsOf(program asm.Instructions) map[string]*function {
	functions := map[string]*function{}
	var f *function
	for i, instruction := range program {
		if instruction.Symbol() != "" {
			f = &function{}
			functions[instruction.Symbol()] = f
		}
		switch {
		case instruction.IsFunctionReference():
			if !slices.Contains(f.callees, instruction.Reference()) {
				f.callees = append(f.callees, instruction.Reference())
			}
		case instruction.Src == asm.RFP && instruction.OpCode.Class().IsALU():
			// r1 = r10; r1 += -8
			f.stack = max(f.stack, -program[i+1].Constant)
		case instruction.Src == asm.RFP || instruction.Dst == asm.RFP:
			f.stack = max(f.stack, -int64(instruction.Offset))
		}
	}
	return functions
}
