// Package browser drives headless Chromium, for tests. It speaks the DevTools protocol over a pipe, so no port is open.
package browser

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// Browser is a Chromium with one tab, until its test ends.
type Browser struct {
	t        testing.TB
	commands *os.File
	replies  *os.File
	reader   *bufio.Reader
	calls    int
	session  string
}

// fields are the parameters of a command.
type fields = map[string]any

// Start starts Chromium, with a window of 1400 by 900 pixels. An exception, a dialog or a request to another host fails the test.
func Start(t testing.TB) *Browser {
	t.Helper()
	// Not t.TempDir: Chromium puts a socket here, and a socket's path must be short.
	home, err := os.MkdirTemp("", "browser")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--disable-extensions", "--disable-dev-shm-usage",
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
		"--hide-scrollbars", "--user-data-dir=" + home, "--remote-debugging-pipe",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium refuses to run as root without it.
	}
	theirCommands, commands, err := os.Pipe()
	require.NoError(t, err)
	replies, theirReplies, err := os.Pipe()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), find(t), append(args, "about:blank")...)
	cmd.Env, cmd.ExtraFiles = append(os.Environ(), "HOME="+home, "TMPDIR="+home, "TZ=Asia/Kolkata"), []*os.File{theirCommands, theirReplies}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	require.NoError(t, cmd.Start())
	_, _ = theirCommands.Close(), theirReplies.Close()
	t.Cleanup(func() { _, _, _ = cmd.Wait(), commands.Close(), replies.Close() })

	b := &Browser{t: t, commands: commands, replies: replies, reader: bufio.NewReader(replies)}
	tab := call[struct{ TargetID string }](b, "Target.createTarget", fields{"url": "about:blank"})
	b.session = call[struct{ SessionID string }](b, "Target.attachToTarget", fields{"targetId": tab.TargetID, "flatten": true}).SessionID
	for _, domain := range []string{"Page", "Runtime", "Network"} {
		b.do(domain+".enable", nil)
	}
	b.do("Emulation.setFocusEmulationEnabled", fields{"enabled": true})
	b.Resize(1400, 900)
	return b
}

func (b *Browser) do(method string, parameters fields) {
	b.t.Helper()
	call[struct{}](b, method, parameters)
}

func call[Result any](b *Browser, method string, parameters fields) Result {
	b.t.Helper()
	result, failure := try[Result](b, method, parameters)
	require.Empty(b.t, failure, method)
	return result
}

func try[Result any](b *Browser, method string, parameters fields) (result Result, failure string) {
	b.t.Helper()
	b.calls++
	command, err := json.Marshal(struct {
		ID         int    `json:"id"`
		Session    string `json:"sessionId,omitempty"`
		Method     string `json:"method"`
		Parameters fields `json:"params,omitempty"`
	}{b.calls, b.session, method, parameters})
	require.NoError(b.t, err)
	_, err = b.commands.Write(append(command, 0))
	require.NoError(b.t, err)
	require.NoError(b.t, b.replies.SetReadDeadline(time.Now().Add(jvmtest.Patience)))
	for {
		text, err := b.reader.ReadString(0)
		require.NoError(b.t, err, "Chromium did not answer %s", method)
		var message struct {
			ID     int
			Method string
			Result Result
			Error  struct{ Message string }
			Params struct{ Request struct{ URL string } }
		}
		require.NoError(b.t, json.Unmarshal([]byte(text[:len(text)-1]), &message), "%.2000s", text)
		require.NotContains(b.t, []string{"Runtime.exceptionThrown", "Page.javascriptDialogOpening"}, message.Method, text)
		if url := message.Params.Request.URL; strings.HasPrefix(url, "http") {
			require.True(b.t, strings.HasPrefix(url, "http://127.0.0.1:"), "the page asked for %s", url)
		}
		if message.ID == b.calls {
			return message.Result, message.Error.Message
		}
	}
}

func find(t testing.TB) string {
	t.Helper()
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	jvmtest.Missing(t, "Chromium")
	return ""
}
