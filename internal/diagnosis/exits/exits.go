// Package exits has the checks of how a JVM has ended: a crash, a kill, or an exit code that tells of a failure.
package exits

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/frames"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

// Checks are those of this package.
var Checks = []check.Check{
	{Name: "crash", Harm: check.StopsWork, Judge: check.Single(judgeCrash)},
	{Name: "oom_kill", Harm: check.StopsWork, Judge: check.Single(judgeOOMKill)},
	{Name: "exit", Harm: check.StopsWork, Judge: check.Single(judgeExit)},
}

// journalMargin takes in what a supervisor logs of an exit.
const journalMargin = 5 * time.Second

// outOfMemory is the cause of an exit that a flag ties to an OutOfMemoryError.
var outOfMemory = check.Claim{Check: "out_of_memory", Shown: true}

// record is a log record. It is zero if the JVM has none of its name.
type record struct{ model.Log }

func lastRecord(ctx context.Context, s *check.Subject, name string) (record, error) {
	if !s.Reader.HasJournals() {
		return record{}, errors.New("there are only profiles; open the service's folder instead of its files, or give the exporter a logs pipeline")
	}
	logs, _, err := s.Logs(ctx, name)
	if len(logs) == 0 {
		return record{}, err
	}
	last := record{logs[len(logs)-1].Log}
	if name == model.ExitLog && last.reason() == "" {
		return last, errors.New("the JVM has ended, but how was not recorded; its supervisor's log has the exit code")
	}
	return last, err
}

func (r record) text(key string) string { return check.Attribute(r.Attributes, key).Text }

func (r record) reason() model.ExitReason { return model.ExitReason(r.text(model.ExitReasonKey)) }

// alarm returns a finding about the record's moment. A JVM that has ended loses all of its time.
func (r record) alarm(title, next string) *check.Finding {
	finding := check.AtLevel(1, title, next)
	finding.Range, finding.Lost = index.Instant(index.At(r.Time)), 1
	return finding
}

func judgeCrash(ctx context.Context, s *check.Subject) (*check.Finding, error) {
	exit, err := lastRecord(ctx, s, model.ExitLog)
	if exit.reason() != model.CrashExit {
		return nil, err
	}
	cause, file := exit.text(model.CrashErrorKey), exit.text(model.CrashFileKey)
	finding := exit.alarm(fmt.Sprintf("it crashed at %s: %s", check.Clock(exit.Time), cause), "less "+check.ShellWord(file))
	frame := strings.Join(strings.Fields(exit.text(model.CrashFrameKey)), " ")
	if frame != "" {
		finding.Evidence = []string{"in " + frame}
	}
	if thread := exit.text(model.ThreadNameKey); thread != "" {
		finding.Evidence = append(finding.Evidence, "on "+check.Quoted(thread)+calledFrom(exit.text("code.stacktrace")))
	}
	if s.Resource.ContainerID != "" {
		finding.Evidence = append(finding.Evidence, "the path of its hs_err file is that in the container")
	}
	finding.Key = cmp.Or(frame, cause)
	if strings.Contains(cause, "OutOfMemory encountered") {
		finding.CausedBy = []check.Claim{outOfMemory}
	}
	return finding, nil
}

// calledFrom names the Java method to blame among the frames of an hs_err file, as a phrase to follow a thread's name.
func calledFrom(stacks string) string {
	var printed strings.Builder
	for line := range strings.Lines(stacks) {
		// A Java frame is like "j  App.run()V+5" or "J 12 c2 App.run()V (9 bytes)".
		head, _, isMethod := strings.Cut(line, "(")
		words := strings.Fields(head)
		if isMethod && len(words) > 1 && strings.EqualFold(words[0], "j") {
			fmt.Fprintln(&printed, "at", words[len(words)-1])
		}
	}
	if method := frames.BlamedInText(printed.String()); method != "" {
		return ", under " + method
	}
	return ""
}

func judgeOOMKill(ctx context.Context, s *check.Subject) (*check.Finding, error) {
	kill, err := lastRecord(ctx, s, model.OOMKillLog)
	if err != nil {
		return nil, err
	}
	if kill.Name == "" {
		// That record needs the metric of resident memory.
		if kill, err = lastRecord(ctx, s, model.ExitLog); kill.reason() != model.OOMKillExit {
			return nil, err
		}
	}
	finding := kill.alarm("it was killed for memory, at "+check.Clock(kill.Time), s.Command("memory"))
	finding.Evidence, finding.CausedBy = []string{kill.Message}, []check.Claim{{Check: "container_memory"}, {Check: "native_growth"}}
	return finding, nil
}

func judgeExit(ctx context.Context, s *check.Subject) (*check.Finding, error) {
	exit, err := lastRecord(ctx, s, model.ExitLog)
	at, signal := check.Clock(exit.Time), exit.text(model.ExitSignalKey)
	code := check.Attribute(exit.Attributes, model.ExitCodeKey).Number
	// The service's own log and its supervisor's know more than can be seen from outside.
	const layout = "'2006-01-02 15:04:05 UTC'"
	journal := "sudo journalctl -n 100 --until " + exit.Time.UTC().Add(journalMargin).Format(layout)
	var finding *check.Finding
	switch exit.reason() {
	case model.OutOfMemoryExit:
		finding = exit.alarm(fmt.Sprintf("it exited at %s, because of -XX:+ExitOnOutOfMemoryError", at), s.View(model.Holders))
		finding.CausedBy = []check.Claim{outOfMemory}
	case model.FailedExit:
		finding = exit.alarm(fmt.Sprintf("it exited with code %d, at %s", code, at), journal)
		finding.CausedBy = []check.Claim{{Check: outOfMemory.Check}}
	case model.KilledExit:
		finding = exit.alarm(fmt.Sprintf("it was killed by %s, at %s", signal, at), journal)
		finding.Evidence = signalNotes[signal]
	default:
		return nil, err
	}
	finding.Key = fmt.Sprint(signal, code)
	return finding, nil
}

var signalNotes = map[string][]string{
	"SIGKILL": {"not by the kernel's OOM killer; a supervisor does this after a failed health check, or when a stop takes too long"},
	"SIGABRT": {noErrorFile}, "SIGSEGV": {noErrorFile},
}

const noErrorFile = "no hs_err file was found; if it crashed, set -XX:ErrorFile to a path that it may write"
