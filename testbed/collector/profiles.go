package collector

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// Quick is a flag that makes a config's receiver sample and export often.
const Quick = "--config=yaml:{receivers: {hotspot: {collection_interval: 500ms, profiles: {cpu: {frequency: 199}}}}}"

// Busy starts testbed/java/Busy.java under a service name.
func Busy(t testing.TB, service string) *jvmtest.JVM {
	t.Helper()
	return jvmtest.Start(t, jvmtest.Default(t), jvmtest.Program{
		Main: "Busy", Flags: []string{"-Xmx32m", "-XX:+UseSerialGC", "-Dotel.service.name=" + service},
	})
}

// ReadProfile parses a pprof file.
func ReadProfile(t testing.TB, path string) *profile.Profile {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	parsed, err := profile.ParseData(data)
	require.NoError(t, err)
	return parsed
}

// HasBusyProfile reports whether a service's folder has a CPU profile in which Busy.main calls Busy.work.
func HasBusyProfile(t testing.TB, folder string) bool {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(folder, "cpu-*.pb.gz"))
	require.NoError(t, err)
	for _, path := range paths {
		for _, sample := range ReadProfile(t, path).Sample {
			var names []string
			for _, location := range sample.Location {
				for _, line := range location.Line {
					names = append(names, line.Function.Name)
				}
			}
			if at := slices.Index(names, "Busy.main"); at > 0 && names[at-1] == "Busy.work" {
				return true
			}
		}
	}
	return false
}

// AwaitBusyProfile waits until HasBusyProfile holds.
func (c *Collector) AwaitBusyProfile(folder string) {
	c.t.Helper()
	c.Until(folder+" has a profile of Busy", func() bool { return HasBusyProfile(c.t, folder) })
}

// RecordBusy requires that a jvmtap binary records a profile of Busy.
func RecordBusy(t testing.TB, jvmtap string, jvm *jvmtest.JVM) {
	t.Helper()
	// A loaded machine may not run the JVM at all during one short recording.
	for range 20 {
		record := Run(t, nil, jvmtap, "record", strconv.Itoa(jvm.PID), "--duration=1s", "--frequency=199")
		require.Zero(t, record.Wait())
		if folders, _ := filepath.Glob(filepath.Join(record.Dir, "profiles/*")); len(folders) == 1 && HasBusyProfile(t, folders[0]) {
			return
		}
	}
	t.Fatal("no recording shows Busy.work")
}
