// Package jvmtest starts real JVMs for tests and benchmarks.
package jvmtest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// JDK is an installed Java development kit.
type JDK struct {
	Version int
	Home    string
}

func (j JDK) String() string { return "jdk" + strconv.Itoa(j.Version) }

// Tool is the path of one of the JDK's programs, such as java or jcmd.
func (j JDK) Tool(name string) string { return filepath.Join(j.Home, "bin", name) }

// LibJVM is the path of the JDK's libjvm.so.
func (j JDK) LibJVM(t testing.TB) string {
	t.Helper()
	path := filepath.Join(j.Home, "lib/server/libjvm.so")
	if j.Version == 8 {
		path = filepath.Join(j.Home, "jre/lib/amd64/server/libjvm.so")
	}
	require.FileExists(t, path)
	return path
}

// ToolsDir is where `make test` installs JDKs and other programs.
func ToolsDir(t testing.TB) string {
	t.Helper()
	skipAmongUnitTests(t)
	if dir := os.Getenv("JVMTAP_TOOLS"); dir != "" {
		return dir
	}
	cache, err := os.UserCacheDir()
	require.NoError(t, err)
	return filepath.Join(cache, "jvmtap")
}

// Missing ends a test that lacks something: a failure in CI, a skip elsewhere.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("%s is missing; CI requires it", what)
	}
	t.Skipf("%s is missing; `make test` installs what it can", what)
}

// skipAmongUnitTests skips the test under `make test-unit`, which passes -short. A test that needs a JDK or root is not
// a unit test.
func skipAmongUnitTests(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("it needs a JDK or root")
	}
}

// RequireRoot ends a test that is not run as root.
func RequireRoot(t testing.TB) {
	t.Helper()
	skipAmongUnitTests(t)
	if os.Geteuid() != 0 {
		Missing(t, "root")
	}
}

func installed(t testing.TB, version int) (JDK, bool) {
	t.Helper()
	prefix := filepath.Join(ToolsDir(t), fmt.Sprintf("jdk-%d", version))
	for _, home := range []string{filepath.Join(prefix, "lib/jvm"), prefix} {
		jdk := JDK{Version: version, Home: home}
		if _, err := os.Stat(jdk.Tool("javac")); err == nil {
			return jdk, true
		}
	}
	return JDK{}, false
}

// Version returns the JDK of one release.
func Version(t testing.TB, version int) JDK {
	t.Helper()
	jdk, ok := installed(t, version)
	if !ok {
		Missing(t, fmt.Sprintf("JDK %d", version))
	}
	return jdk
}

// Newest returns the latest JDK that `make test` could install, which is 26 or later.
func Newest(t testing.TB) JDK {
	t.Helper()
	var version int
	link, _ := os.Readlink(filepath.Join(ToolsDir(t), "jdk-newest")) // No link has no version.
	if _, err := fmt.Sscanf(link, "jdk-%d", &version); err != nil {
		Missing(t, "a JDK after 25")
	}
	return Version(t, version)
}

// All returns the JDKs that $JVMTAP_JDKS lists, as in "25 26" or "newest", or else 8, 11, 17, 21 and 25.
// Outside CI, a machine that has none of those five gets its system JDK.
func All(t testing.TB) []JDK {
	t.Helper()
	var jdks []JDK
	for name := range strings.FieldsSeq(os.Getenv("JVMTAP_JDKS")) {
		if name == "newest" {
			jdks = append(jdks, Newest(t))
			continue
		}
		version, err := strconv.Atoi(name)
		require.NoError(t, err, "JVMTAP_JDKS")
		jdks = append(jdks, Version(t, version))
	}
	if len(jdks) > 0 {
		return jdks
	}
	for _, version := range []int{8, 11, 17, 21, 25} {
		if _, ok := installed(t, version); ok || os.Getenv("CI") != "" {
			jdks = append(jdks, Version(t, version))
		}
	}
	if len(jdks) == 0 {
		return []JDK{System(t)}
	}
	return jdks
}

// Since returns those of All that are of one release or later. There must be one.
func Since(t testing.TB, version int) []JDK {
	t.Helper()
	jdks := slices.DeleteFunc(All(t), func(jdk JDK) bool { return jdk.Version < version })
	if len(jdks) == 0 {
		Missing(t, fmt.Sprintf("JDK %d or later", version))
	}
	return jdks
}

// Default returns JDK 21, for tests that need any one JDK. Outside CI another may stand in.
func Default(t testing.TB) JDK {
	t.Helper()
	if jdk, ok := installed(t, 21); ok {
		return jdk
	}
	all := All(t)
	return all[len(all)-1]
}

// Each runs a subtest for each of All.
func Each(t *testing.T, test func(t *testing.T, jdk JDK)) {
	t.Helper()
	for _, jdk := range All(t) {
		t.Run(jdk.String(), func(t *testing.T) { test(t, jdk) })
	}
}

var releaseVersion = regexp.MustCompile(`JAVA_VERSION="(?:1\.)?(\d+)`)

// System returns the JDK of the javac on PATH. Debian's has USDT notes, which conda-forge's lack.
func System(t testing.TB) JDK {
	t.Helper()
	skipAmongUnitTests(t)
	javac, err := exec.LookPath("javac")
	if err != nil {
		Missing(t, "javac")
	}
	javac, err = filepath.EvalSymlinks(javac)
	require.NoError(t, err)
	home := filepath.Dir(filepath.Dir(javac))
	release, err := os.ReadFile(filepath.Join(home, "release"))
	require.NoError(t, err)
	match := releaseVersion.FindSubmatch(release)
	require.NotNil(t, match, "no JAVA_VERSION in %s/release", home)
	version, err := strconv.Atoi(string(match[1]))
	require.NoError(t, err)
	return JDK{Version: version, Home: home}
}
