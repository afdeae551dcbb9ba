package jvmtest

import (
	"archive/zip"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/stretchr/testify/require"
)

// AsyncProfilerLibrary is that profiler's file.
const AsyncProfilerLibrary = "libasyncProfiler.so"

// AsyncProfiler gives a command to that profiler, which the first one loads into the JVM.
func (j *JVM) AsyncProfiler(command string) {
	j.t.Helper()
	path := filepath.Join(j.Dir, AsyncProfilerLibrary)
	if _, err := os.Stat(path); err != nil {
		jar, err := zip.OpenReader(Jars(j.t, "async-profiler")[0])
		require.NoError(j.t, err)
		defer jar.Close()
		library, err := fs.ReadFile(jar, "linux-x64/"+AsyncProfilerLibrary)
		require.NoError(j.t, err)
		require.NoError(j.t, os.WriteFile(path, library, 0o755))
	}
	require.Contains(j.t, j.Jcmd(fmt.Sprintf("JVMTI.agent_load %s %q", path, command)), "return code: 0", "%q", j.Lines())
}
