package discovery

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// denyOpenat2 does to the calling thread what systemd's DynamicUser does to a service. The thread ends with its goroutine.
func denyOpenat2(t *testing.T) {
	t.Helper()
	runtime.LockOSThread()
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_OPENAT2, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	require.NoError(t, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program)))
	require.Zero(t, errno)
	_, err := unix.Openat2(unix.AT_FDCWD, "/", &unix.OpenHow{})
	require.ErrorIs(t, err, unix.ENOSYS)
}

func TestStoredFilesOpenUnderTheUnit(t *testing.T) {
	folder := t.TempDir()
	require.NoError(t, os.WriteFile(folder+"/file", []byte("symbols"), 0o600))
	require.NoError(t, os.Symlink(folder+"/file", folder+"/absolute"))
	require.NoError(t, os.Symlink(".", folder+"/here"))
	require.NoError(t, unix.Mkfifo(folder+"/pipe", 0o600))
	// Only a magic link leads to a deleted file, as it does into another mount namespace.
	require.NoError(t, os.WriteFile(folder+"/deleted", []byte("secret"), 0o600))
	deleted, err := os.Open(folder + "/deleted")
	require.NoError(t, err)
	defer deleted.Close()
	require.NoError(t, os.Remove(deleted.Name()))

	denyOpenat2(t)
	t.Chdir(folder)
	for _, path := range []string{folder + "/file", folder + "/here/absolute", "here/file"} {
		file, err := OpenStored(path)
		require.NoError(t, err)
		text, err := io.ReadAll(file)
		require.NoError(t, err)
		assert.Equal(t, "symbols", string(text))
		require.NoError(t, file.Close())
	}
	for _, path := range []string{folder, folder + "/pipe", "/proc/self/maps", fmt.Sprint("/proc/self/fd/", deleted.Fd())} {
		_, err := OpenStored(path)
		assert.Error(t, err, path)
	}
	_, err = OpenStored(folder + "/missing/file")
	assert.ErrorIs(t, err, os.ErrNotExist)
}
