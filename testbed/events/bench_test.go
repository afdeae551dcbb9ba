package events

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strconv"
	"testing"
	"time"

	"github.com/cilium/ebpf"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/observed"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

// probeRuns returns how often this process's uprobe program has run, and for how long.
func probeRuns(b *testing.B) (count int64, spent time.Duration) {
	files, err := filepath.Glob("/proc/self/fdinfo/*")
	require.NoError(b, err)
	stats := regexp.MustCompile(`(?s)prog_type:\t2\n.*run_time_ns:\t(\d+)\nrun_cnt:\t(\d+)`)
	for _, file := range files {
		info, _ := os.ReadFile(file) // The descriptor that listed the folder is gone.
		if match := stats.FindStringSubmatch(string(info)); match != nil {
			spent, err = time.ParseDuration(match[1] + "ns")
			require.NoError(b, err)
			count, err = strconv.ParseInt(match[2], 10, 64)
			require.NoError(b, err)
		}
	}
	return count, spent
}

// meanTrap takes every second hit to be single-stepped, as those of contended monitors are.
const meanTrap = 5 * time.Microsecond

// BenchmarkDefaultEvents gives the cost of the default events as shares of a loaded Tomcat's CPU time.
// The engine's is what it spends beyond an engine with no events, which runs while Tomcat warms up.
func BenchmarkDefaultEvents(b *testing.B) {
	jvmtest.RequireRoot(b)
	stats, err := ebpf.EnableStats(unix.BPF_STATS_RUN_TIME)
	require.NoError(b, err)
	defer stats.Close()
	jvm := jvmtest.Tomcat(b, jvmtest.Default(b))
	const period = 20 * time.Second
	idle := record.Start(b, engine.Options{Interval: 10 * time.Second}, jvm)
	debug.FreeOSMemory()
	idleBefore := observed.CPUTime(0)
	time.Sleep(period)
	idleSpent := observed.CPUTime(0) - idleBefore
	idle.Stop()
	slow := model.EventOptions{Threshold: 10 * time.Millisecond}
	recording := record.Start(b, engine.Options{Spans: true, Logs: true, Interval: 10 * time.Second, ProbeBudget: 0.01, Events: settings{
		model.GC: {}, model.Safepoint: {}, model.VMOperation: {}, model.ClassInit: slow, model.Monitor: slow,
		model.Compile: {Threshold: 100 * time.Millisecond}, model.OutOfMemory: {},
	}}, jvm)
	debug.FreeOSMemory() // The garbage of starting is no running cost.
	hitsBefore, programBefore := probeRuns(b)
	engineBefore, jvmBefore := observed.CPUTime(0), observed.CPUTime(model.PID(jvm.PID))
	for b.Loop() {
		time.Sleep(period)
	}
	engineSpent, jvmSpent := observed.CPUTime(0)-engineBefore, observed.CPUTime(model.PID(jvm.PID))-jvmBefore
	hits, program := probeRuns(b)
	require.Greater(b, hits, hitsBefore)
	probes := program - programBefore + time.Duration(hits-hitsBefore)*meanTrap
	b.ReportMetric(100*probes.Seconds()/jvmSpent.Seconds(), "probes-%")
	b.ReportMetric(100*(engineSpent-time.Duration(b.N)*idleSpent).Seconds()/jvmSpent.Seconds(), "engine-%")
	b.ReportMetric(float64(hits-hitsBefore)/jvmSpent.Seconds(), "hits/JVM-cpu-s")
	b.ReportMetric(jvmSpent.Seconds()/b.Elapsed().Seconds(), "JVM-cores")
	recording.Stop()
	b.ReportMetric(float64(len(observe(recording, jvm).spans))/b.Elapsed().Seconds(), "spans/s")
}

const parkLoop = `
import java.lang.management.ManagementFactory;
import java.util.concurrent.locks.LockSupport;

public class Parks {
    public static void main(String[] args) throws Exception {
        System.out.println("ready");
        for (int round = 0; System.in.read() >= 0; round++) {
            long start = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
            for (int i = 0; i < 200_000; i++) {
                LockSupport.unpark(Thread.currentThread());
                LockSupport.park();
            }
            long spent = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() - start;
            System.out.println("truth round" + round + " " + spent / 200_000);
        }
    }
}`

// BenchmarkShortPark gives what an event below its threshold costs its thread, for two hits.
func BenchmarkShortPark(b *testing.B) {
	jvm := jvmtest.Start(b, jvmtest.Default(b), jvmtest.Program{Main: "Parks", Source: parkLoop})
	rounds := 0
	round := func() int64 {
		jvm.Send("")
		rounds++
		return jvm.Truth("round" + strconv.Itoa(rounds-1))
	}
	round()
	plain, probed := round(), int64(0)
	record.Start(b, engine.Options{Spans: true, Events: settings{model.Park: {Threshold: time.Second}}}, jvm)
	for b.Loop() {
		probed += round()
	}
	b.ReportMetric(float64(probed)/float64(b.N)-float64(plain), "added-ns/park")
}
