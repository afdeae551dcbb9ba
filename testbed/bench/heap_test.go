package bench

import (
	"fmt"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/hotspot"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal/heap"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

type heapSymbols map[string]uintptr

func (s heapSymbols) Lookup(name string) (remote.Address, bool) {
	address, ok := s[name]
	return remote.Address(address), ok
}

// heapScanCost returns the CPU time, the kernel's included, and the allocation of this process so far.
func heapScanCost(b *testing.B) (cpu time.Duration, allocated uint64) {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), memory.TotalAlloc
}

// BenchmarkHeapScan scans G1 heaps of 24-byte objects. scanner-MB is all that one scan allocates,
// so it is more than the scan ever holds.
func BenchmarkHeapScan(b *testing.B) {
	const nodeSize = 24
	for _, megabytes := range []int64{100, 1000} {
		b.Run(fmt.Sprintf("%dMB", megabytes), func(b *testing.B) {
			nodes := megabytes * 1e6 / nodeSize
			jvm := jvmtest.Start(b, jvmtest.Default(b), jvmtest.Program{
				Main: "Heaps", Flags: []string{"-XX:+UseG1GC", "-Xms2g", "-Xmx2g", "-Xmn1200m"},
			})
			jvm.Send(fmt.Sprintf("1 keep %d\n2 full", nodes))
			jvm.Await("done 2.")
			vm, err := hotspot.Open(jvm.Memory(), heapSymbols(jvm.LibJVMSymbols()))
			require.NoError(b, err)
			scanner, err := heap.New(vm, heap.Options{})
			require.NoError(b, err)
			runtime.GC()

			cpuBefore, allocatedBefore := heapScanCost(b)
			for b.Loop() {
				result, err := scanner.Scan(b.Context())
				require.NoError(b, err)
				require.Equal(b, model.ClassUsage{Class: "Heaps$Node", Objects: nodes, Bytes: nodes * nodeSize}, result.Classes[0])
			}
			cpu, allocated := heapScanCost(b)
			b.ReportMetric((cpu-cpuBefore).Seconds()/float64(b.N)/(float64(megabytes)/1000), "cpu-s/GB")
			b.ReportMetric(float64(allocated-allocatedBefore)/float64(b.N)/1e6, "scanner-MB")
		})
	}
}
