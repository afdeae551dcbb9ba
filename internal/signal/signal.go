// Package signal says what a signal is: one thing that jvmtap reports, such as a profile or the events. Each
// has a package below this one, imports no other, and is a line in engine.Signals.
package signal

import (
	"errors"

	"go.uber.org/zap"

	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

// Signal is the steps in which a signal takes part. Each has a Check, and may leave the other steps nil. Those
// do nothing unless the options ask for the signal.
type Signal struct {
	Name string
	// Events are the keys of Options.Events that it serves. Its Check has a finding for each.
	Events []model.EventName
	// Load adds what the signal needs of the kernel, before the BPF programs are loaded.
	Load func(*Options, *unwinder.Options)
	// Start begins on one JVM, and logs what that JVM cannot give. It returns nil if it has nothing to add to
	// reports: the engine itself makes profiles of the stacks that no Collector takes.
	Start func(*Options, *observed.JVM) Source
	// Check says what a JVM can give. It only reads the JVM, and needs no BPF.
	Check func(*observed.JVM) []Finding
}

// Source is a signal at work on one JVM. Its methods run on that JVM's goroutine.
type Source interface {
	// Report adds what has happened since the last call. report.Metrics is nil if nobody wants metrics.
	// It is called after Stop too, for a JVM that has exited. With flush, as in the last report, nothing may be held back.
	Report(report *model.Report, flush bool)
	// Stop ends the use of the JVM's memory. The JVM detaches the probes itself.
	Stop()
}

// Collector is a Source that makes its own profile of the samples of one purpose.
type Collector interface {
	Purpose() unwinder.Purpose
	// Add takes a sample of the interval that the next Report ends.
	Add(unwinder.Key, model.Sample)
}

// WaitCollector is the Collector of the time off the CPU, whose samples come one by one.
type WaitCollector interface {
	Collector
	// AddWait takes a wait, with its stack and thread in a sample.
	AddWait(unwinder.Key, *unwinder.Wait, model.Sample)
	// BeforeReport is called at the end of each interval. drain hands over the records that the kernel has sent.
	BeforeReport(drain func())
}

// Woken is for a Source that cannot wait for the next report. It is called after the kernel's records are handled.
type Woken interface{ Woken() }

// Finding says whether a JVM can give a signal, or one event.
type Finding struct {
	Name string
	// Missing is why it cannot.
	Missing error
	// Lacks names the details that are absent from what it can give, each with its reason.
	Lacks []string
	// From says where it comes from, if there is a choice.
	From string
}

// Unavailable logs why a JVM cannot give a profile, or a part of one. A nil error logs nothing.
func Unavailable(jvm *observed.JVM, profile model.ProfileType, err error) {
	if err != nil && !errors.Is(jvm.Explain(err), discovery.ErrNoProcess) {
		jvm.Logger.Warn("A profile is not available", zap.String("profile", string(profile)), zap.Error(err))
	}
}
