package doctor

import (
	"errors"
	"fmt"
	"strings"

	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/signal/events"
	"github.com/jvmtap/jvmtap/internal/signal/heap"
	"github.com/jvmtap/jvmtap/internal/signal/metrics"
	"github.com/jvmtap/jvmtap/internal/signal/sampled"
)

// JVM checks each signal. It only reads the JVM, and attaches no probe.
func JVM(jvm *observed.JVM) []Check {
	_, stacksErr := jvm.VM.Layout()
	_, locksErr := jvm.VM.NewLocks(nil)
	_, heapErr := heap.New(jvm.VM, heap.Options{})
	checks := []Check{
		check("stack", "", Failed, errors.Join(stacksErr, locksErr)),
		check("cpu", "", Failed, stacksErr),
		check("wall", "", Failed, stacksErr),
		check("alloc", "", Failed, sampled.CheckAllocations(jvm)),
		check("lock", "", Failed, sampled.CheckLocks(jvm)),
		check("heap", "", Failed, heapErr),
		check("metrics", "", Limited, missingMetrics(jvm)),
	}
	available := events.Available(jvm)
	for _, event := range available.Events {
		switch name := string(event.Name); {
		case event.Missing != "":
			checks = append(checks, Check{name, Failed, event.Missing})
		case len(event.Lacks) > 0:
			checks = append(checks, Check{name, Limited, "lacks " + strings.Join(event.Lacks, "; ")})
		default:
			checks = append(checks, Check{name, OK, "from " + event.Source})
		}
	}
	if jvm.LibJVM.ELF.Stripped() {
		checks = append(checks, Check{"symbols", Failed, "libjvm.so is stripped; a JDK build that keeps its symbol table names the JVM's frames and gives the signals that need it"})
	}
	if len(available.USDT) == 0 {
		return append(checks, Check{"USDT probes", Failed, "to trace them by name, use a JDK built with them, such as Debian's or Temurin"})
	}
	return append(checks, Check{"USDT probes", OK, fmt.Sprint(len(available.USDT), " names")})
}

func missingMetrics(jvm *observed.JVM) error {
	proc, err := jvm.Process.Proc()
	if err != nil {
		return err
	}
	reader := metrics.New(jvm.VM, proc, metrics.Options{})
	if reader.Read(); len(reader.Missing()) > 0 {
		return errors.New("lacks " + strings.Join(reader.Missing(), "; "))
	}
	return nil
}
