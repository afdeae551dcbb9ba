package native

import (
	"bytes"
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

func openPath(t testing.TB, path string) *File {
	t.Helper()
	file, err := os.Open(path)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, file.Close()) })
	f, err := Open(file)
	require.NoError(t, err)
	return f
}

func openBytes(t testing.TB, data []byte) *File {
	t.Helper()
	f, err := Open(bytes.NewReader(data))
	require.NoError(t, err)
	return f
}

func run(t testing.TB, tool string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath(tool); err != nil {
		jvmtest.Missing(t, tool)
	}
	var stderr bytes.Buffer
	cmd := exec.Command(tool, args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "LC_ALL=C", "DEBUGINFOD_URLS="), &stderr
	output, err := cmd.Output()
	require.NoError(t, err, "%s", &stderr)
	return string(output)
}

func libc(t testing.TB) string {
	return strings.TrimSpace(run(t, "gcc", "-print-file-name=libc.so.6"))
}

// sample builds testdata/sample.c as a small shared library.
func sample(t testing.TB, flags ...string) string {
	path := filepath.Join(t.TempDir(), "sample.so")
	run(t, "gcc", append([]string{"-O2", "-shared", "-fPIC", "-fcf-protection=none", "-Wl,--build-id,-z,noseparate-code",
		"-o", path, "testdata/sample.c"}, flags...)...)
	return path
}

func contents(t testing.TB, path string) []byte {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

// sectionHeader returns the bytes of a section's header, for a test to change.
func sectionHeader(t testing.TB, data []byte, name string) []byte {
	file, err := elf.NewFile(bytes.NewReader(data))
	require.NoError(t, err)
	for i, s := range file.Sections {
		if s.Name == name {
			return data[le.Uint64(data[40:])+uint64(i)*64:][:64]
		}
	}
	t.Fatalf("no section %s", name)
	return nil
}

// withSection returns a copy of a file in which a section has other contents.
func withSection(t testing.TB, data []byte, name string, body []byte) []byte {
	changed := bytes.Clone(data)
	header := sectionHeader(t, changed, name)
	le.PutUint64(header[24:], uint64(len(data)))
	le.PutUint64(header[32:], uint64(len(body)))
	return append(changed, body...)
}

func parseHex(t testing.TB, text string) Address {
	value, err := strconv.ParseUint(text, 16, 64)
	if err != nil {
		t.Fatal(err)
	}
	return Address(value)
}
