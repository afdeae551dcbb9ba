package jvmtest

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// H2 is the jar of Debian's libh2-java.
const H2 = "/usr/share/java/h2.jar"

// Root is the top of the checkout.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	require.NoError(t, err)
	for ; dir != "/"; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "testbed/java")); err == nil {
			return dir
		}
	}
	t.Fatal("run this test inside the checkout")
	return ""
}

// Classes compiles testbed/java/MAIN.java and returns a class folder that every user can read.
func Classes(t testing.TB, jdk JDK, main string, classpath ...string) string {
	t.Helper()
	source, err := os.ReadFile(filepath.Join(Root(t), "testbed/java", main+".java"))
	require.NoError(t, err)
	return Compile(t, jdk, main, string(source), classpath...)
}

// Compile compiles one source file. Results are kept between runs, since javac takes a second.
func Compile(t testing.TB, jdk JDK, main, source string, classpath ...string) string {
	t.Helper()
	cache := filepath.Join(os.TempDir(), fmt.Sprintf("jvmtap-classes-%d", os.Geteuid()))
	digest := sha256.Sum256([]byte(jdk.Home + source))
	classes := filepath.Join(cache, fmt.Sprintf("%s-%x", main, digest[:8]))
	if _, err := os.Stat(classes); err == nil {
		return classes
	}
	require.NoError(t, os.MkdirAll(cache, 0o755))
	work, err := os.MkdirTemp(cache, "new")
	require.NoError(t, err)
	require.NoError(t, os.Chmod(work, 0o755))
	file := filepath.Join(work, main+".java")
	require.NoError(t, os.WriteFile(file, []byte(source), 0o644))
	output, err := exec.Command(jdk.Tool("javac"), "-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC",
		"-encoding", "UTF-8", "-cp", strings.Join(append([]string{work}, classpath...), ":"), "-d", work, file).CombinedOutput()
	require.NoError(t, err, "%s", output)
	if os.Rename(work, classes) != nil {
		// A parallel test got there first.
		require.NoError(t, os.RemoveAll(work))
	}
	return classes
}

// LineOf returns the number of the first line of testbed/java/MAIN.java that holds some text.
func LineOf(t testing.TB, main, text string) int {
	t.Helper()
	source, err := os.ReadFile(filepath.Join(Root(t), "testbed/java", main+".java"))
	require.NoError(t, err)
	before, _, found := strings.Cut(string(source), text)
	require.True(t, found, "%s.java lacks %q", main, text)
	return strings.Count(before, "\n") + 1
}
