//go:build fleet

package fleet_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/collector"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

const toGateway = `
receivers:
  hotspot: {span_links: true}
exporters:
  pprof:
  otlp_grpc: {tls: {insecure: true}, sending_queue: {enabled: false}}
service:
  telemetry: {metrics: {level: none}}
  pipelines:
    profiles: {receivers: [hotspot], exporters: [pprof, otlp_grpc]}
`

// ask runs one of the example's queries as it is.
func ask[Row any](t *testing.T, server, file, parameters string) []Row {
	t.Helper()
	query, err := os.ReadFile(inRepo(t, "examples/contrib/clickhouse/"+file))
	require.NoError(t, err)
	reply, err := http.Post("http://"+server+"/?default_format=JSON&"+parameters, "text/plain", bytes.NewReader(query))
	require.NoError(t, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	require.NoError(t, err)
	var result struct{ Data []Row }
	require.NoError(t, json.Unmarshal(body, &result), "%s", body)
	require.NotEmpty(t, result.Data, file)
	return result.Data
}

func TestClickHouse(t *testing.T) {
	jvmtest.RequireRoot(t)
	server, address := collector.FreeAddress(t), collector.FreeAddress(t)
	_, port, err := net.SplitHostPort(server)
	require.NoError(t, err)
	collector.Run(t, nil, jvmtest.ToolsDir(t)+"/chdb/bin/python", inRepo(t, "testbed/fleet/clickhouse/server.py"), port, t.TempDir()).Await("ready")
	// With the queues off, all is stored by the time that an agent has stopped.
	gateway := collector.Run(t, []string{"GATEWAY=" + address, "CLICKHOUSE=http://" + server, "CLICKHOUSE_PASSWORD=unused"},
		inRepo(t, "_build/fleet/clickhouse"), collector.ProfilesGate, "--config", inRepo(t, "examples/contrib/clickhouse/gateway.yaml"),
		"--config=yaml:{exporters: {clickhouse: {compress: none, timeout: 30s, sending_queue: {enabled: false}}}, service: {telemetry: {metrics: {level: none}}}}")
	gateway.Await(collector.Ready)

	// A fleet in the middle of an upgrade has both layouts.
	var cpu, alloc []sample
	waited := map[string]float64{}
	var refund string
	for version, layout := range map[string]string{"1": "summed", "2": "timed"} {
		jvm := startCheckout(t, version)
		port := jvm.Truth("bank_port")
		forBank := func(s sample) bool { return s.peerPort == port }
		agent := collector.Start(t, toGateway, collector.Quick, "--set=receivers::hotspot::profile_layout="+layout,
			"--config=yaml:exporters::otlp_grpc: {timeout: 30s, endpoint: '"+address+"'}")
		agent.Until("there are many samples, and some of a refund that has ended", func() bool {
			_, count := total(written(t, agent, "cpu"), func(s sample) bool { return s.has("Checkout.work") })
			for _, s := range written(t, agent, "alloc") {
				if version == "2" && s.has("Checkout.refund") && s.trace != "" && slices.Contains(jvm.Lines(), "refund "+s.trace) {
					refund = s.trace
				}
			}
			return slices.ContainsFunc(written(t, agent, "off_cpu"), forBank) && count >= 300 && (version == "1" || refund != "")
		})
		agent.Stop()
		jvm.Kill()
		nanoseconds, _ := total(written(t, agent, "off_cpu"), forBank)
		waited[fmt.Sprint("127.0.0.1 ", port)] = float64(nanoseconds) / 1e9
		cpu, alloc = append(cpu, written(t, agent, "cpu")...), append(alloc, written(t, agent, "alloc")...)
	}
	gateway.Stop()
	assert.NotRegexp(t, `\t(warn|error)\t`, gateway.Log())

	t.Run("hottest", func(t *testing.T) { checkHottest(t, server, cpu) })
	t.Run("peers", func(t *testing.T) { checkPeers(t, server, waited) })
	t.Run("versions", func(t *testing.T) { checkVersions(t, server, cpu) })
	t.Run("trace", func(t *testing.T) { checkTrace(t, server, refund, map[string][]sample{"cpu": cpu, "space": alloc}) })
}

func checkHottest(t *testing.T, server string, cpu []sample) {
	rows := ask[struct {
		Method   string
		Seconds  float64 `json:"cpu_seconds"`
		Services []string
	}](t, server, "hottest.sql", "param_hours=1")
	t.Log(rows[:min(len(rows), 3)])
	want, _ := total(cpu, func(s sample) bool { return s.names[0] == "Checkout.work" })
	assert.Equal(t, "Checkout.work", rows[0].Method)
	assert.InDelta(t, float64(want)/1e9, rows[0].Seconds, 1e-9)
	assert.Equal(t, []string{"checkout"}, rows[0].Services)
}

func checkPeers(t *testing.T, server string, want map[string]float64) {
	got := map[string]float64{}
	for _, row := range ask[struct {
		Address, Port string
		Seconds       float64 `json:"waited_seconds"`
	}](t, server, "peers.sql", "param_hours=1") {
		got[row.Address+" "+row.Port] = row.Seconds
	}
	t.Log(got)
	assert.InDeltaMapValues(t, want, got, 1e-9)
}

func checkVersions(t *testing.T, server string, cpu []sample) {
	rows := ask[struct {
		Method string
		Old    float64 `json:"old_percent"`
		New    float64 `json:"new_percent"`
	}](t, server, "versions.sql", "param_service=checkout&param_old=1&param_new=2")
	t.Log(rows[:min(len(rows), 3)])
	percent := func(version, method string) float64 {
		part, _ := total(cpu, func(s sample) bool { return s.version == version && s.has(method) })
		whole, _ := total(cpu, func(s sample) bool { return s.version == version })
		return 100 * float64(part) / float64(whole)
	}
	audits := false
	for _, row := range rows {
		assert.InDeltaSlice(t, []float64{percent("1", row.Method), percent("2", row.Method)}, []float64{row.Old, row.New}, 1e-9, row.Method)
		audits = audits || row.Method == "Checkout.audit" && row.Old == 0 && row.New > 0
	}
	assert.True(t, audits, "only version 2 audits: %v", rows)
}

func checkTrace(t *testing.T, server, trace string, profiles map[string][]sample) {
	want, got := map[string]int64{}, map[string]int64{}
	for name, samples := range profiles {
		for _, s := range samples {
			if s.trace == trace {
				rootFirst := slices.Clone(s.names)
				slices.Reverse(rootFirst)
				want[name+" "+strings.Join(rootFirst, ";")] += s.value
			}
		}
	}
	for _, row := range ask[struct {
		Profile, Stack string
		Value          int64
	}](t, server, "trace.sql", "param_trace="+trace) {
		assert.NotContains(t, row.Stack, "Checkout.price")
		if profiles[row.Profile] != nil {
			got[row.Profile+" "+row.Stack] = row.Value
		}
	}
	t.Log(got)
	assert.Equal(t, want, got)
}
