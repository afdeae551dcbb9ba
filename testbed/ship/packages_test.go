//go:build ship

package ship_test

import (
	"debug/elf"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/collector"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

var release = flag.String("release", "", "the VERSION that `make dist` was given")

func requireReleaseBinaries(t *testing.T, folder string) {
	t.Helper()
	for _, name := range []string{"jvmtap", "otelcol-jvmtap"} {
		path := filepath.Join(folder, name)
		assert.Equal(t, name+" version "+*release, run(t, path, "--version"))
		file, err := elf.Open(path)
		require.NoError(t, err)
		assert.Nil(t, file.Section(".interp"), "%s is not static", name)
		require.NoError(t, file.Close())
	}
}

func TestChecksums(t *testing.T) {
	t.Chdir(checkout(t, "dist"))
	assert.Regexp(t, `^\S+\.tar\.gz: OK\n\S+\.deb: OK$`, run(t, "env", "LC_ALL=C", "sha256sum", "--check", "SHA256SUMS"))
}

func TestTarball(t *testing.T) {
	jvmtest.RequireRoot(t)
	parent := t.TempDir()
	run(t, "tar", "-C", parent, "-xf", only(t, checkout(t, "dist/*.tar.gz")))
	folder := only(t, parent+"/*")
	requireReleaseBinaries(t, folder)

	jvm := collector.Busy(t, "busy")
	c := collector.Run(t, nil, folder+"/otelcol-jvmtap", collector.ProfilesGate, "--config", folder+"/config.yaml")
	collector.RecordBusy(t, folder+"/jvmtap", jvm)
	c.AwaitBusyProfile(c.Dir + "/profiles/busy")
	c.Stop()
}

func unitSetting(t *testing.T, unit, key string) []string {
	t.Helper()
	match := regexp.MustCompile(`(?m)^` + key + `=(.*)$`).FindStringSubmatch(unit)
	require.NotNil(t, match, key)
	return strings.Fields(match[1])
}

// TestDeb installs into a root of its own. With no systemd to start the unit, setpriv stands in for it.
func TestDeb(t *testing.T) {
	jvmtest.RequireRoot(t)
	root := t.TempDir()
	write(t, root+"/var/lib/dpkg/status", "")
	require.NoError(t, os.Mkdir(root+"/var/lib/dpkg/updates", 0o755))
	dpkg := func(args ...string) string {
		return run(t, append([]string{"dpkg", "--root=" + root, "--log=/dev/null", "--force-script-chrootless"}, args...)...)
	}
	deb := only(t, checkout(t, "dist/*.deb"))
	dpkg("--install", deb)
	assert.Empty(t, dpkg("--verify"))
	requireReleaseBinaries(t, root+"/usr/bin")

	unit := strings.NewReplacer("=/usr/", "="+root+"/usr/", "=/etc/", "="+root+"/etc/", "=/var/", "="+root+"/var/").
		Replace(read(t, root+"/lib/systemd/system/jvmtap.service"))
	assert.Empty(t, run(t, "systemd-analyze", "verify", "--recursive-errors=no", write(t, t.TempDir()+"/jvmtap.service", unit)))
	capabilities := unitSetting(t, unit, "AmbientCapabilities")
	assert.Equal(t, capabilities, unitSetting(t, unit, "CapabilityBoundingSet"))

	const dynamicUser = 61184
	state := unitSetting(t, unit, "WorkingDirectory")[0]
	require.NoError(t, os.Mkdir(state, 0o755))
	require.NoError(t, os.Chown(state, dynamicUser, dynamicUser))
	require.NoError(t, os.Chmod(filepath.Dir(root), 0o755))
	set := setprivCapabilities(capabilities)
	jvm := collector.Busy(t, "busy")
	c := collector.Run(t, nil, slices.Concat([]string{
		"env", "--chdir=" + state, "setpriv", "--reuid=61184", "--regid=61184", "--clear-groups", "--no-new-privs",
		"--bounding-set=" + set, "--inh-caps=" + set, "--ambient-caps=" + set,
	}, unitSetting(t, unit, "ExecStart"), []string{collector.Quick})...)
	c.AwaitBusyProfile(state + "/profiles/busy")
	c.Stop()
	assert.NotRegexp(t, `not available|cannot|denied|not permitted`, c.Log())
	collector.RecordBusy(t, root+"/usr/bin/jvmtap", jvm)

	config := write(t, root+"/etc/jvmtap/config.yaml", "# edited\n")
	dpkg("--install", deb)
	assert.Equal(t, "# edited\n", read(t, config), "an upgrade keeps the operator's config")
	dpkg("--purge", "jvmtap")
	assert.Empty(t, run(t, "find", root, "-mindepth", "1", "-name", "*jvmtap*"))
}
