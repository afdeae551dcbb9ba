package discovery_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

func TestReplacedSplitAndUnmapped(t *testing.T) {
	jvm, path := startPuppet(t), library(t, "libjvm.so", "old")
	jvm.do("map", path)
	require.NoError(t, os.Rename(library(t, "libjvm.so", "new"), path))
	p := open(t, jvm.PID)
	m := libJVM(t, p)
	assert.Equal(t, path, m.Path)
	requireContent(t, p, m, "old")

	jvm.do("split")
	require.Less(t, libJVM(t, p).End, m.End)
	requireContent(t, p, m, "old")

	// The kernel will most likely put the next file at the same address.
	jvm.do("unmap")
	jvm.do("map", path)
	_, err := p.OpenMapped(m)
	assert.ErrorIs(t, err, discovery.ErrUnmapped)
}

func TestOnePathInTwoMountNamespaces(t *testing.T) {
	path := library(t, "libjvm.so", "host")
	files := map[discovery.FileID]bool{}
	for _, content := range []string{"one", "two"} {
		jvm := startPuppet(t, "unshare", "--mount")
		jvm.do("bind", library(t, "libjvm.so", content), path)
		jvm.do("map", path)
		p := open(t, jvm.PID)
		m := libJVM(t, p)
		assert.Equal(t, path, m.Path)
		requireContent(t, p, m, content)
		files[m.File] = true
	}
	assert.Len(t, files, 2)
}

func mount(t *testing.T, kind, options string) string {
	t.Helper()
	jvmtest.RequireRoot(t)
	dir := t.TempDir()
	require.NoError(t, unix.Mount(kind, dir, kind, 0, options))
	t.Cleanup(func() { assert.NoError(t, unix.Unmount(dir, unix.MNT_DETACH)) })
	return dir
}

// With layers on different file systems, stat and maps disagree about the device.
func TestOverlay(t *testing.T) {
	lower := mount(t, "tmpfs", "")
	require.NoError(t, os.WriteFile(filepath.Join(lower, "libjvm.so"), []byte("layer"), 0o644))
	merged := mount(t, "overlay", "xino=off,lowerdir="+mount(t, "tmpfs", "")+":"+lower)
	jvm := startPuppet(t)
	jvm.do("map", filepath.Join(merged, "libjvm.so"))
	p := open(t, jvm.PID)
	requireContent(t, p, libJVM(t, p), "layer")
}

func TestOnlyRegularFilesAreOpened(t *testing.T) {
	zeros := filepath.Join(mount(t, "tmpfs", ""), "libjvm.so")
	require.NoError(t, unix.Mknod(zeros, unix.S_IFCHR|0o600, int(unix.Mkdev(1, 5))))
	jvm := startPuppet(t)
	jvm.do("map", zeros)
	p := open(t, jvm.PID)
	_, err := p.OpenMapped(libJVM(t, p))
	assert.ErrorContains(t, err, "not a regular file")
	_, err = p.OpenMapped(findMapping(t, p, discovery.Mapping.IsVDSO))
	assert.ErrorContains(t, err, "has no file")
}
