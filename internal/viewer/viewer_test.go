package viewer

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/jvmtap/jvmtap/internal/format/otlp/decode"
	"github.com/jvmtap/jvmtap/internal/format/otlp/otlptest"
	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/store"
)

var start = time.Date(2026, 1, 31, 14, 0, 0, 0, time.UTC)

// fixture is a directory, and a viewer of it under a prefix.
type fixture struct {
	*testing.T
	path, url string
	dir       *store.Dir
	viewer    *Viewer
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{T: t, path: t.TempDir()}
	var err error
	f.dir, err = store.Create(f.path)
	require.NoError(t, err)
	f.serve(f.path)
	return f
}

func (f *fixture) serve(paths ...string) {
	var err error
	f.viewer, err = New(paths...)
	require.NoError(f, err)
	server := httptest.NewServer(http.StripPrefix("/prefix", f.viewer))
	f.Cleanup(server.Close)
	f.url = server.URL + "/prefix/"
}

func (f *fixture) write(r *otlptest.Request) (path string) {
	for p, err := range decode.Profiles(r.Profiles) {
		require.NoError(f, err)
		path, err = f.dir.Write(p)
		require.NoError(f, err)
	}
	return path
}

// add writes a profile of the service shop, in which each thread runs a function of its own name.
func (f *fixture) add(profileType string, pid int64, after time.Duration, threads map[string]int64) string {
	r := otlptest.New()
	p := r.Profile(r.Process("shop", pid), profileType, "bytes", start.Add(after))
	p.AttributeIndices().Append(r.Attribute("after", pcommon.NewValueStr(after.String())))
	for name, value := range threads {
		r.Sample(p, "run;"+name, value, r.Attribute("thread.name", pcommon.NewValueStr(name)),
			r.Attribute("thread.state", pcommon.NewValueStr(name[:1])))
	}
	return f.write(r)
}

// get returns the body and the address after redirects.
func (f *fixture) get(address string, status int) (body, final string) {
	f.Helper()
	reply, err := http.Get(address)
	require.NoError(f, err)
	defer reply.Body.Close()
	data, err := io.ReadAll(reply.Body)
	require.NoError(f, err)
	require.Equal(f, status, reply.StatusCode, "%s: %s", address, data)
	return string(data), reply.Request.URL.String()
}

func (f *fixture) download(query string) *profile.Profile {
	f.Helper()
	_, final := f.get(f.url+"view?"+query, http.StatusOK)
	body, _ := f.get(strings.TrimSuffix(final, "flamegraph")+"download", http.StatusOK)
	p, err := profile.ParseData([]byte(body))
	require.NoError(f, err)
	return p
}

// leaves sums the values by leaf function.
func (f *fixture) leaves(query string) map[string]int64 {
	f.Helper()
	sums := map[string]int64{}
	for _, s := range f.download("service=shop&" + query).Sample {
		sums[s.Location[0].Line[0].Function.Name] += s.Value[0]
	}
	return sums
}

type sums = map[string]int64

func TestRangesAndFilters(t *testing.T) {
	f := newFixture(t)
	f.add("cpu", 1, 0, sums{"old": 1})
	f.add("cpu", 1, 10*time.Minute, sums{"pool-1": 1, "pool-10": 2, "a.b": 4, "axb": 8})
	f.add("cpu", 2, 11*time.Minute, sums{"pool-1": 16})
	f.add("alloc", 1, 11*time.Minute, sums{"other": 1})

	assert.Equal(t, sums{"pool-1": 17, "pool-10": 2, "a.b": 4, "axb": 8}, f.leaves("type=cpu"))
	assert.Contains(t, f.leaves("last=1h"), "old")
	assert.Equal(t, sums{"old": 1}, f.leaves("from=2026-01-31T14:00&to=2026-01-31T14:10:00"))
	assert.Equal(t, sums{"pool-1": 16}, f.leaves("pid=2"))
	assert.Equal(t, sums{"pool-1": 17}, f.leaves("thread=pool-1"))
	assert.Equal(t, sums{"pool-1": 17, "pool-10": 2}, f.leaves("thread=pool-*"))
	assert.Equal(t, sums{"a.b": 4}, f.leaves("thread=a.b"))
	assert.Equal(t, sums{"a.b": 4, "axb": 8}, f.leaves("state=a"))
	page, _ := f.get(f.url+"view?service=shop&thread=nobody", http.StatusOK)
	assert.Contains(t, page, "No sample matches")
	tab := regexp.MustCompile(`href="../../view\?([^"]*)">alloc<`).FindStringSubmatch(page)
	require.NotNil(t, tab)
	assert.Equal(t, sums{"other": 1}, f.leaves(html.UnescapeString(tab[1])))
	assert.Equal(t, maxSessions, f.viewer.sessions.Len())

	assert.Equal(t, sums{"pool-1": 16}, f.leaves("from=2026-01-31T14:11"))
	f.add("cpu", 2, 12*time.Minute, sums{"pool-1": 1})
	assert.Equal(t, sums{"pool-1": 17}, f.leaves("from=2026-01-31T14:11"), "the cache hides a new file")
}

func TestWhatGrewComparesEqualObservedTimes(t *testing.T) {
	for _, rounds := range []int{2, 3, 7, 70} {
		f := newFixture(t)
		for round := range rounds {
			at := time.Duration(round)*10*time.Second + time.Duration(round%3-1)*5*time.Millisecond
			values := sums{"steady": 10}
			if round == rounds-1 {
				values["new"] = 3
			}
			f.add("alloc", 1, at, values)
			f.add("alloc", 2, at+time.Millisecond, sums{"steady": 10})
			f.add("alloc", 3, at-6*time.Second, sums{"steady": 10})
		}
		got := f.leaves("type=alloc&compare&pid=1")
		assert.Equal(t, sums{"steady": 0, "new": 3}, got, "%d rounds", rounds)
	}
}

func TestHeapIsNewestPerProcess(t *testing.T) {
	f := newFixture(t)
	f.add("heap", 1, 0, sums{"leak": 100})
	f.add("heap", 1, time.Minute, sums{"leak": 200})
	f.add("heap", 1, 2*time.Minute, sums{"leak": 700})
	f.add("heap", 2, 0, sums{"second": 5})
	r := otlptest.New()
	r.Sample(r.Profile(r.Process("shop", 1), "heap", "bytes", start), "same pid elsewhere", 9)
	r.ResourceProfiles().At(0).Resource().Attributes().PutStr("host.name", "other")
	f.write(r)

	assert.Equal(t, sums{"leak": 700, "second": 5, "same pid elsewhere": 9}, f.leaves("type=heap"))
	assert.Equal(t, sums{"leak": 500, "second": 0, "same pid elsewhere": 0},
		f.leaves("type=heap&from=2026-01-31T14:00&base_to=2026-01-31T14:02"))
	page, _ := f.get(f.url+"view?service=shop&type=heap", http.StatusOK)
	assert.Contains(t, page, `<span class="note">after=2m0s</span>`)
	assert.Contains(t, page, `<span class="note">host.name=other</span>`)
	assert.NotContains(t, page, "after=1m0s")
	page, _ = f.get(f.url+"view?service=shop&type=heap&thread=leak&compare", http.StatusOK)
	assert.Contains(t, html.UnescapeString(page), "+250.0%")
}

func TestEveryIndexLinkOpensAndTextStaysText(t *testing.T) {
	const hostile = `"></script><script>alert(1)</script>&#?%`
	f := newFixture(t)
	for _, after := range []time.Duration{0, 10 * time.Minute} {
		r := otlptest.New()
		p := r.Profile(r.Process(hostile, 1), hostile, hostile, start.Add(after))
		p.AttributeIndices().Append(r.Attribute(hostile, pcommon.NewValueStr(hostile)))
		r.Sample(p, hostile, 1+int64(after), r.Attribute("thread.name", pcommon.NewValueStr(hostile)), r.Attribute("thread.state", pcommon.NewValueStr(hostile)))
		f.write(r)
	}
	index, _ := f.get(f.url, http.StatusOK)
	assert.Equal(t, 1, strings.Count(index, "<script"), "only the page's own")
	links := regexp.MustCompile(`href="(view[^"]*)"`).FindAllStringSubmatch(index, -1)
	require.Len(t, links, 1)
	for _, link := range links {
		_, final := f.get(f.url+html.UnescapeString(link[1])+"&thread="+url.QueryEscape(hostile), http.StatusOK)
		for _, name := range []string{"flamegraph", "top", "peek"} {
			page, _ := f.get(strings.TrimSuffix(final, "flamegraph")+name, http.StatusOK)
			assert.Contains(t, page, "alert(1)")
			assert.NotContains(t, page, "<script>alert")
		}
	}
	page, _ := f.get(f.url+"view?service=x&type="+url.QueryEscape(hostile), http.StatusNotFound)
	assert.NotContains(t, page, "<script")
}

func TestToolbarFormMaySubmit(t *testing.T) {
	f := newFixture(t)
	f.add("cpu", 1, 0, sums{"a": 1})
	reply, err := http.Get(f.url + "view?service=shop")
	require.NoError(t, err)
	require.NoError(t, reply.Body.Close())
	assert.Regexp(t, `script-src 'nonce-.*form-action 'self'`, reply.Header.Get("Content-Security-Policy"))
}

func TestPagesThatReachBeyondTheProfileAreRefused(t *testing.T) {
	home := t.TempDir()
	t.Setenv("XDG_CONFIG_HOME", home)
	f := newFixture(t)
	f.add("cpu", 1, 0, sums{"a": 1})
	_, final := f.get(f.url+"view?service=shop", http.StatusOK)
	base := strings.TrimSuffix(final, "flamegraph")
	for _, page := range []string{"source?f=.", "disasm?f=.", "graph", "saveconfig?config=x", "deleteconfig?config=x"} {
		body, _ := f.get(base+page, http.StatusBadRequest)
		assert.Contains(t, body, "runs no programs")
	}
	reply, err := http.Post(base+"saveconfig?config=x", "", nil)
	require.NoError(t, err)
	require.NoError(t, reply.Body.Close())
	assert.Equal(t, http.StatusMethodNotAllowed, reply.StatusCode)
	assert.NoDirExists(t, filepath.Join(home, "pprof"))
}

func TestForeignFileWithoutHome(t *testing.T) {
	t.Setenv("HOME", "")
	t.Setenv("XDG_CONFIG_HOME", "")
	const name = "a.B<T>.run(int)"
	m := &profile.Mapping{ID: 1, Start: 0x1000, Limit: 0x2000, File: "/lib/libz.so", BuildID: "abcd"}
	function := &profile.Function{ID: 1, Name: name, SystemName: name}
	stack := []*profile.Location{{ID: 1, Mapping: m, Address: 0x1234}, {ID: 2, Line: []profile.Line{{Function: function}}}}
	var encoded bytes.Buffer
	require.NoError(t, (&profile.Profile{
		SampleType: []*profile.ValueType{{Type: "cpu"}}, Sample: []*profile.Sample{{Location: stack, Value: []int64{1}}},
		Mapping: []*profile.Mapping{m}, Location: stack, Function: []*profile.Function{function},
	}).Write(&encoded))
	f := newFixture(t)
	path := filepath.Join(f.path, "any.prof")
	require.NoError(t, os.WriteFile(path, encoded.Bytes(), 0o600))
	f.serve(path)

	page, _ := f.get(f.url+"view?service=any.prof", http.StatusOK)
	assert.Contains(t, page, `"FullName":"libz.so+0x234"`)
	assert.Contains(t, page, `"FullName":"a.B\u003cT\u003e.run(int)"`)
	assert.Equal(t, "abcd", f.download("service=any.prof").Sample[0].Location[0].Mapping.BuildID)
}

func TestPathsMayBeFilesOrAServiceFolder(t *testing.T) {
	f := newFixture(t)
	first, second := f.add("cpu", 1, 0, sums{"a": 1}), f.add("cpu", 1, time.Second, sums{"a": 2})
	f.add("cpu", 1, 2*time.Second, sums{"a": 4})
	f.serve(first, second)
	assert.Equal(t, sums{"a": 3}, f.leaves(""))
	f.serve(filepath.Dir(first))
	assert.Equal(t, sums{"a": 7}, f.leaves(""))

	require.NoError(t, os.WriteFile(first, []byte("text"), 0o600))
	_, err := New(first)
	assert.ErrorContains(t, err, "not a pprof file")
	_, err = New(first + ".missing")
	assert.ErrorIs(t, err, os.ErrNotExist)
}

func TestLimitsAndBadInput(t *testing.T) {
	f := newFixture(t)
	f.add("cpu", 1, 0, sums{"a": 1})
	var bomb bytes.Buffer
	zipper := gzip.NewWriter(&bomb)
	_, err := zipper.Write(make([]byte, store.MaxFileBytes+1))
	require.NoError(t, err)
	require.NoError(t, zipper.Close())
	require.NoError(t, os.WriteFile(f.add("cpu", 2, 0, sums{"a": 1}), bomb.Bytes(), 0o600))
	page, _ := f.get(f.url+"view?service=shop", http.StatusOK)
	assert.Contains(t, page, "Unreadable files left out: 1")
	assert.Contains(t, page, "more than 32 MiB")

	for address, message := range map[string]string{
		"view": "no service", "view?service=shop&from=noon": "not a time",
		"view?service=shop&last=5": "not a duration", "p/!/top": "damaged", "view?service=shop&thread=%FF": "thread filter",
		"api/stacks?service=shop": "ends after it starts", "api/heat?service=shop&from=1970-01-01T00:00&to=2026-01-01T00:00": "a year",
		"incident.html?service=shop&cause=sockets": "not a cause",
		"incident.html?service=shop&pid=x":         "not a number", "api/what?service=shop&from=2026-01-31T14:00&to=2026-01-31T15:00": "no such question",
	} {
		page, _ := f.get(f.url+address, http.StatusBadRequest)
		assert.Contains(t, page, message)
	}
	f.get(f.url+"view?service=shop&from=2030-01-01T00:00", http.StatusNotFound)
	f.get(f.url+"view?service=shop&compare", http.StatusNotFound)
}

func TestLargeProfileIsThinnedOnThePageOnly(t *testing.T) {
	f := newFixture(t)
	r := otlptest.New()
	p := r.Profile(r.Process("shop", 1), "cpu", "nanoseconds", start)
	r.Sample(p, "heavy", 123_456)
	const light = maxPageFrames / 50
	for i := range light {
		r.Sample(p, fmt.Sprintf("share%d;%sf%d;leaf", min(i%4, 1), strings.Repeat("deep;", 100), i), 100)
	}
	path := f.write(r)
	page, _ := f.get(f.url+"view?service=shop", http.StatusOK)
	assert.Contains(t, page, "values are estimates")
	assert.Equal(t, sums{"heavy": 123_456, "leaf": light * 100}, f.leaves(""))

	whole, _, err := store.File{Path: path}.Read()
	require.NoError(t, err)
	thinned, had := pprof.Thin(whole, maxPageFrames, func(*profile.Sample) int64 { return 0 })
	require.True(t, had)
	assert.EqualValues(t, 123_456+light*100, pprof.Total(thinned))
	roots, frames := sums{}, 0
	for _, s := range thinned.Sample {
		roots[s.Location[len(s.Location)-1].Line[0].Function.Name] += s.Value[0]
		frames += pprof.Depth(s)
	}
	assert.LessOrEqual(t, frames, maxPageFrames)
	assert.EqualValues(t, 123_456, roots["heavy"])
	assert.InEpsilon(t, light*25, roots["share0"], 0.01)
	assert.InEpsilon(t, light*75, roots["share1"], 0.01)
}

func TestLoopbackServerRefusesOtherNames(t *testing.T) {
	server, err := newFixture(t).viewer.Listen("127.0.0.1:0", "")
	require.NoError(t, err)
	defer func() { assert.NoError(t, server.Close()) }()
	for host, status := range map[string]int{
		"localhost:4041": 200, "LOCALHOST": 200, "127.0.0.1:1": 200, "[::1]:1": 200, "rebound.example": 403, "localhost.example:4041": 403,
	} {
		request, err := http.NewRequest(http.MethodGet, server.URL(), nil)
		require.NoError(t, err)
		request.Host = host
		reply, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		require.NoError(t, reply.Body.Close())
		assert.Equal(t, status, reply.StatusCode, host)
	}
}

func FuzzSelection(f *testing.F) {
	f.Add("service=a%2Fb&type=heap&from=2026-01-31T14:00&base_to=2026-01-31T14:02:03&thread=*&pid=1&state=x")
	f.Fuzz(func(t *testing.T, text string) {
		query, _ := url.ParseQuery(text)
		if s, err := parseSelection(query); err == nil {
			again, err := decodeSelection(s.encode())
			require.NoError(t, err)
			assert.Equal(t, s.values(), again.values())
		}
	})
}
