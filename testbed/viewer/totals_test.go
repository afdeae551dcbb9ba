package viewer

import (
	"cmp"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/store/index"
	"github.com/jvmtap/jvmtap/testbed/browser"
	"github.com/jvmtap/jvmtap/testbed/collector"
)

var noon = time.Date(2026, 1, 31, 12, 0, 0, 0, time.UTC)

// fact is an amount that a made-up JVM had, and when.
type fact struct {
	profile           model.ProfileType
	jvm               model.JVMID
	thread            string
	when              index.Range
	value             float64
	cause             model.WaitCause
	endpoint, version string
}

// madeUp writes and rolls up 25 minutes of two JVMs with one PID. One of them ends early, and some intervals are missing.
func madeUp(t *testing.T, random *rand.Rand) (folder string, facts []fact) {
	folder = t.TempDir()
	dir, err := store.Create(folder)
	require.NoError(t, err)
	const period = 50 * time.Millisecond
	for i, length := range []time.Duration{25 * time.Minute, 8 * time.Minute} {
		resource := model.Resource{ServiceName: "shop", PID: 7, InstanceID: fmt.Sprint(i), HostName: fmt.Sprint("host-", i), ServiceVersion: fmt.Sprint("v", i)}
		// The short intervals make too many files for the page to read them all, so it also uses roll-ups.
		for at, number := noon, 0; at.Before(noon.Add(length)); number++ {
			interval := time.Duration(2000+random.IntN(3000)) * time.Millisecond
			profiles := []model.Profile{{Type: model.CPU, Period: period}, {Type: model.Alloc}, {Type: model.OffCPU}}
			if number%100 == 7 {
				profiles = append(profiles, model.Profile{Type: model.Heap})
			}
			for _, p := range profiles {
				p.Start, p.Duration = at, interval
				for thread := range random.IntN(4) {
					s := model.Sample{
						Stack:  model.Stack{model.Synthetic(model.C2, fmt.Sprint("f", random.IntN(5)))},
						Thread: model.Thread{Name: fmt.Sprint("worker-", thread)}, Count: 1, Value: 1 + random.Int64N(1e6),
						Endpoint: []string{"", "GET /a", "GET /b/{id}"}[(number+thread)%3],
					}
					when := index.Range{From: index.At(at), To: index.At(at.Add(interval))}
					if p.Type == model.CPU {
						when = index.Instant(when.From + index.Millis(random.Int64N(int64(when.Length()))))
						s.Value, s.Times = int64(period), []time.Time{when.From.Time()}
					}
					if p.Type == model.OffCPU {
						s.Wait.Cause = []model.WaitCause{model.CauseIdle, model.CauseSocket, model.CauseLock}[random.IntN(3)]
					}
					if p.Type == model.OffCPU && s.Wait.Cause != model.CauseIdle {
						when.From += index.Millis(random.IntN(1000))
						when.To = when.From + 1 + index.Millis(random.IntN(1000))
						s.Value, s.Times = int64(when.Length())*1e6, []time.Time{(when.To - 1).Time()}
					}
					p.Samples = append(p.Samples, s)
					facts = append(facts, fact{
						p.Type, resource.JVMID(), s.Thread.Name, when, float64(s.Value), s.Wait.Cause, cmp.Or(s.Endpoint, model.NoEndpoint), resource.ServiceVersion,
					})
				}
				_, err := dir.Write(pprof.FromModel(resource, p))
				require.NoError(t, err)
			}
			at = at.Add(interval)
			if random.IntN(50) == 0 {
				at = at.Add(20 * time.Second)
			}
		}
	}
	require.NoError(t, dir.RollUp(t.Context(), time.Unix(0, 0), noon.Add(time.Hour), func(time.Duration) {}))
	return folder, facts
}

// pprofTotals returns the total on pprof's flame graph and that of its download. Both are 0 for a range that was not observed.
func pprofTotals(t *testing.T, address string) (shown, downloaded float64) {
	get := func(address string) (*http.Response, []byte) {
		reply, err := collector.Client.Get(address)
		require.NoError(t, err)
		defer reply.Body.Close()
		body, err := io.ReadAll(reply.Body)
		require.NoError(t, err)
		return reply, body
	}
	reply, body := get(address)
	if reply.StatusCode == http.StatusNotFound {
		return 0, 0
	}
	total := regexp.MustCompile(`"Total":(\d+)`).FindSubmatch(body)
	require.NotNil(t, total, "%.2000s", body)
	shown, err := strconv.ParseFloat(string(total[1]), 64)
	require.NoError(t, err)
	_, body = get(strings.TrimSuffix(reply.Request.URL.String(), "flamegraph") + "download")
	p, err := profile.ParseData(body)
	require.NoError(t, err)
	return shown, float64(pprof.Total(p))
}

func TestEveryReaderGivesTheSameTotal(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	folder, facts := madeUp(t, random)
	address, home := collector.SignIn(t, serve(t, folder))
	page := browser.Start(t)
	page.Open(address + "#service=shop")
	file := save(t, page)

	type question struct {
		values url.Values
		want   float64
	}
	var questions []question
	const layout = "2006-01-02T15:04:05.000"
	nonzero := 0
	for i := range 80 {
		from := index.At(noon) + index.Millis(random.Int64N(25*60_000))
		within := index.Range{From: from, To: from + 1 + index.Millis(random.Int64N(25*60_000>>random.IntN(10)))}
		if i < 8 {
			within = index.Range{From: index.At(noon) + index.Millis(random.IntN(60_000)), To: index.At(noon.Add(24 * time.Minute))}
		}
		profileType := []model.ProfileType{model.CPU, model.Alloc, model.Heap, model.OffCPU}[i%4]
		jvm, thread := []model.JVMID{{}, {PID: 7}, facts[0].jvm}[random.IntN(3)], []string{"", "worker-1"}[random.IntN(2)]
		values := url.Values{
			"service": {"shop"}, "type": {string(profileType)}, "thread": {thread},
			"from": {within.From.Time().Format(layout)}, "to": {within.To.Time().Format(layout)},
		}
		var cause model.WaitCause
		if profileType == model.OffCPU {
			cause = []model.WaitCause{"", "", query.AllCauses, model.CauseIdle, model.CauseSocket}[random.IntN(5)]
			values.Set("cause", string(cause))
		}
		if jvm.Known() {
			values.Set("pid", jvm.Key())
		}
		endpoint, version := []string{"", "", "", "GET /b/{id}", model.NoEndpoint}[i%5], []string{"", "", "", "", "v0", "v0", "v1"}[i%7]
		values.Set("endpoint", endpoint)
		values.Set("version", version)
		shown, downloaded := pprofTotals(t, home+"view?"+values.Encode())
		want := downloaded // Which snapshots count is tested in package query.
		if profileType != model.Heap {
			want = 0
			for _, f := range facts {
				counts := cause == "" && f.cause != model.CauseIdle || cause == query.AllCauses || cause == f.cause
				counts = counts && (endpoint == "" || endpoint == f.endpoint) && (version == "" || version == f.version)
				if counts && f.profile == profileType && jvm.Matches(f.jvm) && (thread == "" || thread == f.thread) {
					want += f.value * float64(f.when.Overlap(within)) / float64(f.when.Length())
				}
			}
		}
		// pprof has whole numbers.
		assert.InDelta(t, want, shown, 1, "pprof's page of %v", values)
		assert.InDelta(t, want, downloaded, 1, "the download of %v", values)
		questions = append(questions, question{values, want})
		if want > 0 {
			nonzero++
		}
	}
	require.Greater(t, nonzero, 55)
	for _, address := range []string{address, file} {
		page.Open(address + "#service=shop")
		for _, q := range questions {
			got := browser.Eval[float64](page, fmt.Sprintf(`(async () => {
				history.replaceState(null, '', %q);
				const query = { ...heldPart(getRange('', {})), service: 'shop', type: get('type'), pid: get('pid'), thread: get('thread'), state: '', cause: get('cause'),
					endpoint: get('endpoint'), version: get('version'), trace_id: '' };
				return totalOf(samplesOf(await source.stacks(query), 1, 0));
			})()`, "#"+q.values.Encode()))
			assert.InDelta(t, q.want, got, 0.01, "%s#%s", address, q.values.Encode())
		}
		checkEndpointTable(t, page, address)
	}
}

// checkEndpointTable checks that a row of the table leads to a flame graph with the same total.
func checkEndpointTable(t *testing.T, page *browser.Browser, address string) {
	page.Open(address + "#service=shop&view=endpoints")
	assert.Len(t, page.Texts("#endpoints tbody tr"), 6)
	page.Open(address + "#service=shop&view=endpoints&version=v1&endpoint=GET+/a")
	require.Equal(t, "GET /a\nv1", page.Text("#endpoints td:is([data-column=endpoint], [data-column=version])"))
	cpu := page.Text("#endpoints [data-column=cpu_ns]")
	page.Click("#endpoints [data-column=cpu_ns] a", "")
	assert.Equal(t, cpu, page.Text("#summary b"))
	assert.Contains(t, page.Text("#summary"), "in GET /a, of version v1")
}

// The JVM allocates 1 MiB a second. It is observed for two minutes, not for the next two, and then in a storm for one.
func TestUnobservedTimeIsNotIdleAndEstimatesAreMarked(t *testing.T) {
	folder := t.TempDir()
	dir, err := store.Create(folder)
	require.NoError(t, err)
	for at := time.Duration(0); at < 5*time.Minute; at += 10 * time.Second {
		if at >= 2*time.Minute && at < 4*time.Minute {
			continue
		}
		sample := model.Sample{Stack: model.Stack{model.Synthetic(model.C2, "work")}, Count: 1, Value: 10 << 20}
		for _, p := range []model.Profile{{Type: model.Alloc, Samples: []model.Sample{sample}}, {Type: model.Lock}} {
			p.Start, p.Duration = noon.Add(at), 10*time.Second
			if at >= 4*time.Minute && p.Type == model.Alloc {
				p.Attributes = []model.Attribute{model.Double(model.SampledShareKey, 0.05)}
			}
			_, err := dir.Write(pprof.FromModel(model.Resource{ServiceName: "shop", PID: 7}, p))
			require.NoError(t, err)
		}
	}
	address, home := collector.SignIn(t, serve(t, folder))
	page := browser.Start(t)
	page.Open(home + "#service=shop")
	assert.Contains(t, page.Text("h2"), "needs its token")
	page.Fill("#token", address[strings.Index(address, "=")+1:])
	page.Await("document.querySelector('h1')?.textContent === 'shop' && document.body.ariaBusy === 'false'")
	assert.Equal(t, home+"#service=shop", page.URL(), "a copied link has no token")
	file := save(t, page)

	page.Open(home)
	assert.Equal(t, []string{"CPU not observed", "Paused not observed", "Lock wait 0 threads", "Allocation ≈ 1 MiB/s"}, page.Texts("[data-chart]"))
	minutes := func(name string, from, to int) string {
		return fmt.Sprintf("&%[1]sfrom=2026-01-31T12:0%[2]d:00&%[1]sto=2026-01-31T12:0%[3]d:00", name, from, to)
	}
	const alloc = "service=shop&type=alloc"
	for _, address := range []string{home, file} {
		page.Open(address + "#" + alloc + minutes("select_", 1, 3) + minutes("base_", 0, 1))
		assert.Regexp(t, `^60 MiB of alloc .* \(2 min\), of which 1 min was observed\. 0 against`, page.Text("#summary"))
		page.Open(address + "#" + alloc + minutes("select_", 2, 3))
		assert.Equal(t, "Unknown amount", page.Text("#summary b"))
		page.Drag(pointAt(t, page, noon.Add(150*time.Second)), pointAt(t, page, noon.Add(160*time.Second)), browser.Plain)
		assert.Contains(t, page.Text("#stacks"), "not observed")
		page.Open(address + "#" + alloc + minutes("select_", 0, 1) + minutes("base_", 2, 3))
		assert.Contains(t, page.Text("#stack-notes"), "Nothing is compared")
		page.Open(address + "#" + alloc + minutes("select_", 3, 5))
		assert.Equal(t, "≈ 60 MiB", page.Text("#summary b"))
		assert.Contains(t, page.Text("#stack-notes"), "scaled up")
	}
	page.Open(home + "view?" + alloc + minutes("", 3, 5) + minutes("base_", 0, 3))
	assert.Regexp(t, `(?s)1m0s observed, against 2m0s.*total \+0\.0%.*scaled up`, page.Text("#tap"))
}
