package usdt

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/elf/native"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

func probesOf(t *testing.T, path string) []Probe {
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	f, err := native.Open(file)
	require.NoError(t, err)
	probes, err := Probes(f)
	require.NoError(t, err)
	return probes
}

// subRegister spells part of a register by rule, apart from the parser's table.
func subRegister(r Register, size uint8) string {
	if r >= R8 {
		return fmt.Sprintf("r%d%s", r, map[uint8]string{4: "d", 2: "w", 1: "b"}[size])
	}
	word := strings.Fields("ax cx dx bx sp bp si di")[r]
	return map[uint8]string{8: "r" + word, 4: "e" + word, 2: word, 1: strings.TrimSuffix(word, "x") + "l"}[size]
}

// spell writes an argument from its parsed fields, as GCC would.
func spell(a Arg) string {
	size := fmt.Sprintf("%d@", a.Size)
	if a.Signed {
		size = "-" + size
	}
	switch a.Kind {
	case Constant:
		return fmt.Sprintf("%s$%d", size, a.Value)
	case InRegister:
		return size + "%" + subRegister(a.Register, a.Size)
	case InMemory:
		return fmt.Sprintf("%s%d(%%%s)", size, a.Offset, subRegister(a.Register, 8))
	}
	return "unsupported"
}

var readelfNote = regexp.MustCompile(`Provider: (.*)\s+Name: (.*)\s+Location: (\w+), Base: \w+, Semaphore: (\w+)\s+Arguments: ?(.*)`)

func TestNotesAgreeWithReadelf(t *testing.T) {
	if _, err := exec.LookPath("readelf"); err != nil {
		jvmtest.Missing(t, "readelf")
	}
	var total int
	for _, jdk := range append(jvmtest.All(t), jvmtest.System(t)) {
		path := jdk.LibJVM(t)
		cmd := exec.Command("readelf", "-n", path)
		cmd.Env = append(os.Environ(), "LC_ALL=C")
		output, err := cmd.Output()
		require.NoError(t, err)
		want, probes := readelfNote.FindAllStringSubmatch(string(output), -1), probesOf(t, path)
		require.Equal(t, len(want), len(probes), path)
		for i, p := range probes {
			var specs []string
			for _, arg := range p.Args {
				specs = append(specs, spell(arg))
			}
			want[i][5] = strings.ReplaceAll(want[i][5], "@(", "@0(")
			// GCC prints an unsigned constant as signed.
			want[i][5] = regexp.MustCompile(`(^| )4@\$-1\b`).ReplaceAllString(want[i][5], "${1}4@$$4294967295")
			require.Equal(t, want[i][1:], []string{p.Provider, p.Name,
				fmt.Sprintf("0x%016x", p.Address), fmt.Sprintf("0x%016x", p.Semaphore), strings.Join(specs, " ")})
		}
		t.Logf("%s: %d probes", path, len(probes))
		total += len(probes)
	}
	if total == 0 {
		jvmtest.Missing(t, "a JDK with USDT notes")
	}
}

func note(address, base, semaphore uint64, texts string) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, []uint64{address, base, semaphore})
	return append(data, texts...)
}

func TestAddressesFollowTheBase(t *testing.T) {
	for _, test := range []struct {
		semaphore uint64
		base      native.Address
		want      Probe
	}{
		{0x3000, 0x2500, Probe{"p", "n", 0x1500, 0x3500, nil}},
		{0, 0x1f00, Probe{"p", "n", 0xf00, 0, nil}},
		{0x3000, 0, Probe{"p", "n", 0x1000, 0x3000, nil}},
	} {
		got, err := parseProbe(note(0x1000, 0x2000, test.semaphore, "p\x00n\x00\x00"), test.base)
		require.NoError(t, err)
		assert.Equal(t, test.want, got)
	}
}

func TestShortNotesAreRefused(t *testing.T) {
	whole := note(1, 2, 3, "p\x00n\x008@%rax\x00")
	for n := range whole {
		_, err := parseProbe(whole[:n], 0)
		assert.Error(t, err, "%d bytes", n)
	}
}

func TestUnsupportedArgumentKeepsItsNeighbours(t *testing.T) {
	for _, spec := range []string{
		"8@flag(%rip)", "8@16(%rip)", "4@8(%rax,%rbx,4)", "4@(%rax, %rbx)", "8@QWORD PTR [rbp-8]", "1@%ah", "8@%eax", "8f@%xmm0",
		"8@%fs:16", "4@(%eax)", "8@$flag", "8@x@GOTPCREL(%rip)", "3@%rax", "16@%rax", "8@4294967296(%rax)", "8@(%rax", "8@", "@",
	} {
		assert.Equal(t, []Arg{
			{Kind: InRegister, Size: 1, Register: RDI, Spec: "1@%dil"},
			{Spec: spec},
			{Kind: InMemory, Size: 4, Signed: true, Register: RBP, Offset: -60, Spec: "-4@-60(%rbp)"},
		}, parseArgs("1@%dil "+spec+" -4@-60(%rbp)"))
	}
}

func TestConstantsAreExtended(t *testing.T) {
	for spec, want := range map[string]int64{"-4@$-1": -1, "1@$-1": 255, "-1@$255": -1, "8@$0x10": 16, "2@$65537": 1} {
		assert.Equal(t, want, parseArg(spec).Value, spec)
	}
}

func TestRandomArgumentsRoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var want []Arg
		var specs []string
		for range random.IntN(maxArgs + 1) {
			arg := Arg{Kind: Constant + Kind(random.IntN(3)), Size: 1 << random.IntN(4), Signed: random.IntN(2) == 0}
			if arg.Kind == Constant {
				arg.Value = random.Int64N(128)
			} else {
				arg.Register = Register(random.IntN(16))
			}
			if arg.Kind == InMemory {
				arg.Offset = int32(random.Uint32())
			}
			arg.Spec = spell(arg)
			want, specs = append(want, arg), append(specs, arg.Spec)
		}
		require.Equal(t, want, parseArgs(strings.Join(specs, " ")))
	}
}

func FuzzProbe(f *testing.F) {
	f.Add(note(1, 2, 3, "hotspot\x00gc__begin\x001@%r15b -4@-60(%rbp) -4@$-1 8@(%rax, %rbx)\x00"))
	f.Add(note(0, 0, 0, "\x00\x00"+strings.Repeat("@ ", 100)+"\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		probe, _ := parseProbe(data, 0x1000)
		require.LessOrEqual(t, len(probe.Args), maxArgs)
		for _, arg := range probe.Args {
			require.True(t, bytes.Contains(data, []byte(arg.Spec)))
			if arg.Kind != Unsupported {
				again := parseArg(spell(arg))
				again.Spec = arg.Spec
				require.Equal(t, arg, again)
			}
		}
	})
}
