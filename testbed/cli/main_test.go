package cli_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

const (
	stampedVersion = "v0.0.0-test"
	nobody         = 65534
)

// folder holds the binary, where every user can run it.
var folder, binary string

var building sync.Mutex

// A test that leaves the command to find the only JVM, or names one by its service, must not be parallel.
func TestMain(m *testing.M) {
	jvmtest.Isolate(jvmtest.HostNetwork)
	// The tests may themselves run under sudo.
	must(os.Unsetenv("SUDO_UID"))
	var err error
	folder, err = os.MkdirTemp("", "jvmtap-cli")
	must(err)
	must(os.Chmod(folder, 0o755))
	m.Run()
	must(os.RemoveAll(folder))
}

func must(err error) {
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func built(t *testing.T) string {
	t.Helper()
	jvmtest.RequireRoot(t)
	building.Lock()
	defer building.Unlock()
	if binary == "" {
		binary = jvmtest.BuildCommand(t, folder, stampedVersion)
	}
	return binary
}

// buffer can be read while a command writes to it.
type buffer struct {
	mu    sync.Mutex
	bytes bytes.Buffer
}

func (b *buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.bytes.Write(p)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.bytes.String()
}

// invocation is one run of jvmtap.
type invocation struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr buffer
	exited         chan struct{}
}

func command(t *testing.T, args ...string) *invocation {
	t.Helper()
	path := built(t)
	ctx, cancel := context.WithTimeout(t.Context(), jvmtest.Patience)
	t.Cleanup(cancel)
	run := &invocation{Cmd: exec.CommandContext(ctx, path, args...), t: t, exited: make(chan struct{})}
	run.Dir, run.Stdout, run.Stderr, run.WaitDelay = t.TempDir(), &run.stdout, &run.stderr, time.Second
	return run
}

func (r *invocation) asNobody() *invocation {
	r.Dir, r.SysProcAttr = folder, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	return r
}

func (r *invocation) start() *invocation {
	r.t.Helper()
	require.NoError(r.t, r.Start())
	go func() {
		_ = r.Wait() // exit checks the code.
		close(r.exited)
	}()
	r.t.Cleanup(func() { <-r.exited })
	return r
}

// await waits for a text to be printed.
func (r *invocation) await(output *buffer, text string) {
	r.t.Helper()
	for over := false; !strings.Contains(output.String(), text); {
		require.False(r.t, over, "%v never printed %q:\n%s\n%s", r.Args, text, &r.stdout, &r.stderr)
		select {
		case <-r.exited:
			over = true
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// exit waits for an exit code, and returns standard output.
func (r *invocation) exit(code int) string {
	r.t.Helper()
	<-r.exited
	require.Equal(r.t, code, r.ProcessState.ExitCode(), "%v: %s", r.Args, &r.stderr)
	return r.stdout.String()
}

func (r *invocation) interrupt() string {
	r.t.Helper()
	require.NoError(r.t, r.Process.Signal(os.Interrupt))
	return r.exit(0)
}

// refuses requires an exit code, no data, and one line that holds a text.
func (r *invocation) refuses(code int, text string) {
	r.t.Helper()
	require.Empty(r.t, r.start().exit(code))
	require.Contains(r.t, r.stderr.String(), text)
	require.Equal(r.t, 1, strings.Count(r.stderr.String(), "\n"), r.stderr.String())
}

func jvmtap(t *testing.T, args ...string) string {
	t.Helper()
	return command(t, args...).start().exit(0)
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value), text)
	return value
}

func pidOf(jvm *jvmtest.JVM) string { return strconv.Itoa(jvm.PID) }

func stuck(t *testing.T, jdk jvmtest.JDK, mode string, flags ...string) *jvmtest.JVM {
	t.Helper()
	jvmtest.RequireRoot(t)
	return jvmtest.Start(t, jdk, jvmtest.Program{Main: "Stuck", Args: []string{mode}, Flags: append(flags, "-Xmx64m")})
}

func known(t *testing.T, mode string, flags ...string) *jvmtest.JVM {
	t.Helper()
	jvmtest.RequireRoot(t)
	return jvmtest.Start(t, jvmtest.Default(t), jvmtest.Known(mode, append(flags, "-Xmx64m")...))
}
