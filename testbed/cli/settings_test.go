package cli_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDurationsTakeDays(t *testing.T) {
	for name, flag := range map[string]string{"record": "--duration", "top": "-d", "trace": "--threshold", "heap": "--diff"} {
		assert.NotContains(t, jvmtap(t, name, flag, "1d12h", "--help"), "(default 0")
		command(t, name, flag, "7 days").refuses(2, "such as 90s or 7d")
	}
}

func TestOutputUnderHome(t *testing.T) {
	t.Parallel()
	jvm, own, callers := known(t, "split"), t.TempDir(), t.TempDir()
	for _, folder := range []string{filepath.Dir(callers), callers} {
		require.NoError(t, os.Chmod(folder, 0o777))
	}
	for home, sudo := range map[string][]string{own: nil, callers: {"SUDO_UID=54321", "SUDO_GID=54321", "SUDO_HOME=" + callers}} {
		run := command(t, "record", pidOf(jvm), "--profile=wall", "--duration=1s", "--output=~/profiles")
		run.Env = append(append(os.Environ(), "HOME="+own), sudo...)
		run.start().exit(0)
		assert.DirExists(t, filepath.Join(home, "profiles"))
		assert.NoDirExists(t, filepath.Join(run.Dir, "~"))
	}
}
