package exit

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// report has the layout of an hs_err file. Each "secret" is where a real one has text that must not be exported.
const report = `#
# A fatal error has been detected by the Java Runtime Environment:
#
#  Internal Error (debug.cpp:271), pid=7, tid=8
#  fatal error: OutOfMemory encountered: Java heap space
#
# Problematic frame:
# C  [libzip.so+0x12f0]  inflate+0x20
# Core dump will be written. Default location: /secret/core
#

---------------  S U M M A R Y ------------

Command Line: -Dpassword=secret App

---------------  T H R E A D  ---------------

Current thread (0x00007fb314019310):  JavaThread "work "1"" daemon [_thread_in_native, id=8, stack(0x00007fb319ed2000,0x00007fb319fd2000)]

Register to memory mapping:
C is pointing into object: "secret"

Native frames: (J=compiled Java code, j=interpreted, Vv=VM code, C=native code)
C  [libzip.so+0x12f0]  inflate+0x20
C  0x00007fb303d38cc6
J 12 c2 App.unpack([B)V (9 bytes) @ 0x00007fb303d38cc6 [0x00007fb303d38c00+0x00000000000000c6]
Java frames: (J=compiled Java code, j=interpreted, Vv=VM code)
j  App$$Lambda+0x00007f1d04000c08.run()V+0
v  ~StubRoutines::call_stub 0x00007fb303d38cc6

Top of Stack: (sp=0x00007fcf799fe880)
V secret

---------------  P R O C E S S  ---------------

Environment Variables:
Java frames: secret
j secret
`

func TestOnlyTheFailingThreadIsTaken(t *testing.T) {
	assert.Equal(t, crash{
		pid: 7, cause: "Internal Error (debug.cpp:271): fatal error: OutOfMemory encountered: Java heap space",
		frame: "C  [libzip.so+0x12f0]  inflate+0x20", thread: `work "1"`,
		native: []string{"C  [libzip.so+0x12f0]  inflate+0x20", "C  [address]", "J 12 c2 App.unpack([B)V (9 bytes)"},
		java:   []string{"j  App$$Lambda.run()V+0", "v  ~StubRoutines::call_stub"},
	}, parseCrash(report))
}

func TestAFailedMallocAndAThreadOfTheVMAreRead(t *testing.T) {
	c := parseCrash("# Native memory allocation (mmap) failed to map 65536 bytes.\n#  Out of Memory Error (os_linux.cpp:2), pid=1, tid=0x7f\n" +
		"-----\nCurrent thread (0x7f):  VMThread [stack: 0x1,0x2] [id=9]\n")
	assert.Equal(t, crash{pid: 1, cause: "Out of Memory Error (os_linux.cpp:2): Native memory allocation (mmap) failed to map 65536 bytes.", thread: "VMThread"}, c)
}

func TestNoAddressIsKept(t *testing.T) {
	c := parseCrash("#  Internal Error (0x7f31a2b4c5d6), pid=1, tid=2\n#  guarantee(ok) failed: oop 0x7ffe0010 at 00007f31a2b4c5d6 has 137438953472 bytes\n" +
		"# Problematic frame:\n# C  0x00007F31A2B4C5D6\n-----\nNative frames: (J=compiled)\nV  [libjvm.so+0xf508c0]  Unsafe_PutInt+0xa0\n" +
		"C  [0x7f31a2b4c5d6]\nJ 1 c1 App.run()V @ 0x00007f31a2")
	assert.Equal(t, crash{
		pid: 1, cause: "Internal Error ([address]): guarantee(ok) failed: oop [address] at [address] has 137438953472 bytes", frame: "C  [address]",
		native: []string{"V  [libjvm.so+0xf508c0]  Unsafe_PutInt+0xa0", "C  [[address]]", "J 1 c1 App.run()V @ [address]"},
	}, c)
}

func TestAFileThatBreaksOffRevealsNothing(t *testing.T) {
	for end := range len(report) {
		require.NotContains(t, fmt.Sprint(parseCrash(report[:end])), "secret")
		require.NotContains(t, fmt.Sprint(parseCrash(report[:end])), "0x00007f")
	}
}

func requireBoundedText(t *testing.T, text string) {
	c := parseCrash(text)
	all := c.cause + c.frame + c.thread + strings.Join(c.native, "") + strings.Join(c.java, "")
	require.True(t, utf8.ValidString(all))
	require.False(t, strings.ContainsFunc(all, unicode.IsControl))
	require.LessOrEqual(t, len(c.stacks()), 64<<10)
}

func TestAnyTextGivesBoundedPrintableText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	noise := []string{"\x1b[2J", "\xff", strings.Repeat("é", 400), "\n", strings.Repeat("\nj  "+strings.Repeat("x", 400), 120)}
	for range 200 {
		text := report
		for range 4 {
			at := random.IntN(len(text))
			text = text[:at] + noise[random.IntN(len(noise))] + text[at:]
		}
		requireBoundedText(t, text)
	}
}

func FuzzParseCrash(f *testing.F) {
	f.Add(report)
	f.Fuzz(requireBoundedText)
}

func TestErrorFilesAreTriedInTheJVMsOrder(t *testing.T) {
	assert.Equal(t, []string{"/logs/100%p-7.log", "hs_err_pid7.log", "/tmp/hs_err_pid7.log"}, errorFiles("/logs/100%%p-%p.log", 7))
}
