package inlining

import (
	"encoding/hex"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/arch/x86/x86asm"
)

func TestDecodeAgreesWithX86asm(t *testing.T) {
	random, compared := rand.NewChaCha8([32]byte{}), 0
	prefixes := [][]byte{{}, {0x48}, {0x66}, {0x66, 0x41}, {0xf3, 0x48}, {0x0f}, {0x66, 0x0f}, {0xf2, 0x44, 0x0f}, {0x66, 0x0f, 0x38}, {0x66, 0x0f, 0x3a}}
	for i := range 50_000 {
		code := make([]byte, 32)
		_, _ = random.Read(code) // It never fails.
		prefix := prefixes[i%len(prefixes)]
		copy(code, prefix)
		// x86asm is not to be trusted with VEX, nor with prefixes in an order that no assembler writes.
		if opcode := code[len(prefix)]; oneByteOperands[opcode] == 'p' || opcode == 0xc4 || opcode == 0xc5 || opcode == 0x62 {
			continue
		}
		ours := decode(code)
		theirs, err := x86asm.Decode(code, 64)
		distance, relative := theirs.Args[0].(x86asm.Rel)
		if err != nil || theirs.Op == 0 || theirs.Op == x86asm.UD1 || ours.size == 0 || relative && code[0] == 0x66 {
			continue
		}
		compared++
		require.Equal(t, theirs.Len, ours.size, "% x: %s", code, theirs)
		require.Equal(t, theirs.Op == x86asm.CALL, ours.flow == calls, "%s", theirs)
		if ours.flow == branches || ours.flow == jumps {
			require.EqualValues(t, distance, ours.distance, "%s", theirs)
		}
	}
	assert.Greater(t, compared, 20_000)
}

func TestDecodeKnowsVectorInstructions(t *testing.T) {
	for text, digits := range map[string]string{
		"vzeroupper":                       "c5f877",
		"vmovdqu 0x10(%rsi,%rax),%ymm0":    "c5fe6f440610",
		"vpshufd $1,%xmm0,%xmm1":           "c5f970c801",
		"shlx %ecx,%eax,%edx":              "c4e271f7d0",
		"vextracti128 $1,%ymm0,%xmm1":      "c4e37d39c101",
		"vmovdqu64 0x40(%rsi),%zmm0":       "62f1fe486f4601",
		"vpternlogd $0xff,%zmm0,%zmm0,...": "62f37d4825c0ff",
	} {
		code, err := hex.DecodeString(digits)
		require.NoError(t, err)
		assert.Equal(t, len(code), decode(append(code, 0x90)).size, text)
		assert.Zero(t, decode(code[:len(code)-1]).size, text)
	}
}

func TestDecodeRefusesAPX(t *testing.T) {
	for _, code := range []string{"\x62\xf4\x64\x18\xff\xf0", "\xd5\x08\x50"} {
		assert.Zero(t, decode([]byte(code+"\x90\x90")).size, "% x", code)
	}
}
