//go:build fleet

package fleet_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/collector"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

func TestMain(m *testing.M) { collector.Isolate(m) }

func inRepo(t *testing.T, path string) string { return filepath.Join(jvmtest.Root(t), path) }

func startCheckout(t *testing.T, version string) *jvmtest.JVM {
	t.Helper()
	return jvmtest.Start(t, jvmtest.Default(t), jvmtest.Program{
		Main: "Checkout", Args: []string{version}, Classpath: jvmtest.Jars(t, "sdk"),
		Flags: []string{"-Xmx32m", "-XX:+UseSerialGC", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Checkout::*"},
		Env:   []string{"OTEL_SERVICE_NAME=checkout", "OTEL_RESOURCE_ATTRIBUTES=service.version=" + version},
	})
}

// sample is one of a pprof file.
type sample struct {
	// names is leaf first, and empty for a frame without a symbol.
	names          []string
	version, trace string
	value, count   int64
	// peerPort is that of a wait on a socket.
	peerPort int64
}

func (s sample) has(name string) bool { return slices.Contains(s.names, name) }

func namesOf(s *profile.Sample) (names []string) {
	for _, location := range s.Location {
		if len(location.Line) == 0 {
			names = append(names, "")
		}
		for _, line := range location.Line {
			names = append(names, line.Function.Name)
		}
	}
	return names
}

// written returns the samples of one type that a collector's pprof exporter has written.
func written(t *testing.T, c *collector.Collector, profileType string) (samples []sample) {
	t.Helper()
	paths, err := filepath.Glob(c.Dir + "/profiles/checkout/" + profileType + "-*")
	require.NoError(t, err)
	for _, path := range paths {
		p, version := collector.ReadProfile(t, path), ""
		for _, comment := range p.Comments {
			if value, ok := strings.CutPrefix(comment, "service.version="); ok {
				version = value
			}
		}
		for _, s := range p.Sample {
			one := sample{names: namesOf(s), version: version, trace: strings.Join(s.Label["trace_id"], ""), value: s.Value[0], count: s.Value[1]}
			if ports := s.NumLabel["network.peer.port"]; len(ports) > 0 && s.HasLabel("jvm.wait.cause", "socket") {
				one.peerPort = ports[0]
			}
			samples = append(samples, one)
		}
	}
	return samples
}

// total adds up the values and the counts of the samples that match.
func total(samples []sample, matches func(sample) bool) (value, count int64) {
	for _, s := range samples {
		if matches(s) {
			value, count = value+s.value, count+s.count
		}
	}
	return value, count
}
