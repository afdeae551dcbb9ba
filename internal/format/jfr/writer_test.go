package jfr

import (
	"bytes"
	"fmt"
	"math"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/marker"
	"github.com/jvmtap/jvmtap/internal/model"
)

var (
	epoch  = time.Unix(1_800_000_000, 0)
	worker = model.Thread{ID: 42, Name: "wörker"}
)

func millis(n int) time.Time { return epoch.Add(time.Duration(n) * time.Millisecond) }

func javaLine(name string, number int) model.Line {
	return model.Line{Number: number, Function: &model.Function{Name: name, SystemName: name + "(I)J", Java: true}}
}

func interpreted(name string) *model.Location {
	return &model.Location{Kind: model.Interpreted, Lines: []model.Line{javaLine(name, 1)}}
}

func reportOf(profile model.ProfileType, samples ...model.Sample) model.Report {
	return model.Report{Profiles: []model.Profile{{Type: profile, Start: epoch, Duration: time.Second, Period: 10 * time.Millisecond, Samples: samples}}}
}

func written(t *testing.T, reports ...model.Report) *decodedChunk {
	t.Helper()
	var file bytes.Buffer
	w := NewWriter(&file, time.Millisecond)
	for _, report := range reports {
		require.NoError(t, w.Add(report, millis(1000)))
	}
	require.NoError(t, w.Close(millis(1000)))
	chunks := decodeFile(t, file.Bytes())
	require.Len(t, chunks, 1)
	return chunks[0]
}

func TestNumbersAndSizes(t *testing.T) {
	assert.Equal(t, encoded{0x7f, 0x80, 1}, encoded{}.long(127).long(128))
	assert.Equal(t, encoded(strings.Repeat("\xff", 9)), encoded{}.long(-1))
	assert.Equal(t, encoded{0x80, 0x80, 0x80, 0x80, 8}, encoded{}.int(math.MinInt32))
	for length := range 1<<14 + 8 {
		record := encoded{}.record(threadPark, make(encoded, length))
		require.EqualValues(t, len(record), (&decodedChunk{rest: bytes.NewBuffer(record)}).long())
	}
}

// The names are those that `jfr metadata` prints for JDK 21.
func TestEventsThatAreReadByPositionHaveJustTheJDKsFields(t *testing.T) {
	for event, want := range map[typeID]string{
		executionSample:  "startTime sampledThread stackTrace state",
		allocationSample: "startTime eventThread stackTrace objectClass weight",
		monitorEnter:     "startTime duration eventThread stackTrace monitorClass previousOwner address",
		threadPark:       "startTime duration eventThread stackTrace parkedClass timeout until address",
	} {
		var names []string
		for _, f := range definitions[event].fields {
			names = append(names, f.name)
		}
		assert.Equal(t, want, strings.Join(names, " "))
	}
}

func TestSamplesKeepTheirTimesFramesAndMarkers(t *testing.T) {
	libjvm := &model.Mapping{File: "/jdk/libjvm.so"}
	stack := model.Stack{
		model.Synthetic(model.Kernel, "schedule"),
		{Kind: model.Native, Mapping: &model.Mapping{File: "[vdso]"}},
		{Kind: model.Native, Mapping: libjvm, Lines: []model.Line{{Function: &model.Function{Name: "os::now", SystemName: "_ZN2os3nowEv"}}}},
		model.Synthetic(model.Stub, "call_stub"),
		{Kind: model.C2, Lines: []model.Line{javaLine("a.B.inner", 3), model.Mark(marker.Approximate).Lines[0], javaLine("a.B.outer", 300)}},
		interpreted("Main.main"),
		model.Mark(marker.Truncated),
	}
	c := written(t, reportOf(model.CPU, model.Sample{Stack: stack, Thread: worker, Count: 3, Times: []time.Time{millis(7), millis(900)}}))
	samples := c.events[executionSample]
	require.Len(t, samples, 3)
	for i, at := range []int{7, 900, 500} {
		assert.Equal(t, millis(at).UnixNano(), samples[i].get("startTime").number)
	}
	assert.Equal(t, []string{
		"kernel schedule()V:0 Kernel", "vdso [[vdso]]()V:0 Native", "libjvm.so os::now()V:0 C++", "stub call_stub()V:0 Native",
		"a/B inner(I)J:3 Inlined", "jvmtap [approximate]()V:0 Native", "a/B outer(I)J:300 JIT compiled", "Main main(I)J:1 Interpreted",
		"jvmtap [truncated]()V:0 Native",
	}, samples[0].frames())
	assert.EqualValues(t, 1, samples[0].get("stackTrace.truncated").number)
	assert.Equal(t, worker.Name, samples[0].get("sampledThread.javaName").text)
	assert.Equal(t, "10000000 ns", c.events[activeSetting][1].get("value").text)
}

func TestAllocationsSpellClassesAsTheJVMDoes(t *testing.T) {
	for source, internal := range map[string]string{"a.b.C$D": "a/b/C$D", "byte[]": "[B", "java.lang.String[][]": "[[Ljava/lang/String;", "[]": unknownClass} {
		stack := model.Stack{model.Synthetic(model.Class, source), interpreted("Main.main")}
		event := written(t, reportOf(model.Alloc, model.Sample{Stack: stack, Count: 9, Value: 1 << 40})).events[allocationSample][0]
		assert.Equal(t, internal, event.get("objectClass.name.string").text)
		assert.EqualValues(t, 1<<40, event.get("weight").number)
		assert.Equal(t, []string{"Main main(I)J:1 Interpreted"}, event.frames())
	}
	event := written(t, reportOf(model.Alloc, model.Sample{Stack: model.Stack{model.Mark(marker.StaleClass)}, Value: 8})).events[allocationSample][0]
	assert.Equal(t, []string{"jvmtap [stale class]()V:0 Native"}, event.frames())
}

func TestEachWaitIsOneEventOfItsType(t *testing.T) {
	peer := model.WaitLabels{Cause: model.CauseSocket, PeerAddress: "10.0.0.7", PeerPort: 5432}
	file := model.WaitLabels{Cause: model.CauseFile, Folder: "/var/log"}
	lock, owner := model.WaitLabels{Cause: model.CauseLock}, model.Thread{ID: 43, Name: "owner"}
	in := func(labels model.WaitLabels, methods ...string) model.WholeWait {
		wait := model.WholeWait{WaitLabels: labels}
		for _, method := range methods {
			wait.Stack = append(wait.Stack, interpreted(method))
		}
		return wait
	}
	for _, c := range []struct {
		wait        model.WholeWait
		event       typeID
		field, text string
	}{
		{model.WholeWait{WaitLabels: lock, Mechanism: model.ByMonitorEnter, Owner: &model.WaitOwner{Thread: owner}}, monitorEnter, "previousOwner.javaName", "owner"},
		{model.WholeWait{WaitLabels: lock, Mechanism: model.ByPark, Class: "a.Mutex"}, threadPark, "parkedClass.name.string", "a/Mutex"},
		{model.WholeWait{Mechanism: model.ByObjectWait, Class: "Box"}, monitorWait, "monitorClass.name.string", "Box"},
		{model.WholeWait{Mechanism: model.BySleep}, threadSleep, "eventThread.javaName", worker.Name},
		{in(peer, "sun.nio.ch.Net.poll", "sun.nio.ch.NioSocketImpl.park", "sun.nio.ch.NioSocketImpl.read"), socketRead, "address", "10.0.0.7"},
		{in(model.WaitLabels{Cause: model.CauseSocket, LocalPort: 80}, "java.net.SocketOutputStream.socketWrite0"), socketWrite, "host", "a client of port 80"},
		{in(peer, "sun.nio.ch.Net.connect0", "java.io.FilterInputStream.read"), otherWait, "subject", "10.0.0.7:5432"},
		{in(file, "java.io.FileInputStream.readBytes"), fileRead, "path", "/var/log"},
		{in(file, "sun.nio.ch.UnixFileDispatcherImpl.pwrite0"), fileWrite, "path", "/var/log"},
		{in(file, "java.io.FileDescriptor.sync0"), fileForce, "path", "/var/log"},
		{in(file, "Index.readMapped"), otherWait, "cause", "file"},
		{in(model.WaitLabels{Cause: model.CauseRunQueue}, "java.io.FileInputStream.readBytes"), otherWait, "cause", "run_queue"},
	} {
		c.wait.Start, c.wait.End, c.wait.Thread = millis(100), millis(130), worker
		events := written(t, model.Report{Waits: []model.WholeWait{c.wait}}).events[c.event]
		require.Len(t, events, 1, "%+v", c)
		assert.Equal(t, millis(100).UnixNano(), events[0].get("startTime").number)
		assert.EqualValues(t, 30*time.Millisecond, events[0].get("duration").number)
		assert.Equal(t, c.text, events[0].get(c.field).text)
	}
}

func TestChunksBoundMemoryAndNeverGiveAKeyANewMeaning(t *testing.T) {
	const reports = 40
	var file bytes.Buffer
	w := NewWriter(&file, time.Millisecond)
	for i := range reports {
		// The clock stands still, and the thread changes its name.
		sample := model.Sample{Stack: model.Stack{interpreted(fmt.Sprint("Main.", strings.Repeat("m", 1<<19), i))}, Count: 1}
		sample.Thread = model.Thread{ID: 7, Name: fmt.Sprint("request-", i)}
		require.NoError(t, w.Add(reportOf(model.CPU, sample, model.Sample{Thread: worker, Count: 1}), epoch))
		require.Less(t, w.chunk.size(), maxChunkSize)
	}
	require.NoError(t, w.Close(epoch))
	assert.EqualValues(t, 2*reports, w.Totals().Values[model.CPU])
	assert.EqualValues(t, file.Len(), w.Written())
	starts, classKeys, stackKeys, threadNames, count := map[int64]bool{}, map[int64]bool{}, map[int64]bool{}, map[int64]string{}, 0
	for _, c := range decodeFile(t, file.Bytes()) {
		require.False(t, starts[c.StartNanos])
		starts[c.StartNanos], count = true, count+len(c.events[executionSample])
		for k := range c.pools[classType] {
			classKeys[k] = true
		}
		for k := range c.pools[stackType] {
			require.False(t, stackKeys[k])
			stackKeys[k] = true
		}
		for _, event := range c.events[executionSample] {
			thread := event.get("sampledThread")
			threadNames[thread.number] = thread.get("osName").text
		}
	}
	assert.Greater(t, len(starts), 2)
	assert.Equal(t, 2*reports, count)
	assert.Len(t, classKeys, 1)
	assert.Equal(t, worker.Name, threadNames[int64(worker.ID)])
	assert.GreaterOrEqual(t, len(threadNames), reports, "a new name takes a new key while the old one is in use")
}

// smallDisk takes one write.
type smallDisk struct{ bytes.Buffer }

func (d *smallDisk) Write(p []byte) (int, error) {
	if d.Len() > 0 {
		return 0, syscall.ENOSPC
	}
	return d.Buffer.Write(p)
}

func TestOldChunksAreWrittenAndAnErrorLasts(t *testing.T) {
	var disk smallDisk
	w, report := NewWriter(&disk, time.Millisecond), reportOf(model.CPU, model.Sample{Count: 1})
	require.NoError(t, w.Add(report, epoch.Add(maxChunkAge)))
	require.ErrorIs(t, w.Add(report, epoch.Add(2*maxChunkAge)), syscall.ENOSPC)
	require.ErrorIs(t, w.Close(epoch.Add(3*maxChunkAge)), syscall.ENOSPC)
	assert.EqualValues(t, disk.Len(), w.Written())
	assert.EqualValues(t, maxChunkAge, decodeFile(t, disk.Bytes())[0].DurationNanos)
}
