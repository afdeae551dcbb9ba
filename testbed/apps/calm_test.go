package apps

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/store/index"
	"github.com/jvmtap/jvmtap/testbed/collector"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/report"
)

const (
	storedReports = 10
	// calmWeight keeps the machine's other work from starving a JVM, which would be a true alarm.
	calmWeight = 5000
	// An application compiles its code for warmUp, and is then judged for calmFor.
	warmUp, calmFor = 30 * time.Second, 60 * time.Second
)

func startShipped(t *testing.T) *collector.Collector {
	jvmtest.RequireRoot(t)
	config, err := os.ReadFile(filepath.Join(jvmtest.Root(t), "deploy/config.yaml"))
	require.NoError(t, err)
	return collector.Start(t, string(config))
}

func assertCalm(t *testing.T, what string, got report.Report) {
	t.Helper()
	assert.Zero(t, got.Alarms(), "%s:\n%s", what, got)
	assert.Subset(t, got.Passed, []check.Name{check.Deadlock, check.StuckPool, "out_of_memory"}, "%s:\n%s", what, got)
	assert.Positive(t, got.Seconds, what)
}

// judgeStored asks for a report on a whole range, and on nine halves of it. It returns the first.
func judgeStored(t *testing.T, folder, service string, within index.Range) (whole report.Report) {
	for i := range index.Millis(storedReports) {
		part := within
		if i > 0 {
			part.From += (i - 1) * within.Length() / 2 / (storedReports - 2)
			part.To = part.From + within.Length()/2
		}
		got, err := report.Stored(t, folder, service, "--from", report.Moment(part.From.Time()), "--to", report.Moment(part.To.Time()))
		require.NoError(t, err)
		assertCalm(t, service+" "+check.Period(part), got)
		if i == 0 {
			whole = got
			t.Logf("%s, stored:\n%s", service, got)
		}
	}
	return whole
}

// assertNoNoise allows two notes. A subscriber's broker is a silent peer, and a loaded machine delays threads that poll.
func assertNoNoise(t *testing.T, got report.Report) {
	t.Helper()
	for _, finding := range got.Findings {
		assert.Contains(t, []check.Name{"peer", check.Starvation}, finding.Check, "%s", got)
	}
}

func TestNoAlarmAtRest(t *testing.T) {
	const restFor = 16 * time.Second
	c := startShipped(t)
	jdks := []jvmtest.JDK{jvmtest.Default(t)}
	if *full {
		jdks = jvmtest.All(t)
	}
	jvms := map[string]*jvmtest.JVM{}
	for _, jdk := range jdks {
		for _, mode := range []string{"idle", "consumers"} {
			cpu, service := jvmtest.NewCgroup(t, "cpu"), mode+"-"+jdk.String()
			cpu.SetCPUWeight(calmWeight)
			flags := []string{"-Xmx128m", "-Dotel.service.name=" + service}
			jvms[service] = jvmtest.Start(t, jdk, jvmtest.Program{Main: "Resting", Args: []string{mode}, Flags: flags, Wrapper: cpu.Wrapper()})
		}
	}
	watches := map[string]*report.Watch{}
	for service, jvm := range jvms {
		watches[service] = report.Start(t, jvm, restFor)
	}
	within := index.Range{From: index.At(time.Now())}
	for service, watch := range watches {
		got := watch.Wait()
		assertCalm(t, service, got)
		assertNoNoise(t, got)
	}
	within.To = index.At(time.Now())
	c.Stop()
	for service := range jvms {
		got := judgeStored(t, filepath.Join(c.Dir, "profiles"), service, within)
		assertNoNoise(t, got)
	}
}

// calmApplications start the applications under a load that they handle well.
var calmApplications = []struct {
	name  string
	start func(t *testing.T, jdk jvmtest.JDK, flags []string) *jvmtest.JVM
}{
	{"tomcat", func(t *testing.T, jdk jvmtest.JDK, flags []string) *jvmtest.JVM {
		jvm, url := jvmtest.Spring(t, jdk, flags...)
		askSteadily(t, url+"/orders", 200)
		return jvm
	}},
	{"kafka", func(t *testing.T, jdk jvmtest.JDK, flags []string) *jvmtest.JVM {
		return kafkaAt(t, jdk, flags, "1000")
	}},
	{"netty", func(t *testing.T, jdk jvmtest.JDK, flags []string) *jvmtest.JVM {
		jvm, url := startNetty(t, jdk, flags)
		askSteadily(t, url, 1000)
		return jvm
	}},
	{"spark", func(t *testing.T, jdk jvmtest.JDK, flags []string) *jvmtest.JVM {
		return spark(t, jdk, append(flags, "-Dspark.master=local[1]"))
	}},
}

// askSteadily sends some requests a second until the test ends, and requires that nearly all of them were answered.
func askSteadily(t *testing.T, url string, rate time.Duration) {
	const clients = 16
	var asking sync.WaitGroup
	var answered atomic.Int64
	began, client := time.Now(), &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients}, Timeout: jvmtest.Patience}
	for i := range time.Duration(clients) {
		asking.Go(func() {
			time.Sleep(i * time.Second / rate)
			ticker := time.NewTicker(clients * time.Second / rate)
			defer ticker.Stop()
			for ; t.Context().Err() == nil; <-ticker.C {
				response, err := client.Get(url)
				if err != nil {
					continue
				}
				_, err = io.Copy(io.Discard, response.Body)
				if response.Body.Close() == nil && err == nil && response.StatusCode == http.StatusOK {
					answered.Add(1)
				}
			}
		})
	}
	t.Cleanup(func() {
		asked := float64(rate) * time.Since(began).Seconds()
		asking.Wait()
		assert.Greater(t, float64(answered.Load()), 0.8*asked, "the load is too high for this machine")
	})
}

// TestNoAlarmUnderALoadThatIsHandledWell judges a folder that -keep has again, and records only what is missing there.
func TestNoAlarmUnderALoadThatIsHandledWell(t *testing.T) {
	if !*full {
		t.Skip("`make accuracy` runs this")
	}
	for _, app := range calmApplications {
		t.Run(app.name, func(t *testing.T) {
			folder := t.TempDir()
			if *keep != "" {
				folder = filepath.Join(*keep, app.name)
			}
			var recording index.Range
			described := filepath.Join(folder, "range.json")
			if _, err := os.Stat(described); err != nil {
				t.Run("record", func(t *testing.T) {
					c := startShipped(t)
					recording = recordCalm(t, app.start(t, jvmtest.Version(t, *release), []string{"-Dotel.service.name=" + app.name}))
					c.Stop()
					text, err := json.Marshal(recording)
					require.NoError(t, err)
					require.NoError(t, os.CopyFS(folder, os.DirFS(filepath.Join(c.Dir, "profiles"))))
					require.NoError(t, os.WriteFile(described, text, 0o600))
				})
			}
			text, err := os.ReadFile(described)
			require.NoError(t, err)
			require.NoError(t, json.Unmarshal(text, &recording))
			assert.Greater(t, judgeStored(t, folder, app.name, recording).Samples, int64(20), "it hardly worked")
		})
	}
}

// recordCalm lets the collector watch a warm application, and ends with a live report.
func recordCalm(t *testing.T, jvm *jvmtest.JVM) (recording index.Range) {
	const watchFor = 15 * time.Second
	time.Sleep(warmUp)
	recording.From = index.At(time.Now())
	time.Sleep(calmFor - watchFor)
	live := report.Start(t, jvm, watchFor).Wait()
	t.Logf("live:\n%s", live)
	assertCalm(t, "live", live)
	recording.To = index.At(time.Now())
	return recording
}
