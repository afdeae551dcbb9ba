// Package exit reports how a JVM has ended: its exit code or signal, and for a fatal error what its hs_err file says of the
// failing thread.
package exit

import (
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"go.uber.org/zap"

	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/jvm/rootfs"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
	"github.com/jvmtap/jvmtap/unwinder"
)

// Signal is the log record jvm.exit. It must come after the events, to know of an OutOfMemoryError.
var Signal = signal.Signal{
	Name: "exit", Start: start,
	Load:  func(options *signal.Options, kernel *unwinder.Options) { kernel.Exits = options.Logs },
	Check: func(*observed.JVM) []signal.Finding { return nil }, // Every JVM has it.
}

type source struct {
	jvm *observed.JVM
	// files is nil if they could not be held. errorFiles are the paths that the JVM tries for its hs_err file, in order.
	files      *rootfs.Held
	errorFiles []string
	ending     ending
}

// start reads all that the record needs of the JVM, which is gone a few milliseconds after a crash.
func start(options *signal.Options, jvm *observed.JVM) signal.Source {
	if !options.Logs {
		return nil
	}
	r := jvm.VM.NewReader()
	s := &source{jvm: jvm, errorFiles: errorFiles(r.CString(r.Pointer(jvm.VM.Flags["ErrorFile"])), jvm.Process.NamespacePID)}
	s.ending.exitsOnOutOfMemory = jvm.VM.Enabled("ExitOnOutOfMemoryError")
	var err error
	s.files, err = jvm.Process.HoldFiles()
	if err != nil && !errors.Is(jvm.Explain(err), discovery.ErrNoProcess) {
		jvm.Logger.Info("If this JVM crashes, its hs_err file cannot be read", zap.Error(err))
	}
	return s
}

// errorFiles returns the paths for a value of -XX:ErrorFile.
func errorFiles(pattern string, pid model.PID) []string {
	number := strconv.Itoa(int(pid))
	paths := []string{"hs_err_pid" + number + ".log", "/tmp/hs_err_pid" + number + ".log"}
	if pattern == "" {
		return paths
	}
	return slices.Insert(paths, 0, strings.NewReplacer("%%", "%", "%p", number).Replace(pattern))
}

// Stop looks for the hs_err file at once, since a container's files may soon be deleted.
func (s *source) Stop() {
	select {
	case <-s.jvm.Process.Done():
		s.ending.time, s.ending.exit = time.Now(), s.jvm.Target.Exit()
	default:
	}
	if s.files == nil {
		return
	}
	exit := s.ending.exit
	if s.ending.time.IsZero() || exit != nil && (isClean(exit.Status) || exit.KilledForMemory) {
		s.files.Close()
		return
	}
	// Writing a core dump, which comes after the file, can take long.
	maxAge := time.Minute
	if exit != nil && (exit.Status.Signal() == syscall.SIGABRT || exit.Status.Signal() == syscall.SIGSEGV) {
		maxAge = time.Hour
	}
	var err error
	s.ending.crash, err = rootfs.ReadAndClose(s.files, func(files *rootfs.FS) (*crash, error) { return s.findCrash(files, maxAge), nil })
	if err != nil {
		s.jvm.Logger.Warn("The JVM's hs_err file could not be looked for", zap.Error(err))
	}
}

// findCrash returns nil if the JVM has written no hs_err file.
func (s *source) findCrash(files *rootfs.FS, maxAge time.Duration) *crash {
	for _, path := range s.errorFiles {
		if found := parseCrash(s.readOwnFile(files, path, maxAge)); found.pid == int64(s.jvm.Process.NamespacePID) {
			found.file = clean(files.Absolute(path))
			return &found
		}
	}
	return nil
}

// readOwnFile returns the start of a file, if this JVM can have written it. JVMs in containers share PIDs, and may share a volume.
func (s *source) readOwnFile(files *rootfs.FS, path string, maxAge time.Duration) string {
	file, err := files.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.ModTime().Before(s.jvm.Resource.StartTime) || time.Since(info.ModTime()) > maxAge {
		return ""
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); !ok || discovery.UID(stat.Uid) != s.jvm.Process.UID {
		return ""
	}
	text, _ := io.ReadAll(io.LimitReader(file, maxFileBytes)) // A part is better than none.
	return string(text)
}

func (s *source) Report(report *model.Report, _ bool) {
	for _, log := range report.Logs {
		if log.Name == model.OutOfMemoryLog {
			s.ending.ranOutOfMemory = true
		}
	}
	if !s.ending.time.IsZero() {
		s.ending.exit = s.jvm.Target.Exit()
		report.Logs, s.ending = append(report.Logs, s.ending.record()), ending{}
	}
}
