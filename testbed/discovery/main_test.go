package discovery_test

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

const roleVariable = "JVMTAP_DISCOVERY_ROLE"

// The puppet's commands must run on the thread-group leader.
func init() { runtime.LockOSThread() }

func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case "puppet":
		runPuppet()
	case "observer":
		runObserver()
	default:
		jvmtest.RunIsolated(m)
	}
}

func must(err error) {
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func receive[T any](t *testing.T, c <-chan T) T {
	t.Helper()
	select {
	case value := <-c:
		return value
	// Less than the Watcher's periodic scan, which would hide a missed record.
	case <-time.After(50 * time.Second):
		t.Fatal("nothing came")
		panic("unreachable")
	}
}

// watcher collects what Watch finds. Any failure, or a JVM that the test does not take, fails the test.
type watcher struct {
	t     *testing.T
	found chan *discovery.Process
}

func watch(t *testing.T, filter discovery.Filter) watcher {
	t.Helper()
	w := watcher{t, make(chan *discovery.Process, 100)}
	watchWith(t, filter, func(p *discovery.Process) { w.found <- p })
	t.Cleanup(func() { assert.Empty(t, w.found, "JVMs found that the test did not expect") })
	return w
}

func watchWith(t *testing.T, filter discovery.Filter, found func(*discovery.Process)) *discovery.Watcher {
	t.Helper()
	jvmtest.RequireRoot(t)
	w, err := discovery.Watch(filter, found, func(_ model.PID, err error) { t.Error(err) })
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, w.Close()) })
	return w
}

func (w watcher) next() *discovery.Process {
	w.t.Helper()
	return owned(w.t, receive(w.t, w.found))
}

// settle waits until the Watcher has dealt with all that happened so far, and has found nothing more.
func (w watcher) settle() {
	w.t.Helper()
	for range 2 { // The first marker may be handled before others of its batch.
		marker := startFakeJVM(w.t)
		require.EqualValues(w.t, marker.PID, w.next().Resource.PID)
		marker.Kill()
	}
}

func owned(t *testing.T, p *discovery.Process) *discovery.Process {
	t.Cleanup(func() { assert.NoError(t, p.Close()) })
	return p
}

func open(t *testing.T, pid int) *discovery.Process {
	t.Helper()
	p, err := discovery.Open(model.PID(pid))
	require.NoError(t, err)
	return owned(t, p)
}

func isDone(p *discovery.Process) bool {
	select {
	case <-p.Done():
		return true
	default:
		return false
	}
}

func findMapping(t *testing.T, p *discovery.Process, wanted func(discovery.Mapping) bool) discovery.Mapping {
	t.Helper()
	mappings, err := p.Mappings()
	require.NoError(t, err)
	for _, m := range mappings {
		if wanted(m) {
			return m
		}
	}
	t.Fatalf("not among %v", mappings)
	return discovery.Mapping{}
}

func libJVM(t *testing.T, p *discovery.Process) discovery.Mapping {
	t.Helper()
	return findMapping(t, p, discovery.Mapping.IsLibJVM)
}

// requireContent checks that both the mapped file and the memory start with a text.
func requireContent(t *testing.T, p *discovery.Process, m discovery.Mapping, want string) {
	t.Helper()
	file, err := p.OpenMapped(m)
	require.NoError(t, err)
	defer file.Close()
	for _, source := range []io.Reader{file, io.NewSectionReader(p.Memory(), int64(m.Start), 4096)} {
		got := make([]byte, len(want))
		_, err = io.ReadFull(source, got)
		require.NoError(t, err)
		require.Equal(t, want, string(got))
	}
}
