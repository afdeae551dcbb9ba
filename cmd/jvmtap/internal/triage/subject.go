package triage

import (
	"encoding/binary"
	"io"
	"slices"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
)

// Options returns the engine options that the checks need. The caller adds the interval, the depth and the budget.
func Options(frequency int) engine.Options {
	return engine.Options{
		CPUFrequency: frequency, Timestamps: true, Alloc: true, Lock: true, Exceptions: true, ExceptionCount: true,
		Spans: true, Logs: true, Metrics: true, Resident: true,
		Events: map[model.EventName]model.EventOptions{model.Safepoint: {}, model.VMOperation: {Stack: true}, model.GC: {}, model.OutOfMemory: {}},
	}
}

// Describe reads a JVM's limits, and asks which of the needed signals it cannot give.
func Describe(jvm *observed.JVM) Subject {
	subject := Subject{Resource: jvm.Resource, HeapLimit: max(int64(jvm.VM.Pools.HeapLimit()), 0), DirectLimit: directLimit(jvm), Missing: map[Signal]error{}}
	for _, s := range engine.Signals {
		if !isNeeded(s) {
			continue
		}
		for _, finding := range s.Check(jvm) {
			subject.Missing[Signal(finding.Name)] = finding.Missing
		}
	}
	return subject
}

func isNeeded(s signal.Signal) bool {
	return slices.ContainsFunc(checks, func(c check) bool {
		// The lock profile is a view of off_cpu.
		return c.needs == Signal(s.Name) || c.needs == lockSignal && s.Name == string(model.OffCPU) || slices.Contains(s.Events, model.EventName(c.needs))
	})
}

// directLimit is 0 if the flag cannot be read, and the finding then says what it assumed.
func directLimit(jvm *observed.JVM) (bytes int64) {
	if _, _, value, err := jvm.VM.FlagEntry("MaxDirectMemorySize"); err == nil && value != 0 {
		_ = binary.Read(io.NewSectionReader(jvm.Process.Memory(), int64(value), 8), binary.NativeEndian, &bytes)
	}
	return max(bytes, 0)
}
