package pprofexporter

import (
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/exporter/exportertest"
	"go.opentelemetry.io/collector/exporter/xexporter"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/jvmtap/jvmtap/internal/format/otlp/otlptest"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const fileName = "cpu-7-20260131T140500.000Z.pb.gz"

func create(t *testing.T, config *Config) (xexporter.Profiles, *observer.ObservedLogs) {
	core, logs := observer.New(zap.InfoLevel)
	settings := exportertest.NewNopSettings(typ)
	settings.Logger = zap.New(core)
	e, err := NewFactory().(xexporter.Factory).CreateProfiles(t.Context(), settings, config)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, e.Shutdown(t.Context())) })
	return e, logs
}

func started(t *testing.T, config *Config) (xexporter.Profiles, *observer.ObservedLogs) {
	e, logs := create(t, config)
	require.NoError(t, e.Start(t.Context(), componenttest.NewNopHost()))
	return e, logs
}

func request(services ...string) *otlptest.Request {
	r := otlptest.New()
	for _, service := range services {
		r.Sample(r.Profile(r.Process(service, 7), "cpu", "nanoseconds", time.Date(2026, 1, 31, 14, 5, 0, 0, time.UTC)), "main;work", 42)
	}
	return r
}

func TestAnIntervalWithoutSamplesIsObservedButTakesNoFile(t *testing.T) {
	dir := t.TempDir()
	e, _ := started(t, &Config{Directory: dir})
	r, start := request("shop"), time.Date(2026, 1, 31, 14, 5, 10, 0, time.UTC)
	r.Profile(r.Process("shop", 7), "cpu", "nanoseconds", start).SetDurationNano(uint64(10 * time.Second))
	require.NoError(t, e.ConsumeProfiles(t.Context(), r.Profiles))
	files, err := filepath.Glob(filepath.Join(dir, "shop", "*.gz"))
	require.NoError(t, err)
	assert.Equal(t, []string{filepath.Join(dir, "shop", fileName)}, files)

	catalog, err := store.NewCatalog(dir)
	require.NoError(t, err)
	var observed []index.Range
	require.NoError(t, catalog.Each("shop", func(f store.File) {
		x, err := catalog.Index(f)
		require.NoError(t, err)
		observed = append(observed, x.Range)
	}))
	assert.Len(t, observed, 2)
	assert.Contains(t, observed, index.Range{From: index.At(start), To: index.At(start.Add(10 * time.Second))})
}

func TestConfig(t *testing.T) {
	config := createDefaultConfig().(*Config)
	require.NoError(t, confmap.New().Unmarshal(config))
	assert.Equal(t, &Config{Directory: "./profiles", Retention: 24 * time.Hour, MaxSize: 5 << 30}, config)
	require.NoError(t, config.Validate())

	require.NoError(t, confmap.NewFromStringMap(map[string]any{"directory": "", "retention": 24, "endpoint": "http://localhost:4041"}).Unmarshal(config))
	for _, remedy := range []string{"./profiles", "such as 24h", "write it as localhost:4041"} {
		assert.ErrorContains(t, config.Validate(), remedy)
	}
}

func TestKeysWithoutValuesKeepTheirDefaults(t *testing.T) {
	config := createDefaultConfig()
	require.NoError(t, confmap.NewFromStringMap(map[string]any{"directory": nil, "retention": nil, "endpoint": nil}).Unmarshal(config))
	assert.Equal(t, createDefaultConfig(), config)
	assert.ErrorContains(t, confmap.NewFromStringMap(map[string]any{"retension": nil}).Unmarshal(config), "invalid keys: retension")
}

func TestRetentionInDays(t *testing.T) {
	config := createDefaultConfig().(*Config)
	require.NoError(t, confmap.NewFromStringMap(map[string]any{"retention": "7d"}).Unmarshal(config))
	assert.Equal(t, 168*time.Hour, config.Retention)
	assert.ErrorContains(t, confmap.NewFromStringMap(map[string]any{"retention": "7 days"}).Unmarshal(config), "such as 90s or 7d")
}

func TestMaxSize(t *testing.T) {
	config := createDefaultConfig().(*Config)
	for text, want := range map[string]int64{"1.5GiB": 3 << 29, "500 MB": 5e8, "0": 0} {
		require.NoError(t, confmap.NewFromStringMap(map[string]any{"max_size": text}).Unmarshal(config))
		assert.EqualValues(t, want, config.MaxSize)
	}
	for _, text := range []string{"1,5GB", "big", "-1GB", "9EiB"} {
		assert.ErrorContains(t, confmap.NewFromStringMap(map[string]any{"max_size": text}).Unmarshal(config), "such as 500MB", text)
	}
	require.NoError(t, confmap.NewFromStringMap(map[string]any{"max_size": 500}).Unmarshal(config))
	assert.ErrorContains(t, config.Validate(), "with its unit")

	dir := t.TempDir()
	e, _ := started(t, &Config{Directory: dir, MaxSize: minSize})
	for range 2 * minSize / 4096 {
		require.NoError(t, e.ConsumeProfiles(t.Context(), request("shop").Profiles))
	}
	require.Eventually(t, func() bool {
		files, _ := os.ReadDir(filepath.Join(dir, "shop"))
		return len(files) <= minSize/4096 && len(files) > minSize/4096/2
	}, time.Minute, 10*time.Millisecond)
}

func TestSignalsShareOneViewerUntilTheLastEnds(t *testing.T) {
	factory, config := NewFactory(), &Config{Directory: t.TempDir(), Endpoint: "127.0.0.1:0"}
	core, logs := observer.New(zap.InfoLevel)
	settings := exportertest.NewNopSettings(typ)
	settings.Logger = zap.New(core)
	traces, err := factory.CreateTraces(t.Context(), settings, config)
	require.NoError(t, err)
	metrics, err := factory.CreateMetrics(t.Context(), settings, config)
	require.NoError(t, err)
	signals := []component.Component{traces, metrics}
	for _, signal := range signals {
		require.NoError(t, signal.Start(t.Context(), componenttest.NewNopHost()))
	}
	require.Equal(t, 1, logs.Len())
	address, err := url.Parse(logs.All()[0].ContextMap()["url"].(string))
	require.NoError(t, err)
	for i, signal := range signals {
		require.NoError(t, signal.Shutdown(t.Context()))
		connection, err := net.Dial("tcp", address.Host)
		if assert.Equal(t, i == 0, err == nil) && err == nil {
			require.NoError(t, connection.Close())
		}
	}
}

func TestDirectoryUnderHome(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Chdir(t.TempDir())
	e, _ := started(t, &Config{Directory: "~/profiles", Endpoint: "127.0.0.1:0"})
	require.NoError(t, e.ConsumeProfiles(t.Context(), request("shop").Profiles))
	assert.FileExists(t, filepath.Join(home, "profiles/shop", fileName))
	assert.NoDirExists(t, "~")
}

func TestProfilesReachFilesAndViewer(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	e, logs := started(t, &Config{Directory: dir, Retention: time.Hour, Endpoint: "127.0.0.1:0"})
	r := request("shop", "bank")
	r.MarkReadOnly()
	require.NoError(t, e.ConsumeProfiles(t.Context(), r.Profiles))
	for _, service := range []string{"shop", "bank"} {
		data, err := os.ReadFile(filepath.Join(dir, service, fileName))
		require.NoError(t, err)
		p, err := profile.ParseData(data)
		require.NoError(t, err)
		require.Len(t, p.Sample, 1)
		assert.Equal(t, []int64{42}, p.Sample[0].Value)
	}

	ready := logs.FilterFieldKey("url").All()
	require.Len(t, ready, 1)
	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	reply, err := (&http.Client{Jar: jar}).Get(strings.Replace(ready[0].ContextMap()["url"].(string), "?", "view?service=bank&", 1))
	require.NoError(t, err)
	defer reply.Body.Close()
	page, err := io.ReadAll(reply.Body)
	require.NoError(t, err)
	assert.Contains(t, string(page), `"FullName":"work"`)
}

func TestTheTokenOutlivesARestartAndCanBeDisabled(t *testing.T) {
	dir := t.TempDir()
	visit := func(config *Config) (token string, statusWithout int) {
		e, logs := started(t, config)
		defer func() { require.NoError(t, e.Shutdown(t.Context())) }()
		home, token, _ := strings.Cut(logs.FilterFieldKey("url").All()[0].ContextMap()["url"].(string), "?token=")
		reply, err := http.Get(home)
		require.NoError(t, err)
		require.NoError(t, reply.Body.Close())
		return token, reply.StatusCode
	}
	first, status := visit(&Config{Directory: dir, Endpoint: "127.0.0.1:0"})
	assert.Equal(t, http.StatusUnauthorized, status)
	second, _ := visit(&Config{Directory: dir, Endpoint: "127.0.0.1:0"})
	assert.Equal(t, first, second)
	none, status := visit(&Config{Directory: dir, Endpoint: "127.0.0.1:0", DisableToken: true})
	assert.Empty(t, none)
	assert.Equal(t, http.StatusOK, status)
}

func TestWhichErrorsArePermanent(t *testing.T) {
	dir := t.TempDir()
	e, logs := started(t, &Config{Directory: dir})
	assert.Zero(t, logs.Len(), "the viewer is off unless asked for")
	r := request("bad", "good")
	r.Dictionary().StackTable().At(1).LocationIndices().Append(99)
	assert.True(t, consumererror.IsPermanent(e.ConsumeProfiles(t.Context(), r.Profiles)))
	assert.FileExists(t, filepath.Join(dir, "good", fileName))
	assert.NoDirExists(t, filepath.Join(dir, "bad"))

	require.NoError(t, os.WriteFile(filepath.Join(dir, "blocked"), nil, 0o600))
	err := e.ConsumeProfiles(t.Context(), request("blocked").Profiles)
	require.Error(t, err)
	assert.False(t, consumererror.IsPermanent(err))
	assert.True(t, consumererror.IsPermanent(e.ConsumeProfiles(t.Context(), request("blocked", "good").Profiles)))
}

func TestRetention(t *testing.T) {
	dir := t.TempDir()
	e, _ := started(t, &Config{Directory: dir, Retention: time.Second})
	require.NoError(t, e.ConsumeProfiles(t.Context(), request("shop").Profiles))
	require.Eventually(t, func() bool {
		_, err := os.Stat(filepath.Join(dir, "shop"))
		return os.IsNotExist(err)
	}, time.Minute, 50*time.Millisecond)
}

func TestFailedStartNamesTheRemedy(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	for remedy, config := range map[string]*Config{
		"set directory": {Directory: file},
		"set endpoint":  {Directory: t.TempDir(), Endpoint: taken.Addr().String()},
	} {
		e, _ := create(t, config)
		assert.ErrorContains(t, e.Start(t.Context(), componenttest.NewNopHost()), remedy)
	}
}

func TestShutdownWithoutStart(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	create(t, &Config{Directory: dir, Retention: time.Hour, Endpoint: "127.0.0.1:0"})
	assert.NoDirExists(t, dir)
}
