// Package collector runs the real collector binary, and servers like it, for tests.
package collector

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

const (
	// ProfilesGate is the flag without which a collector refuses a profiles pipeline.
	ProfilesGate = "--feature-gates=service.profilesSupport"
	// Ready is what a collector logs once all of its components have started.
	Ready = "Everything is ready"
)

// Binary is the path of bin/otelcol-jvmtap, which `make build` writes.
func Binary(t testing.TB) string {
	t.Helper()
	path := filepath.Join(jvmtest.Root(t), "bin/otelcol-jvmtap")
	if _, err := os.Stat(path); err != nil {
		jvmtest.Missing(t, path)
	}
	return path
}

// Collector is a running program. It is killed when its test ends, and a failed test shows its log.
type Collector struct {
	PID int
	// Dir is the working directory, so ./profiles lies in it.
	Dir string

	t       testing.TB
	process *jvmtest.JVM
}

// Start runs Binary with the text of a config and further flags, and waits until it is ready.
// Outside Isolate, the config needs an include list, and free ports or its own metrics turned off.
func Start(t testing.TB, config string, flags ...string) *Collector {
	t.Helper()
	return StartBinary(t, Binary(t), config, flags...)
}

// StartBinary is Start for another build.
func StartBinary(t testing.TB, binary, config string, flags ...string) *Collector {
	t.Helper()
	file := filepath.Join(t.TempDir(), "config.yaml")
	require.NoError(t, os.WriteFile(file, []byte(config), 0o644))
	c := Run(t, nil, append([]string{binary, ProfilesGate, "--config", file}, flags...)...)
	c.Await(Ready)
	return c
}

// Run starts any command with additional environment variables, and does not wait.
func Run(t testing.TB, env []string, command ...string) *Collector {
	t.Helper()
	process := jvmtest.Run(t, jvmtest.JDK{}, env, command...)
	c := &Collector{PID: process.PID, Dir: process.Dir, t: t, process: process}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the log of %s:\n%s", strings.Join(command, " "), c.Log())
		}
	})
	return c
}

// Log returns all output so far.
func (c *Collector) Log() string { return strings.Join(c.process.Lines(), "\n") }

// Await waits for the first line that contains a text, and returns it.
func (c *Collector) Await(text string) (found string) {
	c.t.Helper()
	c.Until("the log has "+text, func() bool {
		for _, found = range c.process.Lines() {
			if strings.Contains(found, text) {
				return true
			}
		}
		return false
	})
	return found
}

// Until waits for a condition, and fails at once if the program ends without it.
func (c *Collector) Until(what string, holds func() bool) {
	c.t.Helper()
	for deadline := time.Now().Add(jvmtest.Patience); ; time.Sleep(50 * time.Millisecond) {
		exited, late := c.process.Exited(), time.Now().After(deadline)
		if holds() {
			return
		}
		require.False(c.t, exited, "the program ended before this held: %s", what)
		require.False(c.t, late, "this never held: %s", what)
	}
}

// Stop asks the program to shut down, and requires it to end with success.
func (c *Collector) Stop() {
	c.t.Helper()
	require.NoError(c.t, syscall.Kill(c.PID, syscall.SIGTERM))
	require.Zero(c.t, c.Wait(), "the exit code")
}

// Wait waits for the program to end by itself, and returns its exit code.
func (c *Collector) Wait() int {
	c.t.Helper()
	return c.process.Wait()
}

// Kill ends the program with SIGKILL.
func (c *Collector) Kill() { c.process.Kill() }

// FreeAddress returns a loopback host:port on which nothing listens now.
func FreeAddress(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return listener.Addr().String()
}
