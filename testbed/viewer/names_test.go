package viewer

import (
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/jvmtap/jvmtap/internal/format/otlp/decode"
	"github.com/jvmtap/jvmtap/internal/format/otlp/otlptest"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/viewer"
	"github.com/jvmtap/jvmtap/testbed/browser"
	"github.com/jvmtap/jvmtap/testbed/collector"
)

// serve returns the address of a viewer, with its token.
func serve(t *testing.T, folder string) string {
	v, err := viewer.New(folder)
	require.NoError(t, err)
	server, err := v.Listen("127.0.0.1:0", viewer.NewToken())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Close()) })
	address, _ := collector.SignIn(t, server.URL())
	return address
}

// No JVM lets every name hold markup, so this profile is made up. A dialog fails the test.
func TestNamesStayText(t *testing.T) {
	folder, now := t.TempDir(), time.Now()
	dir, err := store.Create(folder)
	require.NoError(t, err)
	r := otlptest.New()
	p := r.Profile(r.Process(markup, 7), "alloc", markup, now)
	p.AttributeIndices().Append(r.Attribute(markup, pcommon.NewValueStr(markup)), r.Attribute("jvm.lock.sampled", pcommon.NewValueBool(true)))
	r.Sample(p, "[truncated];java.lang.Thread.run;a.B$C.<init>;__proto__;"+markup+";guessed", 4096,
		r.Attribute("thread.name", pcommon.NewValueStr(markup)), r.Attribute("thread.state", pcommon.NewValueStr(markup)))
	// The leaf is a guess, inlined in a frame of its own.
	leaf := r.Dictionary().LocationTable().At(1)
	for _, name := range []string{"[approximate]", "outer"} {
		r.Dictionary().FunctionTable().AppendEmpty().SetNameStrindex(r.Text(name))
		leaf.Lines().AppendEmpty().SetFunctionIndex(int32(r.Dictionary().FunctionTable().Len() - 1))
	}
	for p, err := range decode.Profiles(r.Profiles) {
		require.NoError(t, err)
		_, err = dir.Write(p)
		require.NoError(t, err)
	}
	require.NoError(t, dir.Append([]store.Event{{Service: markup, JVMID: model.JVMID{PID: 7}, Kind: store.Pause, At: now, Value: 1e9, Text: markup + "\n" + markup}}))

	page, home := browser.Start(t), serve(t, folder)
	page.Open(home)
	page.Click("#host a", markup)
	page.Click("#by-pool", "")
	for _, address := range []string{page.URL(), save(t, page)} {
		page.Open(address)
		assert.Equal(t, []string{
			"all", model.ThreadPool(markup), "[truncated]", "Thread.run", "B$C.<init>", "__proto__", markup, "outer", "≈ guessed",
		}, page.Texts("#flame button"))
		page.Click("#attributes summary", "")
		assert.Contains(t, page.Text("#attributes"), markup+"="+markup)
		assert.Contains(t, page.Text("#stack-notes"), "some waits were sampled")
		page.Click("#standouts a", markup)
		assert.Contains(t, page.Text("#mark"), markup)
		page.Click("#view-table", "")
		assert.Equal(t, "≈ 410", row(t, page, "guessed")[0], "a tenth of the interval")
		assert.NotContains(t, page.Text("#stacks td"), "[", "a marker is no method")
		assert.Contains(t, page.Text("#stacks .note"), "[truncated] in 100.0%")
		page.Click("#stacks a", markup)
		assert.Equal(t, "Who calls "+markup, page.Texts("#stacks h3")[0])
		assert.Equal(t, 1, browser.Eval[int](page, "document.querySelectorAll('img, script').length"))
	}

	page.Open(strings.Replace(home, "?", "view?type=alloc&service="+url.QueryEscape(markup)+"&", 1))
	page.Await("document.querySelector('.boxtext')")
	assert.True(t, slices.Contains(page.Texts(".boxtext"), markup), "pprof's own flame graph")
	page.Open(browser.Eval[string](page, "[...document.links].find(a => a.text === 'Timeline').href"))
	assert.Equal(t, markup, page.Text("h1"))
}

func TestAFolderOfFormat1OpensWhole(t *testing.T) {
	page := browser.Start(t)
	page.Open(serve(t, "../compat/testdata/profiles"))
	page.Click("#host a", "shop/café")
	// These totals are in ../compat/testdata/links.txt.
	assert.Equal(t, "357 ms", page.Text("#summary b"))
	assert.Contains(t, page.Text(".warning"), "no time of their own")
	assert.Contains(t, page.Texts("#flame button"), "Again.main")
	page.Click("#type-alloc", "")
	assert.Equal(t, "208 MiB", page.Text("#summary b"))
	page.Click("#type-heap", "")
	assert.Equal(t, "2.35 MiB", page.Text("#summary b"))

	// A saved page has the earlier snapshots too.
	const earlier = "#service=shop%2Fcaf%C3%A9&type=heap&select_to=2026-12-27T05:13:10"
	home, _, _ := strings.Cut(page.URL(), "#")
	file := save(t, page)
	page.Open(home + earlier)
	live := page.Text("#summary")
	require.Contains(t, live, "in the snapshot of 05:13:0")
	page.Open(file + earlier)
	assert.Equal(t, live, page.Text("#summary"))
}

func TestAFolderOfFormat2OpensWhole(t *testing.T) {
	page := browser.Start(t)
	page.Open(serve(t, "../compat/testdata/profiles-format2"))
	assert.Equal(t, "Deadlock", page.Text("#host .alarm"))
	assert.Len(t, page.Texts(".glance.jvm"), 2)
	page.Click("#host a", "shop/café")
	assert.NotContains(t, page.Text(".warning"), "no time of their own")
	assert.Contains(t, page.Texts("#flame button"), "Obey.alpha")
	assert.Len(t, page.Texts("#marks .exit"), 2)
	assert.NotEmpty(t, page.Texts(`#marks [aria-label*="System.gc()"]`))
	assert.Regexp(t, `up to [\d.]+ MiB`, page.Text("#heap-name"))
}
