package exit

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

// ending is what is known of a JVM's end.
type ending struct {
	// time is zero while the JVM runs.
	time time.Time
	// exit is nil if the process has called exec, and crash without an hs_err file.
	exit  *unwinder.Exit
	crash *crash

	exitsOnOutOfMemory, ranOutOfMemory bool
}

// outOfMemoryCode is the exit code of -XX:+ExitOnOutOfMemoryError.
const outOfMemoryCode = 3

// stopSignals ask a JVM to stop. It runs its shutdown hooks and exits with 128 plus the number, unless it has -Xrs.
var stopSignals = []unix.Signal{unix.SIGTERM, unix.SIGINT, unix.SIGHUP}

// stopRequest returns the one of stopSignals that a status is the answer to, or 0.
func stopRequest(status unix.WaitStatus) unix.Signal {
	signal := unix.Signal(status.ExitStatus() - 128)
	if status.Signaled() {
		signal = status.Signal()
	}
	if !slices.Contains(stopSignals, signal) {
		return 0
	}
	return signal
}

func isClean(status unix.WaitStatus) bool {
	return status.ExitStatus() == 0 || stopRequest(status) != 0
}

func signalName(signal unix.Signal) string {
	return cmp.Or(unix.SignalName(signal), fmt.Sprint("signal ", int(signal)))
}

func (e ending) record() model.Log {
	record := model.Log{Name: model.ExitLog, Time: e.time, Message: "The JVM exited"}
	if e.exit == nil && e.crash == nil {
		return record
	}
	var reason model.ExitReason
	reason, record.Severity, record.Message = e.explain()
	add := func(key, text string) {
		if text != "" {
			record.Attributes = append(record.Attributes, model.Text(key, text))
		}
	}
	add(model.ExitReasonKey, string(reason))
	if e.exit != nil && e.exit.Status.Signaled() {
		add(model.ExitSignalKey, signalName(e.exit.Status.Signal()))
	} else if e.exit != nil {
		record.Attributes = append(record.Attributes, model.Int(model.ExitCodeKey, int64(e.exit.Status.ExitStatus())))
	}
	if c := e.crash; c != nil {
		add(model.CrashErrorKey, c.cause)
		add(model.CrashFrameKey, c.frame)
		add(model.CrashFileKey, c.file)
		add(model.ThreadNameKey, c.thread)
		add("code.stacktrace", c.stacks())
	}
	return record
}

func (e ending) explain() (model.ExitReason, model.Severity, string) {
	if c := e.crash; c != nil {
		message := "The JVM crashed: " + c.cause
		if c.frame != "" {
			message += ", in " + c.frame
		}
		return model.CrashExit, model.Error, message + ". Its report is " + c.file
	}
	status := e.exit.Status
	exited := fmt.Sprint("The JVM exited with code ", status.ExitStatus())
	switch {
	case e.exit.KilledForMemory:
		return model.OOMKillExit, model.Error, "The JVM was killed by the kernel's OOM killer"
	case stopRequest(status) != 0 && status.Signaled():
		return model.CleanExit, model.Info, "The JVM was stopped by " + signalName(status.Signal())
	case stopRequest(status) != 0:
		return model.CleanExit, model.Info, exited + ", as it does for " + signalName(stopRequest(status))
	case status.Signal() == unix.SIGABRT || status.Signal() == unix.SIGSEGV:
		return model.KilledExit, model.Error, "The JVM was ended by " + signalName(status.Signal()) + ", and no hs_err file was found"
	case status.Signaled():
		return model.KilledExit, model.Error, "The JVM was killed by " + signalName(status.Signal())
	case status.ExitStatus() == 0:
		return model.CleanExit, model.Info, exited
	case status.ExitStatus() == outOfMemoryCode && e.exitsOnOutOfMemory && e.ranOutOfMemory:
		return model.OutOfMemoryExit, model.Error, exited + " after an OutOfMemoryError, because of -XX:+ExitOnOutOfMemoryError"
	case status.ExitStatus() == outOfMemoryCode && e.exitsOnOutOfMemory:
		return model.FailedExit, model.Warning, exited + ", which is also the code of its -XX:+ExitOnOutOfMemoryError"
	default:
		return model.FailedExit, model.Warning, exited
	}
}
