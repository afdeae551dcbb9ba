package native

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const kallsyms = `0000000000001000 A percpu_variable
ffffffff81000000 T first
ffffffff81000000 T its_alias
ffffffff81000030 T __pfx_second
ffffffff81000040 t second
ffffffff81000080 W weak
ffffffff81000100 T _etext
ffffffff81000200 D data
ffffffffc0002000 t late	[module]
ffffffffc0001000 t early	[module]
ffffffffc0001100 d module_data	[module]
ffffffffc0001800 t bpf_prog_0123	[bpf]
`

func TestKernelNames(t *testing.T) {
	k, err := parseKallsyms(strings.NewReader(kallsyms))
	require.NoError(t, err)
	for address, want := range map[KernelAddress]string{
		0x1000: "", 0x81000000: "", 0xffffffff80ffffff: "",
		0xffffffff81000000: "first", 0xffffffff8100007f: "second", 0xffffffff81000080: "weak",
		0xffffffff81000100: "", 0xffffffff81000200: "",
		0xffffffffc0001010: "early", 0xffffffffc0001100: "", 0xffffffffc0001810: "",
		0xffffffffc0002010: "late", 0xffffffffc1000000: "",
	} {
		got, ok := k.Name(address)
		assert.Equal(t, want, got, "%#x", address)
		assert.Equal(t, want != "", ok)
	}
}

func TestHiddenKernelAddresses(t *testing.T) {
	_, err := parseKallsyms(strings.NewReader("0000000000000000 T first\n0000000000000000 t second\n"))
	assert.ErrorIs(t, err, ErrKernelAddressesHidden)
}

func TestRandomKernelTable(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	want := map[KernelAddress]string{}
	var text strings.Builder
	for _, i := range random.Perm(5000) {
		address := kernelBase + KernelAddress(16*i)
		want[address] = fmt.Sprint(strings.Repeat("f", random.IntN(200)), i)
		fmt.Fprintf(&text, "%x t %s\n", address, want[address])
	}
	k, err := parseKallsyms(strings.NewReader(text.String()))
	require.NoError(t, err)
	for address, name := range want {
		got, _ := k.Name(address + KernelAddress(random.IntN(16)))
		require.Equal(t, name, got)
	}
}

// Without privileges this checks the refusal instead.
func TestRunningKernel(t *testing.T) {
	before, _, found := strings.Cut(string(contents(t, "/proc/kallsyms")), " T schedule\n")
	require.True(t, found)
	address := KernelAddress(parseHex(t, before[len(before)-16:]))
	k, err := LoadKernelSymbols()
	if address == 0 {
		require.ErrorIs(t, err, ErrKernelAddressesHidden)
		return
	}
	require.NoError(t, err)
	name, _ := k.Name(address + 1)
	assert.Equal(t, "schedule", name)
}

func TestKernelBuildID(t *testing.T) {
	notes, err := os.ReadFile("/sys/kernel/notes")
	if !errors.Is(err, os.ErrNotExist) {
		require.NoError(t, err)
	}
	_, after, _ := strings.Cut(string(notes), "\x14\x00\x00\x00\x03\x00\x00\x00GNU\x00")
	assert.Equal(t, fmt.Sprintf("%x", after[:min(len(after), 20)]), KernelBuildID())
}
