// Package signal defines the interface of a signal: one thing that jvmtap reports, such as a profile or the events.
// Each signal has a package below this one, imports no other signal, and is listed in engine.Signals.
package signal

import (
	"errors"

	"go.uber.org/zap"

	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

// Signal holds the functions by which the engine runs a signal. Check is required, and the others may be nil. They must
// do nothing unless the options enable the signal.
type Signal struct {
	Name string
	// Events are the keys of Options.Events that it serves. Its Check has a finding for each.
	Events []model.EventName
	// Load adds what the signal needs of the kernel, before the BPF programs are loaded.
	Load func(*Options, *unwinder.Options)
	// Start starts the signal on one JVM, and logs what that JVM does not support. It returns nil if it has nothing to
	// add to reports: the engine itself builds the profiles of samples that no Collector takes.
	Start func(*Options, *observed.JVM) Source
	// Check reports what a JVM supports. It only reads the JVM, and needs no BPF.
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

// Collector is a Source that builds its own profile from the samples of one unwinder.Purpose.
type Collector interface {
	Purpose() unwinder.Purpose
	// Add takes a sample of the interval that the next Report ends.
	Add(unwinder.Key, model.Sample)
}

// WaitCollector is a Source that receives off-CPU waits, one at a time.
type WaitCollector interface {
	Collector
	// AddWait takes a wait, with its stack and thread in a sample.
	AddWait(unwinder.Key, *unwinder.Wait, model.Sample)
	// BeforeReport is called at the end of each interval. drain hands over the records that the kernel has sent.
	BeforeReport(drain func())
}

// Woken is a Source with work that cannot wait for the next report. It is called after each batch of kernel records.
type Woken interface{ Woken() }

// Finding says whether a JVM supports a signal, or one event.
type Finding struct {
	Name string
	// Missing is the reason why it does not.
	Missing error
	// Lacks names the details that are unavailable on this JVM, each with the reason.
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

// EventUnavailable logs why a JVM cannot give an event.
func EventUnavailable(jvm *observed.JVM, event model.EventName, err error) {
	if !errors.Is(jvm.Explain(err), discovery.ErrNoProcess) {
		jvm.Logger.Info("This JVM cannot give an event", zap.NamedError(string(event), err))
	}
}
