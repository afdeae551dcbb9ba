package stacks

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"unsafe"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/marker"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

// pageOut does to a process's mappings of a file what a host that is short of memory does.
func pageOut(t *testing.T, pid int, path string) {
	type span struct{ start, length uintptr }
	process, err := procfs.NewProc(pid)
	require.NoError(t, err)
	mappings, err := process.ProcMaps()
	require.NoError(t, err)
	var spans []span
	for _, m := range mappings {
		if m.Pathname == path {
			spans = append(spans, span{m.StartAddr, m.EndAddr - m.StartAddr})
		}
	}
	require.NotEmpty(t, spans, "%s is not mapped", path)
	pidfd, err := unix.PidfdOpen(pid, 0)
	require.NoError(t, err)
	defer unix.Close(pidfd)
	_, _, errno := unix.Syscall6(unix.SYS_PROCESS_MADVISE, uintptr(pidfd), uintptr(unsafe.Pointer(&spans[0])), uintptr(len(spans)), unix.MADV_PAGEOUT, 0, 0)
	require.Zero(t, errno)
}

// Thread.run is in the CDS archive, and the JVM never again reads the metadata of a method that it is in.
func TestWalksRecoverFromPagedOutMetadata(t *testing.T) {
	t.Parallel()
	const frequency, depth = 19, 1000
	jdk := jvmtest.Version(t, 17)
	// The kernel does not page out what other processes map too, so this JVM gets an archive of its own.
	archive := filepath.Join(t.TempDir(), "classes.jsa")
	output, err := exec.Command(jdk.Tool("java"), "-Xshare:dump", "-XX:SharedArchiveFile="+archive).CombinedOutput()
	require.NoError(t, err, "%s", output)
	file, err := os.Open(archive)
	require.NoError(t, err)
	require.NoError(t, file.Sync())
	require.NoError(t, file.Close())
	// A walk reads a method's metadata only once between two safepoints.
	flags := []string{"-Xshare:on", "-XX:SharedArchiveFile=" + archive, "-XX:+UnlockDiagnosticVMOptions", "-XX:+SafepointALot", "-XX:GuaranteedSafepointInterval=50"}
	jvm := jvmtest.Start(t, jdk, jvmtest.Program{Main: "Known", Args: []string{"deep", "3600", "1000"}, Flags: flags})
	recording := record.Start(t, engine.Options{CPUFrequency: frequency}, jvm)
	recording.CPU(jvm.PID, "work", 5)

	isUnreadable := func(sample model.Sample) bool { return sample.Stack.Failure() == marker.UnreadableMethod }
	var work record.Samples
	for tries := 0; len(work.Where(isUnreadable)) == 0; tries++ {
		require.Less(t, tries, 10, "paging out broke no walk, so this test shows nothing")
		pageOut(t, jvm.PID, archive)
		work = recording.CPU(jvm.PID, "work", work.Count()+frequency)
	}
	work = recording.CPU(jvm.PID, "work", work.Count()+2*frequency)
	broken := work.Where(func(sample model.Sample) bool { return !record.IsWhole(sample) })
	t.Logf("%d of %d samples were not whole", broken.Count(), work.Count())
	assert.Less(t, broken.Count(), int64(frequency), "a second's worth of samples\n%s", broken)
	for _, sample := range work.Where(isUnreadable) {
		assert.GreaterOrEqual(t, len(record.JavaLines(sample.Stack)), depth, "the frames that could be read stay")
	}
}
