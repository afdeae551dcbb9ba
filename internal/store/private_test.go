package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func modes(t *testing.T, path string) map[string]fs.FileMode {
	found := map[string]fs.FileMode{}
	require.NoError(t, fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		require.NoError(t, err)
		info, err := entry.Info()
		require.NoError(t, err)
		found[name] = info.Mode().Perm()
		return nil
	}))
	return found
}

// filled returns a directory with profiles, a roll-up and a journal.
func filled(t *testing.T) *Dir {
	d := create(t)
	add(t, d, 7, 0, 1, "work")
	add(t, d, 7, 10*time.Second, 1, "work")
	require.NoError(t, d.Append([]Event{{Service: "shop", Kind: Start, At: start}}))
	require.NoError(t, d.RollUp(t.Context(), time.Unix(0, 0), start.Add(time.Hour), noThrottle))
	return d
}

func exposeAll(t *testing.T, path string) {
	for name, mode := range modes(t, path) {
		require.NoError(t, os.Chmod(filepath.Join(path, name), mode|0o044|mode&0o100>>3|mode&0o100>>6))
	}
}

func TestFilesArePrivateAndThoseOfAnEarlierReleaseBecomeSo(t *testing.T) {
	d := filled(t)
	private := modes(t, d.path)
	require.Len(t, private, 7)
	for name, mode := range private {
		assert.Zero(t, mode&0o077, name)
	}
	exposeAll(t, d.path)
	for _, folder := range []string{".", "shop", "shop/" + timelineFolder} {
		require.NoError(t, os.WriteFile(filepath.Join(d.path, folder, tempPrefix+"KILLED"), nil, 0o600))
	}
	_, err := Create(d.path)
	require.NoError(t, err)
	assert.Equal(t, private, modes(t, d.path), "and no partial file is left")
}

func TestWhatIsNotOursKeepsItsMode(t *testing.T) {
	d := filled(t)
	require.NoError(t, os.Mkdir(filepath.Join(d.path, "photos"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(d.path, "photos/cat.jpg"), nil, 0o600))
	exposeAll(t, d.path)
	_, err := Create(d.path)
	require.NoError(t, err)
	for name, mode := range modes(t, d.path) {
		assert.Equal(t, strings.HasPrefix(name, "shop"), mode&0o077 == 0, name)
	}
}

func TestOneBadFolderLosesNoOtherServicesEvents(t *testing.T) {
	d := create(t)
	require.NoError(t, os.WriteFile(filepath.Join(d.path, "c"), nil, 0o600))
	var events []Event
	for _, service := range strings.Fields("a b c d e") {
		events = append(events, Event{Service: service, Kind: Start, At: start})
	}
	assert.ErrorContains(t, d.Append(events), `"c/`)
	journals, err := filepath.Glob(filepath.Join(d.path, "*", timelineFolder, "*.tsv"))
	require.NoError(t, err)
	assert.Len(t, journals, 4)
}

func TestOneCauseOfFailureHasOneMessage(t *testing.T) {
	full := func(name string) error {
		err := &fs.PathError{Op: "write", Path: name + "/" + tempPrefix + name, Err: syscall.ENOSPC}
		return writeFailure(name, errors.Join(err, err))
	}
	assert.EqualError(t, full("shop"), full("bank").Error())
	assert.ErrorIs(t, full("shop"), syscall.ENOSPC)
}
