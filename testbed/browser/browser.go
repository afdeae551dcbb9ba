// Package browser drives headless Chromium, for tests. chromedp talks to it over a pipe, so no port is open.
package browser

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// Browser is a Chromium with one tab, until its test ends.
type Browser struct {
	t   testing.TB
	tab context.Context
}

// Start starts Chromium, with a window of 1400 by 900 pixels. An exception, a dialog or a request to another host fails the test.
func Start(t testing.TB) *Browser {
	t.Helper()
	// Not t.TempDir: Chromium puts a socket here, and a socket's path must be short.
	home, err := os.MkdirTemp("", "browser")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(find(t)), chromedp.UserDataDir(home), chromedp.Env("HOME="+home, "TMPDIR="+home, "TZ=Asia/Kolkata"), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"),
		// Chromium's own children end with it.
		chromedp.ModifyCmdFunc(func(cmd *exec.Cmd) {
			cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
		}))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox) // Chromium refuses to run as root without it.
	}
	process, stop := chromedp.NewExecAllocator(t.Context(), options...)
	t.Cleanup(stop)
	// A fault ends the tab, so that the next step fails with it as the cause.
	watched, fail := context.WithCancelCause(process)
	tab, closeTab := chromedp.NewContext(watched, chromedp.WithListener(func(event any) {
		if err := faultIn(event); err != nil {
			fail(err)
		}
	}))
	t.Cleanup(closeTab)
	// The first action starts the browser, which lives as long as that action's context.
	require.NoError(t, chromedp.Do(tab))
	b := &Browser{t, tab}
	call(b, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	b.Resize(1400, 900)
	return b
}

// For returns the same browser, whose failures are those of a subtest.
func (b *Browser) For(t testing.TB) *Browser { return &Browser{t, b.tab} }

// faultIn returns an error for an event that no page of ours may cause.
func faultIn(event any) error {
	switch event := event.(type) {
	case *runtime.EventExceptionThrown:
		return &chromedp.ExceptionError{ExceptionDetails: event.ExceptionDetails}
	case *page.EventJavascriptDialogOpening:
		return fmt.Errorf("the page opened a dialog: %s", event.Message)
	case *network.EventRequestWillBeSent:
		if url := event.Request.URL; strings.HasPrefix(url, "http") && !strings.HasPrefix(url, "http://127.0.0.1:") {
			return fmt.Errorf("the page asked for %s", url)
		}
	}
	return nil
}

// try runs an action, and returns its error. A fault of the page fails the test.
func try[Result any](b *Browser, action chromedp.Action[Result]) (Result, error) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.tab, jvmtest.Patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	require.NoError(b.t, context.Cause(ctx))
	return result, err
}

// run runs an action that must succeed.
func run[Result any](b *Browser, action chromedp.Action[Result]) Result {
	b.t.Helper()
	result, err := try(b, action)
	require.NoError(b.t, err)
	return result
}

// call sends a command for which chromedp has no action.
func call[Params, Result any](b *Browser, command cdp.Command[Params, Result], params Params) {
	b.t.Helper()
	run(b, func(ctx context.Context, tab *chromedp.Target) (Result, error) {
		return cdp.Call(ctx, tab, command, params)
	})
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
