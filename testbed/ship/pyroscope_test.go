//go:build ship

package ship_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"net"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	common "go.opentelemetry.io/proto/otlp/common/v1"
	wire "go.opentelemetry.io/proto/otlp/profiles/v1development"
	"google.golang.org/protobuf/proto"

	"github.com/jvmtap/jvmtap/testbed/collector"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// serveGRPC passes on each call's message. It is plain HTTP/2, so that no code of the collector decodes the bytes.
func serveGRPC(t *testing.T, address string, receive func(message []byte)) {
	t.Helper()
	const frameHeader = 5
	server := http.Server{Protocols: &http.Protocols{}, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.CopyN(io.Discard, r.Body, frameHeader) // A short body fails below.
		unpacked, err := gzip.NewReader(r.Body)
		if !assert.NoError(t, err) {
			return
		}
		message, err := io.ReadAll(unpacked)
		assert.NoError(t, err)
		receive(message)
		w.Header().Set("Content-Type", "application/grpc")
		w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
		_, _ = w.Write(make([]byte, frameHeader)) // The collector would log a failure.
	})}
	server.Protocols.SetUnencryptedHTTP2(true)
	listener, err := net.Listen("tcp", address)
	require.NoError(t, err)
	go func() { assert.ErrorIs(t, server.Serve(listener), http.ErrServerClosed) }()
	t.Cleanup(func() { assert.NoError(t, server.Close()) })
}

func requireNoIntegers(t *testing.T, attributes []*common.KeyValue) {
	t.Helper()
	for _, attribute := range attributes {
		_, isInteger := attribute.Value.Value.(*common.AnyValue_IntValue)
		require.False(t, isInteger, "Pyroscope rejects an integer on a resource or scope")
	}
}

// checkForPyroscope holds a request to the rules in docs/backends.md, and returns its sample types.
func checkForPyroscope(t *testing.T, message []byte) (types []string) {
	t.Helper()
	require.Less(t, len(message), 2<<20)
	var data wire.ProfilesData
	require.NoError(t, proto.Unmarshal(message, &data), "this also refuses invalid UTF-8")
	require.NotEmpty(t, data.Dictionary.GetMappingTable())
	text := data.Dictionary.StringTable
	for _, resource := range data.ResourceProfiles {
		requireNoIntegers(t, resource.Resource.GetAttributes())
		for _, scope := range resource.ScopeProfiles {
			requireNoIntegers(t, scope.Scope.GetAttributes())
			for _, profile := range scope.Profiles {
				if len(profile.Samples) > 0 {
					types = append(types, text[profile.SampleType.TypeStrindex])
				}
				require.Regexp(t, `^\w+$`, text[profile.SampleType.TypeStrindex])
				// Pyroscope adds up a sample's values only in an off_cpu profile without a period.
				sumsValues := text[profile.SampleType.TypeStrindex] == "off_cpu" && profile.Period == 0
				if !sumsValues {
					require.Regexp(t, `^\w+$`, text[profile.PeriodType.GetTypeStrindex()])
					require.Positive(t, profile.Period)
				}
				require.LessOrEqual(t, len(profile.Samples), 16000)
				require.WithinRange(t, time.Unix(0, int64(profile.TimeUnixNano)), time.Now().Add(-time.Hour), time.Now())
				for _, sample := range profile.Samples {
					require.True(t, len(sample.Values) == 1 || sumsValues && len(sample.Values) > 0 || len(sample.Values) == 0 && len(sample.TimestampsUnixNano) > 0, "one value, or only times")
					require.LessOrEqual(t, len(data.Dictionary.StackTable[sample.StackIndex].LocationIndices), 1000)
					labels := map[string]string{}
					for _, index := range sample.AttributeIndices {
						attribute := data.Dictionary.AttributeTable[index]
						labels[text[attribute.KeyStrindex]] = attribute.Value.GetStringValue()
					}
					require.Equal(t, "shop", labels["service.name"])
					require.Less(t, len(labels)+len(resource.Resource.Attributes), 30)
				}
			}
		}
	}
	return types
}

func TestGrafanaExampleKeepsPyroscopesRules(t *testing.T) {
	jvmtest.RequireRoot(t)
	var mu sync.Mutex
	var messages [][]byte
	serveGRPC(t, "127.0.0.1:4040", func(message []byte) {
		mu.Lock()
		defer mu.Unlock()
		messages = append(messages, message)
	})
	t.Setenv("OTEL_SERVICE_NAME", "shop")
	jvmtest.Tomcat(t, jvmtest.Default(t), "faults")
	jvmtest.Start(t, jvmtest.Default(t), jvmtest.Program{Main: "Known", Args: []string{"deep", "600", "1500"}, Flags: []string{"-Xint"}})
	c := example(t, "grafana.yaml", nil, collector.Quick, "--set=receivers::hotspot::collection_interval=2s", "--set=receivers::hotspot::profiles::wall::enabled=true")
	seen := map[string]bool{}
	c.Until("samples of each profile arrived, and a stack that we cut", func() bool {
		mu.Lock()
		defer mu.Unlock()
		for ; len(messages) > 0; messages = messages[1:] {
			seen["deep"] = seen["deep"] || bytes.Contains(messages[0], []byte("[truncated]"))
			for _, name := range checkForPyroscope(t, messages[0]) {
				seen[name] = true
			}
		}
		return seen["samples"] && seen["wall"] && seen["alloc_space"] && seen["delay"] && seen["off_cpu"] && seen["lock_owner"] && seen["deep"]
	})
}
