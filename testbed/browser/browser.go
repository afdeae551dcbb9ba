// Package browser renders pages in headless Chromium, for tests.
package browser

import (
	"bytes"
	"context"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// DOM returns the page at url as HTML, after its scripts have run.
func DOM(t testing.TB, url string) string {
	t.Helper()
	return run(t, "--dump-dom", url)
}

// Screenshot writes a PNG of the page at url, 1400 by 800 pixels, to path.
func Screenshot(t testing.TB, url, path string) {
	t.Helper()
	path, err := filepath.Abs(path)
	if err != nil {
		t.Fatal(err)
	}
	run(t, "--screenshot="+path, url)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("Chromium wrote no screenshot: %v", err)
	}
}

var flameBox = regexp.MustCompile(`<div class="boxtext"[^>]*>([^<]*)</div>`)

// FlameFrames returns the label of each box that pprof's flame graph drew in dom. pprof shortens a
// label to Class.method, and to the method alone in a narrow box. Searching dom itself proves less:
// the page's data holds every function's full name, drawn or not.
func FlameFrames(dom string) []string {
	var names []string
	for _, match := range flameBox.FindAllStringSubmatch(dom, -1) {
		names = append(names, html.UnescapeString(match[1]))
	}
	return names
}

func run(t testing.TB, action, url string) string {
	t.Helper()
	// Not t.TempDir: Chromium puts a socket here, and a socket's path must be short.
	home, err := os.MkdirTemp("", "browser")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(home)
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--disable-extensions", "--disable-dev-shm-usage",
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
		"--hide-scrollbars", "--window-size=1400,800", "--user-data-dir=" + home,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium refuses to run as root without it.
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, find(t), append(args, action, url)...)
	cmd.Env = append(os.Environ(), "HOME="+home, "TMPDIR="+home)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("Chromium failed on %s: %v\n%s", url, err, &stderr)
	}
	return string(out)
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
