//go:build ship

// Package ship_test tries the packages, the image and the examples as their users would. `make test-ship` runs it.
package ship_test

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/collector"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

func TestMain(m *testing.M) { collector.Isolate(m) }

func checkout(t *testing.T, path string) string { return filepath.Join(jvmtest.Root(t), path) }

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	require.NoError(t, err)
	return paths
}

func only(t *testing.T, pattern string) string {
	t.Helper()
	paths := glob(t, pattern)
	require.Len(t, paths, 1, pattern)
	return paths[0]
}

// run requires a command to succeed, and returns its output.
func run(t *testing.T, command ...string) string {
	t.Helper()
	output, err := exec.Command(command[0], command[1:]...).CombinedOutput()
	require.NoError(t, err, "%v: %s", command, output)
	return strings.TrimSpace(string(output))
}

func get(t *testing.T, url string) string {
	t.Helper()
	response, err := http.Get(url)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode, "%s", body)
	return string(body)
}

// example runs a file of examples/ as it is, but for what further flags override.
func example(t *testing.T, name string, env []string, flags ...string) *collector.Collector {
	t.Helper()
	command := []string{collector.Binary(t), "--config=" + checkout(t, "examples/"+name)}
	c := collector.Run(t, env, append(command, flags...)...)
	c.Await(collector.Ready)
	return c
}

// upstreamGates is a flag that gives our collector the feature gates of contrib's, or of one that ocb built. Later flags win.
const upstreamGates = "--feature-gates=-service.profilesSupport"

// threadLogs is a flag with which Busy gives log records.
const threadLogs = "--set=receivers::hotspot::events::thread::enabled=true"

// setprivCapabilities spells a list of capabilities as setpriv takes it.
func setprivCapabilities(names []string) string {
	return strings.ReplaceAll(strings.ToLower(strings.Join(append([]string{"-all"}, names...), ",+")), "cap_", "")
}
