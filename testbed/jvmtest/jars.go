package jvmtest

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Jars returns the class path that a maven_install line of scripts/install put in a folder.
func Jars(t testing.TB, folder string) []string {
	t.Helper()
	folder = filepath.Join(ToolsDir(t), "jars", folder)
	present(t, filepath.Join(folder, ".complete"))
	jars, err := filepath.Glob(filepath.Join(folder, "*.jar"))
	require.NoError(t, err)
	require.NotEmpty(t, jars, folder)
	return jars
}

// Agent is a release of the OpenTelemetry Java agent.
type Agent string

// The old agent is two years behind the newest.
const (
	NewestAgent Agent = "agent"
	OldAgent    Agent = "old-agent"
)

// Flags make a JVM trace with the agent and export nothing. A later -Dotel flag overrides one of these.
func (a Agent) Flags(t testing.TB) []string {
	t.Helper()
	return []string{"-javaagent:" + Jars(t, string(a))[0],
		"-Dotel.traces.exporter=none", "-Dotel.metrics.exporter=none", "-Dotel.logs.exporter=none"}
}
