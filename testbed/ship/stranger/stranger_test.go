//go:build ship

// Package stranger_test builds the last commit from a git URL, as someone without a checkout would.
// `make test-stranger` runs it.
package stranger_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/collector"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

const (
	module = "github.com/jvmtap/jvmtap"
	// version is the one in examples/ocb/manifest.yaml.
	version = "v0.1.0"
)

func run(t *testing.T, command ...string) string {
	t.Helper()
	output, err := exec.Command(command[0], command[1:]...).CombinedOutput()
	require.NoError(t, err, "%v: %s", command, output)
	return strings.TrimSpace(string(output))
}

// becomeStranger serves the checkout's HEAD as the module's repository, and leaves only go and git on PATH.
// A module cache of its own keeps the made-up version out of the real one, from which it takes all other modules.
func becomeStranger(t *testing.T, root string) (home string) {
	t.Helper()
	home = t.TempDir()
	t.Chdir(home)
	t.Setenv("GIT_CONFIG_GLOBAL", home+"/gitconfig")
	run(t, "git", "config", "--global", "safe.directory", "*")
	run(t, "git", "config", "--global", "url.file://"+home+"/jvmtap.git.insteadOf", "https://"+module)
	run(t, "git", "clone", "--quiet", "--bare", root, "jvmtap.git")
	run(t, "git", "-C", "jvmtap.git", "tag", "--force", version, run(t, "git", "-C", root, "rev-parse", "HEAD"))

	t.Setenv("GOPROXY", "file://"+run(t, "go", "env", "GOMODCACHE")+"/cache/download,"+run(t, "go", "env", "GOPROXY"))
	t.Setenv("GOPRIVATE", module)
	t.Setenv("GOMODCACHE", home+"/modules")
	t.Setenv("GOFLAGS", run(t, "go", "env", "GOFLAGS")+" -modcacherw")
	t.Setenv("GOBIN", home+"/bin")
	require.NoError(t, os.Mkdir("bin", 0o755))
	git, err := exec.LookPath("git")
	require.NoError(t, err)
	require.NoError(t, os.Symlink(git, "bin/git"))
	require.NoError(t, os.Symlink(run(t, "go", "env", "GOROOT")+"/bin/go", "bin/go"))
	return home
}

func TestBuildsFromAGitURL(t *testing.T) {
	jvmtest.RequireRoot(t)
	root, path := jvmtest.Root(t), os.Getenv("PATH")
	home := becomeStranger(t, root)
	t.Setenv("PATH", home+"/bin")
	run(t, "go", "install", module+"/cmd/jvmtap@"+version)
	run(t, filepath.Join(root, "_build/ocb"), "--config", filepath.Join(root, "examples/ocb/manifest.yaml"))
	t.Setenv("PATH", path)
	t.Chdir(root)

	jvm := collector.Busy(t, "busy")
	assert.Equal(t, "jvmtap version "+version, run(t, home+"/bin/jvmtap", "--version"))
	collector.RecordBusy(t, home+"/bin/jvmtap", jvm)

	c := collector.Run(t, nil, home+"/my-collector/my-collector", collector.ProfilesGate, "--config", root+"/deploy/config.yaml",
		collector.Quick, fmt.Sprintf("--config=yaml:receivers::hotspot::include: [{pid: %d}]", jvm.PID))
	c.AwaitBusyProfile(c.Dir + "/profiles/busy")
	c.Stop()
}
