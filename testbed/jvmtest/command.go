package jvmtest

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// BuildCommand builds the jvmtap command into a folder, stamped with a version, and returns its path.
func BuildCommand(t testing.TB, folder, version string) string {
	t.Helper()
	path := filepath.Join(folder, "jvmtap")
	build := exec.Command("go", "build", "-ldflags=-s -w -X main.version="+version, "-o", path, "./cmd/jvmtap")
	build.Dir, build.Env = Root(t), append(os.Environ(), "CGO_ENABLED=0")
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return path
}
