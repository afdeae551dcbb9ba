package store

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store/empty"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const emptyInterval = 10 * time.Second

func idleAlloc(at time.Time) pprof.Profile {
	resource := model.Resource{ServiceName: "shop", PID: 7, ServiceVersion: "2", HostName: "host"}
	return pprof.FromModel(resource, model.Profile{Type: model.Alloc, Start: at, Duration: emptyInterval})
}

func addEmpty(t *testing.T, d *Dir, at time.Time) {
	entry, ok := new(empty.Encoder).Entry(idleAlloc(at))
	require.True(t, ok)
	require.NoError(t, d.AddEmpty([]empty.Entry{entry}))
}

func indexesOf(t *testing.T, d *Dir) (indexes []index.Index) {
	_, files := covered(t, d)
	for _, f := range files {
		x, err := newCatalog().Index(f)
		require.NoError(t, err)
		indexes = append(indexes, x)
	}
	return indexes
}

func TestAJournalOfEmptyProfilesReadsAsTheirFilesDo(t *testing.T) {
	var dirs [2]*Dir
	for i := range dirs {
		var err error
		dirs[i], err = Create(t.TempDir())
		require.NoError(t, err)
	}
	journaled, filed := dirs[0], dirs[1]
	// That is across the end of an hour.
	from := start.Truncate(time.Hour).Add(59*time.Minute + 1234567)
	for i := range 20 {
		at := from.Add(time.Duration(i) * emptyInterval)
		addEmpty(t, journaled, at)
		_, err := filed.Write(idleAlloc(at))
		require.NoError(t, err)
	}
	require.Len(t, indexesOf(t, filed), 20)
	assert.Equal(t, indexesOf(t, filed), indexesOf(t, journaled))
	assert.Less(t, journaled.Written(), filed.Written()/20)

	for _, d := range dirs {
		require.NoError(t, d.RollUp(t.Context(), time.Unix(0, 0), time.Now(), noThrottle))
	}
	require.Len(t, indexesOf(t, filed), 1)
	assert.Equal(t, indexesOf(t, filed), indexesOf(t, journaled))
}

func TestEmptyProfilesSurviveADeletedJournalAndGoWithTheFilesOfTheirTime(t *testing.T) {
	d, err := Create(t.TempDir())
	require.NoError(t, err)
	from := start.Truncate(time.Hour)
	addEmpty(t, d, from)
	require.NoError(t, os.RemoveAll(filepath.Join(d.path, "shop")))
	for minutes := range 3 {
		addEmpty(t, d, from.Add(time.Duration(1+minutes)*time.Minute))
	}
	assert.Len(t, indexesOf(t, d), 3)

	require.NoError(t, d.Prune(t.Context(), from.Add(90*time.Second)))
	addEmpty(t, d, from.Add(4*time.Minute))
	left := indexesOf(t, d)
	require.Len(t, left, 3)
	assert.Equal(t, index.At(from.Add(2*time.Minute)), left[0].From)

	require.NoError(t, d.Prune(t.Context(), from.Add(time.Hour)))
	assert.NoDirExists(t, filepath.Join(d.path, "shop"))
}

func TestNamedFilesBringTheEmptyProfilesOfTheirTime(t *testing.T) {
	d, err := Create(t.TempDir())
	require.NoError(t, err)
	var paths []string
	for i, kind := range "-f--f-f-" {
		at := start.Add(time.Duration(i) * emptyInterval)
		if kind == '-' {
			addEmpty(t, d, at)
			continue
		}
		path, err := d.Write(idleAlloc(at))
		require.NoError(t, err)
		paths = append(paths, path)
	}
	intervals := func(paths ...string) int {
		c, err := NewCatalog(paths...)
		require.NoError(t, err)
		l, err := c.List("shop", index.Range{From: index.At(start), To: index.At(start) + hour})
		require.NoError(t, err)
		return len(l.Series[model.Alloc].Files)
	}
	assert.Equal(t, 6, intervals(paths...))
	assert.Equal(t, 4, intervals(paths[:2]...))
	assert.Equal(t, 1, intervals(paths[1]))
	assert.Equal(t, 2, intervals(paths[0], paths[2]), "with a busy interval left out, the idle ones would lower the rate")
}

func TestAnUnreadableJournalOfEmptyProfilesIsReported(t *testing.T) {
	d, err := Create(t.TempDir())
	require.NoError(t, err)
	from := start.Truncate(time.Hour)
	require.NoError(t, os.MkdirAll(filepath.Join(d.path, journalPath("shop", emptiesLayout, from)), folderMode))
	file, err := d.Write(idleAlloc(from))
	require.NoError(t, err)
	for _, path := range []string{d.path, file} {
		c, err := NewCatalog(path)
		require.NoError(t, err)
		both := index.Range{From: index.At(from), To: index.At(from) + 2*hour}
		l, err := c.List("shop", both)
		require.NoError(t, err)
		assert.Equal(t, 1, l.Damage(both).Files)
		assert.Contains(t, l.Damage(both).Reason, "empty-")
		assert.Zero(t, l.Damage(index.Range{From: both.From + hour, To: both.To}))
	}
}
