package x86

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/hotspot/remote"
)

// evaluateGetter calls code with a pointer to the words 100, 30 and 2.
func evaluateGetter(code []byte) (int64, error) {
	const codeAt, objectAt = remote.PageSize, 2 * remote.PageSize
	memory := make([]byte, 3*remote.PageSize)
	copy(memory[codeAt:objectAt], code)
	for i, word := range []uint64{100, 30, 2} {
		binary.LittleEndian.PutUint64(memory[objectAt+i*remote.WordSize:], word)
	}
	r := &remote.Reader{Memory: bytes.NewReader(memory)}
	value := Getters{}.Call(r, codeAt, objectAt)
	return value, r.Err
}

var knownGetters = []struct {
	assembly, code string
	want           int64
}{
	{"endbr64; mov (%rdi),%rax; sub 8(%rdi),%rax; mov 16(%rdi),%ecx; shl %cl,%rax; ret", "\xf3\x0f\x1e\xfa\x48\x8b\x07\x48\x2b\x47\x08\x8b\x4f\x10\x48\xd3\xe0\xc3", 280},
	{"push %rbp; mov %rsp,%rbp; call 1f; leave; ret; 1: mov 8(%rdi),%rax; ret", "\x55\x48\x89\xe5\xe8\x02\x00\x00\x00\xc9\xc3\x48\x8b\x47\x08\xc3", 30},
	{"mov (%rdi),%rax; cmp 8(%rdi),%rax; cmova 8(%rdi),%rax; ret", "\x48\x8b\x07\x48\x3b\x47\x08\x48\x0f\x47\x47\x08\xc3", 30},
	{"xor %eax,%eax; test %rdi,%rdi; jne 1f; ret; 1: mov $-1,%eax; ret", "\x31\xc0\x48\x85\xff\x75\x01\xc3\xb8\xff\xff\xff\xff\xc3", 0xffffffff},
	{"lea 16(%rdi),%rdx; mov -8(%rdx),%rax; ret", "\x48\x8d\x57\x10\x48\x8b\x42\xf8\xc3", 30},
}

func TestGetters(t *testing.T) {
	for _, getter := range knownGetters {
		value, err := evaluateGetter([]byte(getter.code))
		require.NoError(t, err, getter.assembly)
		assert.Equal(t, getter.want, value, getter.assembly)
	}
}

func TestWhatIsNoGetterIsRefused(t *testing.T) {
	for assembly, code := range map[string]string{
		"mov %rax,(%rdi); ret":     "\x48\x89\x07\xc3",
		"syscall; ret":             "\x0f\x05\xc3",
		"1: jmp 1b":                "\xeb\xfe",
		"1: call 1b":               "\xe8\xfb\xff\xff\xff",
		"mov %fs:0x1000,%rax; ret": "\x64\x48\x8b\x04\x25\x00\x10\x00\x00\xc3",
		"imul %rax,%rax; ret":      "\x48\x0f\xaf\xc0\xc3",
		"int3":                     "\xcc",
	} {
		_, err := evaluateGetter([]byte(code))
		assert.ErrorIs(t, err, remote.ErrCorrupt, assembly)
	}
}

func TestMutatedGettersEnd(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 5000 {
		code := slices.Clone([]byte(knownGetters[i%len(knownGetters)].code))
		for range 1 + random.IntN(3) {
			code[random.IntN(len(code))] = byte(random.Uint32())
		}
		if value, err := evaluateGetter(code); err != nil {
			require.Zero(t, value)
		}
	}
}

func FuzzGetter(f *testing.F) {
	for _, getter := range knownGetters {
		f.Add([]byte(getter.code))
	}
	f.Fuzz(func(t *testing.T, code []byte) {
		if value, err := evaluateGetter(code); err != nil {
			require.Zero(t, value)
		}
	})
}
