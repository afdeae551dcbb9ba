//go:build backends

// Package backends_test sends a JVM's data to real Jaeger and Prometheus with the configs in examples/,
// and reads it back. `make test-backends` runs it.
package backends_test

import (
	"encoding/json"
	"fmt"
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

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(checkout(t, path))
	require.NoError(t, err)
	return data
}

func startBackend(t *testing.T, name string, args ...string) *collector.Collector {
	t.Helper()
	jvmtest.RequireRoot(t)
	path, err := exec.Command(checkout(t, "scripts/build-backend"), name).Output()
	require.NoError(t, err, "run `make backends` first")
	return collector.Run(t, nil, append([]string{strings.TrimSpace(string(path))}, args...)...)
}

func startExample(t *testing.T, name string, flags ...string) *collector.Collector {
	t.Helper()
	// The collector's own metrics are sent as often as the JVMs'.
	config := strings.Replace(string(read(t, "examples/"+name)), "interval: 10000", "interval: 500", 1)
	return collector.Start(t, config, append(flags, collector.Quick)...)
}

// get returns the data of an answer. Both servers wrap it in the same way.
func get[T any](url string) (T, error) {
	var answer struct{ Data T }
	response, err := http.Get(url)
	if err != nil {
		return answer.Data, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		body, _ := io.ReadAll(response.Body) // The status says enough.
		return answer.Data, fmt.Errorf("%s: %s", response.Status, body)
	}
	err = json.NewDecoder(response.Body).Decode(&answer)
	return answer.Data, err
}
