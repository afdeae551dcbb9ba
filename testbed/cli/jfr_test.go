package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

func TestRecordJFR(t *testing.T) {
	built(t)
	// Eden has room for all, so the program's own collections are the only ones.
	jvm := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Program{Main: "Recorded", Flags: []string{"-XX:+UseSerialGC", "-Xmx128m", "-Xmn64m", "-Xlog:gc:file=gc.log"}})
	path := filepath.Join(t.TempDir(), "recorded.jfr")
	record := command(t, "record", pidOf(jvm), "-o", path, "--duration", "0", "--frequency", "199", "--depth", "32", "--budget", "0",
		"--profile", "cpu,alloc,lock,pauses").start()
	record.await(&record.stderr, "recording")
	began := time.Now()
	jvm.Send("")
	allocated := jvm.Truth("bytes")
	require.Equal(t, path+"\n", record.interrupt())
	ended := time.Now()
	log, err := os.ReadFile(filepath.Join(jvm.Dir, "gc.log"))
	require.NoError(t, err)
	collections := strings.Count(string(log), "Pause Full (System.gc())")
	require.Positive(t, collections)

	var samples, bytes, pauses int64
	var waitedText string
	_, summary, _ := strings.Cut(record.stderr.String(), "jvmtap: recorded ")
	_, err = fmt.Sscanf(summary, "%d cpu samples, %d bytes allocated, %s of lock waits, %d pauses", &samples, &bytes, &waitedText, &pauses)
	require.NoError(t, err, record.stderr.String())
	waited, err := time.ParseDuration(waitedText)
	require.NoError(t, err)

	checkProfiles := func(t *testing.T, rows jfrRows, monitor, park string) {
		assert.Equal(t, samples, rows.total("jdk.ExecutionSample"))
		assert.Equal(t, bytes, rows.total("jdk.ObjectAllocationSample"))
		// Half a second of CPU time is a hundred samples.
		assert.Greater(t, rows.total("jdk.ExecutionSample", "[truncated]", "Recorded.descend", "Recorded.burn"), int64(30))
		assert.InEpsilon(t, allocated, rows.total("jdk.ObjectAllocationSample", "Recorded.allocate", "long[]"), 0.02)
		for name, found := range map[string]int64{
			"monitor": rows.total(monitor, "java.lang.Thread.run", "Recorded$Ledger"),
			"park":    rows.total(park, "java.util.concurrent.locks.ReentrantLock.lock", "ReentrantLock$NonfairSync"),
		} {
			assert.GreaterOrEqual(t, found, jvm.Truth(name+".least"), name)
			assert.LessOrEqual(t, found, jvm.Truth(name+".most"), name)
		}
	}
	checkAll := func(t *testing.T, rows jfrRows) {
		checkProfiles(t, rows, "jdk.JavaMonitorEnter", "jdk.ThreadPark")
		assert.EqualValues(t, waited, rows.total("jdk.JavaMonitorEnter")+rows.total("jdk.ThreadPark"))
		assert.EqualValues(t, collections, rows.total("jdk.GarbageCollection"))
		assert.EqualValues(t, collections, rows.total("jdk.GCPhasePause"))
		assert.Equal(t, pauses, rows.total("jdk.SafepointBegin"))
		assert.GreaterOrEqual(t, min(pauses, rows.total("jdk.ExecuteVMOperation")), int64(collections))
	}
	t.Run("jfr", func(t *testing.T) {
		t.Parallel()
		events, rows := readWithJDK(t, path)
		checkAll(t, rows)
		for _, kind := range []string{"jdk.JavaMonitorEnter", "jdk.ThreadPark"} {
			waits := slices.DeleteFunc(slices.Clone(events), func(e jfrEvent) bool {
				return e.Type != kind || !slices.Contains([]string{"monitor", "park"}, e.Values.EventThread.JavaName)
			})
			require.Len(t, waits, 1, kind)
			assert.WithinRange(t, waits[0].Values.StartTime, began, ended.Add(-waits[0].duration(t)))
		}
		moments := map[int64]bool{}
		for i, event := range events {
			if rows[i:i+1].total("jdk.ExecutionSample", "Recorded.burn") > 0 {
				assert.WithinRange(t, event.Values.StartTime, began, ended)
				moments[event.Values.StartTime.UnixNano()] = true
			} else if event.Type == "jdk.GarbageCollection" {
				assert.Equal(t, "SerialOld System.gc()", event.Values.Name+" "+event.Values.Cause)
			}
		}
		assert.Greater(t, len(moments), 30, "each sample has its own time")
	})
	t.Run("Mission Control", func(t *testing.T) {
		t.Parallel()
		checkAll(t, readWithMissionControl(t, path))
	})
	t.Run("converter", func(t *testing.T) {
		t.Parallel()
		rows := readWithConverter(t, path)
		checkProfiles(t, rows, "lock", "lock")
		var all int64
		for _, row := range rows {
			if row.names[0] == "lock" {
				all += row.value
			}
		}
		assert.EqualValues(t, waited, all)
	})
}

func TestAFolderNamedLikeAJFRFileStillTakesPprof(t *testing.T) {
	record := command(t, "record", "-o", "old.jfr", "--profile", "pauses")
	require.NoError(t, os.Mkdir(filepath.Join(record.Dir, "old.jfr"), 0o755))
	record.refuses(exitUsage, "pprof cannot hold pauses")
}
