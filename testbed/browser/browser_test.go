package browser_test

import (
	"image/png"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/pprof/convert"
	"github.com/jvmtap/jvmtap/internal/pprof/convert/otlptest"
	"github.com/jvmtap/jvmtap/internal/pprof/store"
	"github.com/jvmtap/jvmtap/internal/pprof/viewer"
	"github.com/jvmtap/jvmtap/testbed/browser"
)

func TestFlameGraphDrawsNamesAsTheyAre(t *testing.T) {
	const markup = "<script>alert(1)</script><img src=x>"
	path := t.TempDir()
	dir, err := store.Create(path)
	require.NoError(t, err)
	r := otlptest.New()
	r.Sample(r.Profile(r.Process(markup, 7), "alloc", "bytes", time.Now()),
		"[truncated];java.lang.Thread.run;a.B$C.<init>;a.B.<clinit>;[unwind failed: no anchor (stub)];"+markup+";byte[]", 4096)
	for p, err := range convert.Convert(r.Profiles) {
		require.NoError(t, err)
		_, err = dir.Write(p)
		require.NoError(t, err)
	}
	v, err := viewer.New(path)
	require.NoError(t, err)
	server, err := v.Listen("127.0.0.1:0")
	require.NoError(t, err)
	defer server.Close()

	dom := browser.DOM(t, server.URL()+"view?type=alloc&service="+url.QueryEscape(markup))
	assert.Equal(t, []string{
		"root", "[truncated]", "Thread.run", "B$C.<init>", "a.B.<clinit>", "[unwind failed: no anchor (stub)]", markup, "byte[]",
	}, browser.FlameFrames(dom))
	assert.NotContains(t, dom, "<img src=\"x\"")

	shot := filepath.Join(t.TempDir(), "index.png")
	browser.Screenshot(t, server.URL(), shot)
	file, err := os.Open(shot)
	require.NoError(t, err)
	defer file.Close()
	size, err := png.DecodeConfig(file)
	require.NoError(t, err)
	assert.Equal(t, 1400, size.Width)
}
