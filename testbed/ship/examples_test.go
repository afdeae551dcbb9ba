//go:build ship

package ship_test

import (
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/collector"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

func TestEveryConfigIsValid(t *testing.T) {
	for name, value := range map[string]string{
		"GATEWAY": "127.0.0.1:4317", "TLS_DIR": collector.Certificates(t), "POD_IP": "127.0.0.1",
		"OTLP_ENDPOINT": "https://127.0.0.1:4318", "OTLP_API_KEY": "key",
	} {
		t.Setenv(name, value)
	}
	examples := glob(t, checkout(t, "examples/*.yaml"))
	require.NotEmpty(t, examples)
	validate := []string{collector.Binary(t), "validate", "--config"}
	for _, config := range append(examples, checkout(t, "deploy/config.yaml"), "yaml:"+readDaemonSet(t).config) {
		assert.Empty(t, run(t, append(validate, config)...), config)
	}
	misspelt := append(validate, examples[0], "--set=receivers::hotspot::max_dept=1")
	require.Error(t, exec.Command(misspelt[0], misspelt[1:]...).Run())
}

// These files are for other collectors, whose components ours lacks. Each says in a comment how to start it.
func TestCommandsForOtherCollectorsAllowProfiles(t *testing.T) {
	const profiles = "--config=yaml:{receivers: {otlp: {protocols: {grpc: }}}, exporters: {debug: }, " +
		"service: {pipelines: {profiles: {receivers: [otlp], exporters: [debug]}}}}"
	validate := []string{collector.Binary(t), "validate", profiles, upstreamGates}
	refusal, err := exec.Command(validate[0], validate[1:]...).CombinedOutput()
	require.Error(t, err)
	require.Contains(t, string(refusal), "service.profilesSupport")

	files := slices.Concat(glob(t, checkout(t, "examples/*/*.yaml")), glob(t, checkout(t, "examples/*/*/*.yaml")))
	require.NotEmpty(t, files)
	for _, file := range files {
		command := regexp.MustCompile(`(?m)^#   \S*(?:otelcol-contrib|my-collector) (.*)--config=\S+$`).FindStringSubmatch(read(t, file))
		require.NotNil(t, command, file)
		assert.Empty(t, run(t, append(validate, strings.Fields(command[1])...)...), file)
	}
}

func TestLocalFilesExample(t *testing.T) {
	jvmtest.RequireRoot(t)
	collector.Busy(t, "busy")
	c := example(t, "local-files.yaml", nil, collector.Quick, threadLogs)
	c.Until("all signals are in files", func() bool { return written(t, c).haveAllSignals() })
	assert.Contains(t, get(t, regexp.MustCompile(`http://127.0.0.1:4041/\?token=\w+`).FindString(c.Await("viewer is ready"))), "busy")
	c.Stop()
}

func TestVendorExample(t *testing.T) {
	jvmtest.RequireRoot(t)
	var keys sync.Map
	vendor := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		keys.Store(r.URL.Path, r.Header.Get("Authorization"))
	}))
	dir := collector.Certificates(t)
	certificate, err := tls.LoadX509KeyPair(dir+"/tls.crt", dir+"/tls.key")
	require.NoError(t, err)
	vendor.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	vendor.StartTLS()
	t.Cleanup(vendor.Close)

	collector.Busy(t, "busy")
	env := []string{"OTLP_ENDPOINT=" + vendor.URL, "OTLP_API_KEY=s3cret", "SSL_CERT_FILE=" + dir + "/ca.crt"}
	c := example(t, "vendor.yaml", env, collector.Quick, threadLogs)
	for _, path := range []string{"/v1development/profiles", "/v1/traces", "/v1/metrics", "/v1/logs"} {
		c.Until(path+" came with the key", func() bool {
			key, _ := keys.Load(path)
			return key == "Bearer s3cret"
		})
	}
	c.Stop()
	assert.NotContains(t, c.Log(), "s3cret")
}
