package store

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/model"
)

// writeNamed stores a profile that has its service's name inside too, as the exporter's have.
func writeNamed(t *testing.T, folder, service string) string {
	d, err := Create(folder)
	require.NoError(t, err)
	path, err := d.Write(pprof.FromModel(model.Resource{ServiceName: service, PID: 7}, model.Profile{Type: model.CPU, Start: start}))
	require.NoError(t, err)
	return path
}

func countByService(t *testing.T, paths ...string) map[string]int {
	t.Helper()
	c, err := Discover(paths...)
	require.NoError(t, err)
	counts := map[string]int{}
	require.NoError(t, c.Each("", func(f File) { counts[f.Service]++ }))
	return counts
}

func TestPathsNeverAddUpTwice(t *testing.T) {
	t.Chdir(t.TempDir())
	before, after := writeNamed(t, "runs/before", "shop"), writeNamed(t, "runs/after", "shop")
	writeNamed(t, "runs/after", "cart")
	require.NoError(t, os.Symlink("runs/before", "link"))
	require.NoError(t, os.Mkdir("kept", 0o700))
	require.NoError(t, os.Link(before, "kept/a.pb.gz"))
	require.NoError(t, os.Link(after, "kept/b.pb.gz"))
	for paths, want := range map[string]map[string]int{
		"runs/before runs/before/shop link runs/before/ " + before: {"shop": 1},
		before + " " + before:      {"shop": 1},
		"runs/before runs/after":   {"before/shop": 1, "after/shop": 1, "cart": 1},
		"runs":                     {"before/shop": 1, "after/shop": 1, "cart": 1},
		before + " " + after:       {"before/shop": 1, "after/shop": 1},
		"kept":                     {"a.pb.gz": 1, "b.pb.gz": 1},
		"kept/a.pb.gz":             {"shop": 1},
		"runs/before kept/a.pb.gz": {"shop": 1, "kept/a.pb.gz": 1},
	} {
		assert.Equal(t, want, countByService(t, strings.Fields(paths)...), paths)
	}
}

func TestAFolderWithoutProfilesIsRefusedUnlessItIsEmpty(t *testing.T) {
	folder := t.TempDir()
	assert.Empty(t, countByService(t, folder))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "notes.out"), []byte("text"), 0o600))
	_, err := Discover(folder)
	assert.ErrorContains(t, err, "has no profiles")
}

func TestServicesKeepTheirNames(t *testing.T) {
	folder, want := t.TempDir(), map[string]int{}
	for _, name := range []string{"👩‍💻 tools", "注文　処理", strings.Repeat("注", 40), strings.Repeat("注", 41), strings.Repeat("é", 500)} {
		writeNamed(t, folder, name)
		want[name] = 1
	}
	writeNamed(t, folder, "\u202egnp")
	want["%E2%80%AEgnp"] = 1
	assert.Equal(t, want, countByService(t, folder))
}

func TestAFileThatIsCutShortHasNoIndex(t *testing.T) {
	folder := t.TempDir()
	f := File{Path: writeNamed(t, folder, "shop")}
	c, err := NewCatalog(folder)
	require.NoError(t, err)
	require.True(t, f.seemsWhole(), "or every index would cost a whole file")
	_, err = c.Index(f)
	require.NoError(t, err)
	for size := f.Size() - 1; size >= 0; size-- {
		require.NoError(t, os.Truncate(f.Path, size))
		_, err = c.Index(f)
		require.Error(t, err, size)
	}
}
