package cli_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

type topMethod struct {
	Name                  string
	Self                  float64 `json:"self_percent"`
	Total                 float64 `json:"total_percent"`
	Interpreted, Compiled float64
}

// sampleTop ends top with Ctrl-C when the JVM has run for long enough.
func sampleTop(t *testing.T, jvm *jvmtest.JVM, cpu time.Duration, args ...string) string {
	t.Helper()
	top := command(t, append([]string{"top", pidOf(jvm), "--duration", "10m", "--frequency", "997"}, args...)...).start()
	top.await(&top.stderr, "sampling")
	jvm.Consume(cpu)
	return top.interrupt()
}

func TestTopShowsTheKnownSplit(t *testing.T) {
	t.Parallel()
	for _, flag := range []string{"-Xmixed", "-Xint"} {
		t.Run(flag, func(t *testing.T) {
			jvm := known(t, "split", flag)
			jvm.Consume(300 * time.Millisecond)
			methods := map[string]topMethod{}
			for _, method := range decode[struct{ Methods []topMethod }](t, sampleTop(t, jvm, 2*time.Second, "--json", "--limit", "1000")).Methods {
				methods[method.Name] = method
			}
			whole := methods["Known.split"].Total
			require.Greater(t, whole, 80.0)
			for name, share := range map[string]float64{"Known.sixty": 60, "Known.thirty": 30, "Known.ten": 10} {
				assert.InDelta(t, share, 100*methods[name].Total/whole, 6, name)
			}
			spin := methods["Known.spin"]
			assert.Greater(t, spin.Self, 0.9*whole)
			if flag == "-Xint" {
				assert.Greater(t, spin.Interpreted, 1000.0)
				assert.Zero(t, spin.Compiled)
			} else {
				assert.Greater(t, spin.Compiled, max(1000, 10*spin.Interpreted))
			}
		})
	}
}

func TestTopShowsGCAndAllocation(t *testing.T) {
	t.Parallel()
	text := sampleTop(t, known(t, "alloc", "-XX:+UseSerialGC", "-Xmn1m"), 2500*time.Millisecond)
	assert.Regexp(t, `(?m)^ +[\d.]+ +[\d.]+ +\. +\. +\d+  \[GC\]$`, text)
	assert.Regexp(t, `(?m)^ +[\d.]+ +[\d.]+[MG] +\d+  work$`, text)
	assert.NotContains(t, text, "\x1b")
}

// openTerminal returns both ends of a terminal of 80 by 24.
func openTerminal(t *testing.T) (emulator, device *os.File) {
	emulator, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	require.NoError(t, err)
	fd := int(emulator.Fd())
	require.NoError(t, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	require.NoError(t, unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Col: 80, Row: 24}))
	number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	require.NoError(t, err)
	device, err = os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, errors.Join(device.Close(), emulator.Close())) })
	return emulator, device
}

func TestTopFitsATerminalAndGivesItBack(t *testing.T) {
	t.Parallel()
	top := command(t, "top", pidOf(known(t, "handles")))
	emulator, device := openTerminal(t)
	before, err := unix.IoctlGetTermios(int(device.Fd()), unix.TCGETS)
	require.NoError(t, err)
	top.Stdin, top.Stdout, top.Env = device, device, append(os.Environ(), "TERM=xterm")
	go io.Copy(&top.stdout, emulator) //nolint:errcheck // It ends with an error when the terminal closes.
	top.start().await(&top.stdout, "Known.handles")
	_, err = emulator.WriteString("q")
	require.NoError(t, err)
	top.exit(0)
	jvmtest.Until(t, "the screen to be left", func() bool { return strings.HasSuffix(top.stdout.String(), "\x1b[?1049l") })
	for screen := range strings.SplitSeq(top.stdout.String(), "\x1b[H") {
		rows := strings.Split(regexp.MustCompile("\x1b\\[[?\\d]*\\w").ReplaceAllString(screen, ""), "\r\n")
		assert.LessOrEqual(t, len(rows), 24)
		for _, row := range rows {
			assert.LessOrEqual(t, len([]rune(row)), 80, row)
		}
	}
	after, err := unix.IoctlGetTermios(int(device.Fd()), unix.TCGETS)
	require.NoError(t, err)
	assert.Equal(t, before, after)
}
