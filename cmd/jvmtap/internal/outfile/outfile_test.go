package outfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func asOurselves(work func() error) error { return work() }

func TestOnlyAWholeFileReplacesTheEarlierOne(t *testing.T) {
	folder := t.TempDir()
	path, link := filepath.Join(folder, "x.html"), filepath.Join(folder, "link")
	require.NoError(t, os.WriteFile(path, []byte("earlier"), 0o644))
	require.NoError(t, os.Symlink("x.html", link))
	check := func(want string) {
		t.Helper()
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, want, string(data))
		entries, err := os.ReadDir(folder)
		require.NoError(t, err)
		assert.Len(t, entries, 2, "nothing else is left")
	}
	prepare := func() *File {
		f, err := Prepare(link, asOurselves)
		require.NoError(t, err)
		return f
	}
	write := func(result error) func(io.Writer) error {
		return func(w io.Writer) error {
			_, err := io.WriteString(w, "new")
			return cmp.Or(err, result)
		}
	}
	killed := prepare()
	require.NoError(t, write(nil)(killed))
	defer killed.file.Close()
	f := prepare()
	check("earlier")
	require.ErrorIs(t, f.WriteAll(write(syscall.ENOSPC)), syscall.ENOSPC)
	check("earlier")
	require.NoError(t, prepare().WriteAll(write(nil)))
	check("new")
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.Equal(t, fs.FileMode(0o600), info.Mode())
}

func TestBadPathsAreRefusedAtOnceAndDevicesWritten(t *testing.T) {
	for _, path := range []string{t.TempDir(), filepath.Join(t.TempDir(), "missing/x.jfr")} {
		_, err := Prepare(path, asOurselves)
		assert.ErrorContains(t, err, path)
	}
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer reader.Close()
	f, err := Prepare(fmt.Sprint("/dev/fd/", writer.Fd()), asOurselves)
	require.NoError(t, errors.Join(err, writer.Close()))
	require.NoError(t, f.WriteAll(func(w io.Writer) error { _, err := io.WriteString(w, "text"); return err }))
	data, err := io.ReadAll(reader)
	require.NoError(t, err)
	assert.Equal(t, "text", string(data))
}
