package discovery

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/internal/model"
)

// selfWatcher has no feed, and looks only at the test's own process.
type selfWatcher struct {
	*Watcher
	pid       model.PID
	processes []*Process
	failures  []error
}

func watchSelf(t *testing.T) *selfWatcher {
	s := &selfWatcher{pid: model.PID(os.Getpid())}
	s.Watcher = newWatcher(Filter{Include: []Matcher{{PID: s.pid}}},
		func(p *Process) {
			s.processes = append(s.processes, p)
			t.Cleanup(func() { assert.NoError(t, p.Close()) })
		},
		func(_ model.PID, err error) { s.failures = append(s.failures, err) })
	return s
}

func mapLibJVM(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), libJVM))
	require.NoError(t, err)
	defer file.Close()
	mapped, err := unix.Mmap(int(file.Fd()), 0, 4096, unix.PROT_READ|unix.PROT_EXEC, unix.MAP_PRIVATE)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, unix.Munmap(mapped)) })
}

func TestFoundOnce(t *testing.T) {
	w := watchSelf(t)
	require.NoError(t, w.scan())
	require.Empty(t, w.processes)

	mapLibJVM(t)
	require.NoError(t, w.scan())
	require.Len(t, w.processes, 1)
	p := w.processes[0]

	w.apply(w.pid, calledExec)
	assert.False(t, p.ended(), "a stale exec record must not end the JVM")
	w.apply(w.pid, calledExec|mappedFile|loadedJVM)
	assert.Len(t, p.Remapped(), 1)

	require.NoError(t, p.Close())
	w.apply(w.pid, mappedFile|loadedJVM)
	require.NoError(t, w.scan())
	assert.Len(t, w.processes, 1, "a JVM that its owner gave up must not come back")
	assert.Empty(t, w.watched)
	assert.Empty(t, w.failures)
}

func TestLimitIsReportedOnceAndLifts(t *testing.T) {
	mapLibJVM(t)
	w := watchSelf(t)
	w.limit = 0
	require.NoError(t, w.scan())
	require.NoError(t, w.scan())
	require.Empty(t, w.processes)
	require.Len(t, w.failures, 1)
	assert.ErrorIs(t, w.failures[0], ErrTooManyJVMs)

	w.limit = 1
	require.NoError(t, w.scan())
	assert.Len(t, w.processes, 1)
}

func TestScanForgetsWhatIsGone(t *testing.T) {
	w := watchSelf(t)
	w.verdicts[w.pid+1] = verdict{}
	require.NoError(t, w.scan())
	assert.NotContains(t, w.verdicts, w.pid+1)
}

func TestOpenErrors(t *testing.T) {
	_, err := Open(model.PID(os.Getpid()))
	assert.ErrorIs(t, err, ErrNotJVM)
	_, err = Open(1 << 30)
	assert.ErrorIs(t, err, ErrNoProcess)
	assert.ErrorIs(t, explain(1, unix.EACCES), fs.ErrPermission)
}
