package rootfs

import (
	"encoding/binary"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/internal/model"
)

// jail is this process's view, with a new folder as its root and /app as its working directory.
func jail(t *testing.T) (f *FS, root string) {
	t.Helper()
	root = filepath.Join(t.TempDir(), "root")
	require.NoError(t, os.MkdirAll(root+"/app", 0o755))
	require.NoError(t, os.WriteFile(root+"/app/file", []byte("inside"), 0o644))
	require.NoError(t, os.WriteFile(root+"/../file", []byte("outside"), 0o644))
	f, err := open("/proc/self")
	require.NoError(t, err)
	require.NoError(t, f.root.Close())
	f.root, err = os.Open(root)
	require.NoError(t, err)
	t.Cleanup(func() { f.root.Close() })
	f.workdir, f.user.readsAll = "/app/", false
	return f, root
}

func TestPathsStayInTheRoot(t *testing.T) {
	f, root := jail(t)
	for link, target := range map[string]string{
		"absolute": "/app/file", "up": "../../../..", "host": root + "/../file", "loop": "loop", "here": ".",
	} {
		require.NoError(t, os.Symlink(target, root+"/app/"+link))
	}
	for _, name := range []string{"file", "/app/file", "./../app//file", "absolute", "up/app/file", "/../../app/file", "here/../app/file"} {
		content, err := fs.ReadFile(f, name)
		require.NoError(t, err, name)
		assert.Equal(t, "inside", string(content), name)
	}
	for name, want := range map[string]error{
		"../../file": fs.ErrNotExist, "up/file": fs.ErrNotExist, "host": fs.ErrNotExist, "loop": unix.ELOOP, "file/..": unix.ENOTDIR,
		strings.Repeat("a/", 3000): unix.ENAMETOOLONG,
	} {
		_, err := f.Open(name)
		assert.ErrorIs(t, err, want, name)
	}
	f.workdir = ""
	_, err := f.Open("file")
	assert.ErrorIs(t, err, errNoFolder)
	f.lookups = maxLookups
	_, err = f.Open("/app/file")
	assert.ErrorIs(t, err, errTooMany)
}

func TestOnlyPlainLocalFilesAreOpened(t *testing.T) {
	f, root := jail(t)
	require.NoError(t, unix.Mkfifo(root+"/app/fifo", 0o666))
	_, err := f.Open("fifo")
	require.ErrorIs(t, err, errNotRegular)

	_, err = Read(model.PID(os.Getpid()), func(f *FS) (fs.File, error) { return f.Open("/proc/self/root" + root + "/app/file") })
	require.ErrorIs(t, err, errNotLocal)
	own, err := Read(model.PID(os.Getpid()), func(f *FS) ([]byte, error) { return fs.ReadFile(f, root+"/app/file") })
	require.NoError(t, err)
	assert.Equal(t, "inside", string(own))
}

func TestTheUsersRightsCount(t *testing.T) {
	f, root := jail(t)
	owner, member, stranger := f.user, user{id: 4242, groups: f.user.groups}, user{id: 4242}
	reads := func(u user) bool {
		f.user = u
		_, err := fs.ReadFile(f, "file")
		if err != nil {
			require.ErrorIs(t, err, errForbidden)
		}
		return err == nil
	}
	for _, c := range []struct {
		folder, file fs.FileMode
		want         [3]bool
	}{
		{0o711, 0o444, [3]bool{true, true, true}}, {0o755, 0o640, [3]bool{true, true, false}}, {0o755, 0o600, [3]bool{true, false, false}},
		{0o755, 0o604, [3]bool{true, false, true}}, {0o754, 0o644, [3]bool{true, true, false}}, {0o700, 0o644, [3]bool{true, false, false}},
	} {
		require.NoError(t, os.Chmod(root+"/app", c.folder))
		require.NoError(t, os.Chmod(root+"/app/file", c.file))
		assert.Equal(t, c.want, [3]bool{reads(owner), reads(member), reads(stranger)}, "%o %o", c.folder, c.file)
	}
	assert.True(t, reads(user{id: 4242, readsAll: true}))

	// The mode shows the ACL's mask, which lets the group read. The ACL itself does not.
	const version, ownerTag, groupTag, maskTag, otherTag = 2, 0x01, 0x04, 0x10, 0x20
	acl, err := binary.Append(nil, binary.LittleEndian, []uint32{version, ownerTag | 6<<16, 0, groupTag, 0, maskTag | 4<<16, 0, otherTag, 0})
	require.NoError(t, err)
	require.NoError(t, os.Chmod(root+"/app", 0o755))
	require.NoError(t, unix.Setxattr(root+"/app/file", "system.posix_acl_access", acl, 0))
	assert.Equal(t, [2]bool{true, false}, [2]bool{reads(owner), reads(member)})
}

func TestParseUser(t *testing.T) {
	u, err := parseUser("Name:\tUid: 0\nUid:\t7\t7\t7\t7\nGid:\t8\t8\t8\t8\nGroups:\t1 2 \nCapEff:\t0000000000000002\n")
	require.NoError(t, err)
	assert.Equal(t, user{id: 7, groups: []account{1, 2, 8}, readsAll: true}, u)
	for _, status := range []string{"", "Uid:\t7\t0\t0\t0\nGid:\t8\t8\t8\t8\n", "Uid:\t7\t7\t7\t7\nGid:\t8\t0\t0\t0\n"} {
		_, err := parseUser(status)
		assert.ErrorIs(t, err, errSetID, status)
	}
}

const mountTable = `31 25 0:27 /a\134x2db /sys/fs/my\040cpu rw shared:9 - cgroup  rw,cpu` + "\n32 25 0:28 / /cut rw - ext4 /dev/a r"

func TestParseMounts(t *testing.T) {
	assert.Equal(t, []Mount{{31, `/a\x2db`, "/sys/fs/my cpu", "cgroup", "rw,cpu"}}, parseMounts(mountTable))
}

func FuzzProcFiles(f *testing.F) {
	f.Add(mountTable)
	f.Add("Uid:\t1\nGid:\t2\nGroups:\t3\n")
	f.Fuzz(func(t *testing.T, text string) {
		require.LessOrEqual(t, len(parseMounts(text)), strings.Count(text, "\n"))
		if u, err := parseUser(text); err == nil {
			require.NotEmpty(t, u.groups)
		}
	})
}

func TestAHangingReadCostsOneWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stuck stuckReads
		thaw, released := make(chan struct{}), make(chan struct{}, 2*maxStuck)
		read := func(user account) error {
			_, err := guarded(&stuck, user, patience, func() (bool, error) { <-thaw; return true, nil }, func() { released <- struct{}{} })
			return err
		}
		start := time.Now()
		require.ErrorContains(t, read(0), "not read within")
		require.ErrorIs(t, read(0), errStuck)
		assert.Equal(t, patience, time.Since(start))
		for user := range account(maxStuck - 1) {
			require.ErrorContains(t, read(user+1), "not read within")
		}
		require.ErrorIs(t, read(1000), errStuck)
		close(thaw)
		synctest.Wait()
		require.NoError(t, read(0))
		assert.Len(t, released, maxStuck+3)
	})
}
