//go:build kernel

package kernel_test

import (
	"errors"
	"log"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/jvm/dumper"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

// guestVariable is set in the guest alone, and holds the checkout's path.
const guestVariable = "JVMTAP_TEST_GUEST"

func inGuest() bool { return os.Getpid() == 1 && os.Getenv(guestVariable) != "" }

func TestMain(m *testing.M) {
	if inGuest() {
		err := errors.Join(syscall.Mount("proc", "/proc", "proc", 0, ""), syscall.Mount("sys", "/sys", "sysfs", 0, ""),
			syscall.Mount("dev", "/dev", "devtmpfs", 0, ""), os.Chdir(os.Getenv(guestVariable)))
		if err != nil {
			log.Fatal(err)
		}
		defer func() {
			time.Sleep(time.Second) // The last lines are on their way to the console.
			log.Fatal(syscall.Reboot(syscall.LINUX_REBOOT_CMD_POWER_OFF))
		}()
	}
	m.Run()
}

func TestGuest(t *testing.T) {
	if !inGuest() {
		t.Skip("TestBoot runs it")
	}
	release, err := os.ReadFile("/proc/sys/kernel/osrelease")
	require.NoError(t, err)
	t.Logf("Linux %s", release)
	require.True(t, strings.HasPrefix(string(release), "6.1."))

	keepsTheHostsLines(t)
	jvm := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Obey())
	r := record.Start(t, engine.Options{
		Interval: time.Second, CPUFrequency: 99, WallFrequency: 5, Alloc: true, Lock: true, OffCPU: true, LockOwner: true, Spans: true,
		SpanLinks: true, Endpoints: true, RequestSpans: true, Timestamps: true, Logs: true, Resident: true, Exceptions: true, Native: true,
		Events: map[model.EventName]model.EventOptions{model.GC: {}, model.Safepoint: {}},
	}, jvm)
	for profile, work := range map[model.ProfileType][2]string{
		model.CPU: {"alpha", "Obey.alpha"}, model.Wall: {"contend", "Obey.enter"}, model.Alloc: {"allocate", "Obey.obey"}, model.Lock: {"contend", "Obey.enter"},
		model.OffCPU: {"contend", "Obey.enter"},
	} {
		r.Until("a whole stack in "+string(profile), func() bool {
			jvm.Do(work[0], 100)
			return r.Samples(jvm.PID, profile).With(work[1]).Where(record.IsWhole).Value() > 0
		})
	}
	jvm.Do("collect", 1)
	r.Until("a GC span", func() bool {
		return slices.ContainsFunc(r.Reports(jvm.PID), func(report model.Report) bool {
			return slices.ContainsFunc(report.Spans, func(span model.Span) bool { return span.Name == "jvm.gc" })
		})
	})
	samplesACPUThatComesBack(t, r, jvm)
	assert.Positive(t, jvm.ChangedCode())
	r.Stop()
	assert.Zero(t, jvm.ChangedCode(), "a probe is left")

	process, err := discovery.Open(model.PID(jvm.PID))
	require.NoError(t, err)
	defer process.Close()
	taken, err := dumper.Take(t.Context(), process, dumper.Options{MaxDepth: 64, StartPatience: jvmtest.Patience})
	require.NoError(t, err)
	var frames []string
	for _, thread := range taken.Threads {
		frames = append(append(frames, thread.Name+":"), record.Names(thread.Stack)...)
	}
	assert.Contains(t, frames, "Obey.serve")

	require.NoError(t, syscall.Mount("security", "/sys/kernel/security", "securityfs", 0, ""))
	require.NoError(t, os.WriteFile("/sys/kernel/security/lockdown", []byte("confidentiality"), 0))
	assert.ErrorContains(t, engine.CheckKernel(), "kernel lockdown")
}

func samplesACPUThatComesBack(t *testing.T, r *record.Recording, jvm *jvmtest.JVM) {
	for _, online := range []string{"0", "1"} {
		require.NoError(t, os.WriteFile("/sys/devices/system/cpu/cpu1/online", []byte(online), 0))
	}
	threads, err := procfs.AllThreads(jvm.PID)
	require.NoError(t, err)
	var second unix.CPUSet
	second.Set(1)
	for _, thread := range threads {
		_ = unix.SchedSetaffinity(thread.PID, &second) // A compiler thread may have ended.
	}
	r.Until("a sample from the CPU that came back", func() bool {
		jvm.Do("beta", 100)
		return r.Samples(jvm.PID, model.CPU).With("Obey.beta").Count() > 0
	})
}
