package discovery_test

import (
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

func TestLateLoadAndDlopen(t *testing.T) {
	host := startPuppet(t)
	host.do("ready")
	w := watch(t, discovery.Filter{})
	require.Empty(t, w.found)

	host.do("map", library(t, "libjvm.so", "late"))
	p := w.next()
	assert.Equal(t, "unknown_service:"+filepath.Base(os.Args[0]), p.Resource.ServiceName)

	plugin := library(t, "plugin.so", "plugin")
	host.do("map", plugin)
	receive(t, p.Remapped())
	requireContent(t, p, findMapping(t, p, func(m discovery.Mapping) bool { return m.Path == plugin }), "plugin")
}

func TestExecEndsOneJVMAndStartsAnother(t *testing.T) {
	w := watch(t, discovery.Filter{})
	jvm := startFakeJVM(t)
	first, unwatched := w.next(), open(t, jvm.PID)
	jvm.do("exec")
	receive(t, first.Done())
	receive(t, unwatched.Done())

	jvm.do("map", library(t, "libjvm.so", "second"))
	second := w.next()
	assert.Equal(t, "second", second.Resource.ServiceName)
	requireContent(t, second, libJVM(t, second), "second")
	requireGone(t, first, libJVM(t, second))
}

// requireGone checks that an ended JVM gives no access to a mapping of its successor.
func requireGone(t *testing.T, p *discovery.Process, m discovery.Mapping) {
	t.Helper()
	_, err := p.Memory().ReadAt(make([]byte, 1), int64(m.Start))
	assert.ErrorIs(t, err, io.EOF)
	_, err = p.Mappings()
	assert.ErrorIs(t, err, discovery.ErrNoProcess)
	_, err = p.OpenMapped(m)
	assert.ErrorIs(t, err, discovery.ErrNoProcess)
	_, err = p.Proc()
	assert.ErrorIs(t, err, discovery.ErrNoProcess)
}

func TestReusedPIDInheritsNothing(t *testing.T) {
	w := watch(t, discovery.Filter{})
	jvm := startFakeJVM(t)
	old := w.next()
	time.Sleep(20 * time.Millisecond) // Start times are in ticks of 10 ms.
	jvm.Kill()
	receive(t, old.Done())

	var heir *puppet
	for attempt := 0; heir == nil || heir.PID != jvm.PID; attempt++ {
		require.Less(t, attempt, 50, "the PID went to a thread")
		// This setting belongs to the test's own PID namespace.
		require.NoError(t, os.WriteFile("/proc/sys/kernel/ns_last_pid", []byte(strconv.Itoa(jvm.PID-1)), 0))
		heir = startPuppet(t)
		if heir.PID != jvm.PID {
			// A new thread of ours has taken the number for good, so begin again with another.
			heir.Kill()
			jvm = startFakeJVM(t)
			old = w.next()
			time.Sleep(20 * time.Millisecond)
			jvm.Kill()
			heir = nil
		}
	}
	heir.do("map", library(t, "libjvm.so", "heir"))
	p := w.next()
	assert.Equal(t, old.Resource.PID, p.Resource.PID)
	assert.NotEqual(t, old.Resource.InstanceID, p.Resource.InstanceID)
	requireContent(t, p, libJVM(t, p), "heir")
	requireGone(t, old, libJVM(t, p))
}

func TestForkedChildIsNoJVM(t *testing.T) {
	jvm := startFakeJVM(t)
	child, err := strconv.Atoi(jvm.do("fork"))
	require.NoError(t, err)
	maps, err := os.ReadFile("/proc/" + strconv.Itoa(child) + "/maps")
	require.NoError(t, err)
	require.Contains(t, string(maps), "libjvm.so")

	_, err = discovery.Open(model.PID(child))
	assert.ErrorIs(t, err, discovery.ErrNotJVM)
	w := watch(t, discovery.Filter{})
	assert.EqualValues(t, jvm.PID, w.next().Resource.PID)
}

func TestLeaderHasExited(t *testing.T) {
	jvm := startFakeJVM(t)
	before := open(t, jvm.PID)
	proc, err := before.Proc()
	require.NoError(t, err)
	jvm.do("exit-leader")
	require.Eventually(t, func() bool {
		stat, err := proc.Stat()
		return err == nil && stat.State == "Z"
	}, jvmtest.Patience, time.Millisecond)

	after := watch(t, discovery.Filter{}).next()
	assert.Equal(t, before.Resource.InstanceID, after.Resource.InstanceID)
	assert.Equal(t, before.Resource.ServiceName, after.Resource.ServiceName)
	for _, p := range []*discovery.Process{before, after} {
		requireContent(t, p, libJVM(t, p), "fake")
		assert.False(t, isDone(p))
	}
	jvm.Kill()
	receive(t, before.Done())
	receive(t, after.Done())
}

func TestLostRecordsCauseAScan(t *testing.T) {
	found, resume := make(chan *discovery.Process, 10), make(chan struct{})
	watchWith(t, discovery.Filter{}, func(p *discovery.Process) {
		found <- p
		<-resume
	})
	release := sync.OnceFunc(func() { close(resume) })
	defer release()
	startFakeJVM(t)
	first := owned(t, receive(t, found))

	// While the Watcher is held up, fill one CPU's ring and then load libjvm on that CPU.
	hidden := startPuppet(t)
	hidden.do("flood")
	hidden.do("map", library(t, "libjvm.so", "hidden"))
	release()
	assert.EqualValues(t, hidden.PID, owned(t, receive(t, found)).Resource.PID)
	receive(t, first.Remapped())
}

func TestOnlyIncludedPIDs(t *testing.T) {
	wanted, other := startPuppet(t), startFakeJVM(t)
	filter := discovery.Filter{Include: []discovery.Matcher{{PID: model.PID(wanted.PID)}}}
	w := watch(t, filter)
	other.do("map", library(t, "libjvm.so", "again"))
	wanted.do("map", library(t, "libjvm.so", "wanted"))
	assert.EqualValues(t, wanted.PID, w.next().Resource.PID)

	listed, err := discovery.List(discovery.Filter{Exclude: filter.Include})
	require.NoError(t, err)
	require.Len(t, listed, 1)
	assert.EqualValues(t, other.PID, owned(t, listed[0]).Resource.PID)
}

func TestAnotherUser(t *testing.T) {
	jvm := startFakeJVM(t)
	jvm.do("setuid")
	p := open(t, jvm.PID)
	assert.EqualValues(t, 65534, p.UID)
	assert.Equal(t, "nobody", p.User)
	requireContent(t, p, libJVM(t, p), "fake")
	assert.Contains(t, jvm.do("open-test"), "run as root")
}

func TestForeignProc(t *testing.T) {
	assert.Equal(t, discovery.ErrForeignProc.Error(), startPuppet(t, "unshare", "--pid", "--fork").do("watch"))
}

// descriptors counts those of the kinds that discovery opens.
func descriptors(t *testing.T) (count int) {
	self, err := procfs.Self()
	require.NoError(t, err)
	targets, err := self.FileDescriptorTargets()
	require.NoError(t, err)
	for _, target := range targets {
		if strings.HasPrefix(target, "/proc/") || strings.Contains(target, "pidfd") || strings.Contains(target, "perf_event") {
			count++
		}
	}
	return count
}
