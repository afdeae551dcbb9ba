package jvmtest

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Stripped is a JDK that runs with a copy of its libjvm that has no symbol table. The JDK itself is left as it is.
type Stripped struct {
	JDK    JDK
	LibJVM string
}

// Strip makes the copy. The flags are objcopy's.
func Strip(t testing.TB, jdk JDK, flags ...string) Stripped {
	t.Helper()
	s := Stripped{jdk, filepath.Join(t.TempDir(), "libjvm.so")}
	Binutil(t, "objcopy", append(flags, "--strip-all", jdk.LibJVM(t), s.LibJVM)...)
	return s
}

// Start runs a program in a mount namespace of its own, in which a folder stands for /usr/lib/debug.
// If the folder is "", that is empty.
func (s Stripped) Start(t testing.TB, program Program, debugDir string) *JVM {
	t.Helper()
	RequireRoot(t)
	if debugDir == "" {
		debugDir = t.TempDir()
	}
	const script = `mount --bind "$0" "$1" && { [ ! -d /usr/lib/debug ] || mount --bind "$2" /usr/lib/debug; } && shift 2 && exec "$@"`
	program.Wrapper = append([]string{"unshare", "--mount", "sh", "-c", script, s.LibJVM, s.JDK.LibJVM(t), debugDir}, program.Wrapper...)
	return Start(t, s.JDK, program)
}

// DebugPackage returns usr/lib/debug of the debug package that goes with the System JDK.
func DebugPackage(t testing.TB) string {
	t.Helper()
	dir := filepath.Join(ToolsDir(t), "jdk-dbg/usr/lib/debug")
	if _, err := os.Stat(dir); err != nil {
		Missing(t, "the debug package of the system's JDK")
	}
	return dir
}

// Binutil runs a tool such as objcopy, gcc or xz, and returns its output.
func Binutil(t testing.TB, tool string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath(tool); err != nil {
		Missing(t, tool)
	}
	output, err := exec.Command(tool, args...).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return string(output)
}

// MiniDebugInfo makes what Fedora puts into a library's .gnu_debugdata: its functions' symbols, compressed.
// It returns the flag with which objcopy adds that.
func MiniDebugInfo(t testing.TB, library string) string {
	t.Helper()
	mini := filepath.Join(t.TempDir(), "mini")
	Binutil(t, "sh", "-ec", `nm --format=sysv --defined-only "$0" | awk -F'|' '$4 ~ /FUNC/ { sub(/ +$/, "", $1); print $1 }' >"$1.keep"
		objcopy --only-keep-debug "$0" "$1" && objcopy -S --keep-symbols="$1.keep" "$1" && xz -0 "$1"`, library, mini)
	return "--add-section=.gnu_debugdata=" + mini + ".xz"
}
