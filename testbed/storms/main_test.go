package storms

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/collector"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

var full = flag.Bool("full", false, "run every loop on every JDK, and each storm for a minute")

func TestMain(m *testing.M) { collector.Isolate(m) }

// start runs Storms.java as a service, which then waits to be told its modes.
func start(t *testing.T, jdk jvmtest.JDK, service string, flags ...string) *jvmtest.JVM {
	t.Helper()
	return jvmtest.Start(t, jdk, jvmtest.Program{Main: "Storms", Flags: append(flags, "-XX:+UseG1GC", "-Dotel.service.name="+service)})
}

// observe starts a collector with the shipped config, and waits until it has found a number of JVMs.
func observe(t *testing.T, jvms int, flags ...string) *collector.Collector {
	t.Helper()
	config, err := os.ReadFile(filepath.Join(jvmtest.Root(t), "deploy/config.yaml"))
	require.NoError(t, err)
	c := collector.Start(t, string(config), flags...)
	c.Until("every JVM is observed", func() bool { return strings.Count(c.Log(), "Observing a JVM") >= jvms })
	return c
}

// stored returns a service's profiles of one type, oldest first.
func stored(t *testing.T, c *collector.Collector, service string, profileType model.ProfileType) (profiles []*profile.Profile) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(c.Dir, "profiles", service, string(profileType)+"-*.pb.gz"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		profiles = append(profiles, collector.ReadProfile(t, path))
	}
	return profiles
}

// sum adds up the samples that have a method whose name ends so.
func sum(method string, profiles ...*profile.Profile) (total float64) {
	for _, p := range profiles {
		for _, sample := range p.Sample {
			if calls(sample, method) {
				total += float64(sample.Value[0])
			}
		}
	}
	return total
}

func calls(sample *profile.Sample, method string) bool {
	for _, location := range sample.Location {
		for _, line := range location.Line {
			if strings.HasSuffix(line.Function.Name, method) {
				return true
			}
		}
	}
	return false
}
