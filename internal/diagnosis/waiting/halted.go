package waiting

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const (
	// stoppedAlarm is for how long a process must be stopped, and stoppedNote for how long to be listed.
	stoppedAlarm, stoppedNote = 500 * time.Millisecond, 50 * time.Millisecond
	// hangMemory is how far back the record of a hang that still lasts is sought.
	hangMemory index.Millis = 7 * 24 * 3_600_000
)

var errNoHangs = errors.New("hangs were not looked for; open the service's folder instead of its files, or turn on the event deadlock and a metrics pipeline")

func judgeStopped(ctx context.Context, s *check.Subject) (*check.Finding, error) {
	w, err := readWaits(ctx, s)
	if err != nil {
		return nil, err
	}
	stopped := w.Of(model.CauseStopped).Where(func(s *check.Sample) bool { return s.Thread.ID != 0 })
	thread := stopped.Top(check.ByThread)
	length := time.Duration(thread.Total())
	if length < stoppedNote {
		return nil, nil
	}
	when := longest(thread.Samples)
	title := fmt.Sprintf("the process was stopped for %s, by a signal, a debugger or a frozen cgroup", check.Span(length))
	finding := w.newFinding(length.Seconds()/stoppedAlarm.Seconds(), title, "", stopped)
	finding.Lost, finding.Look.Search = check.Ratio(length, w.Length()), ""
	finding.Evidence = []string{"the longest stop was seen " + check.Period(when)}
	if s.Running && w.lastsToTheEnd(when) {
		finding.Next = fmt.Sprint("sudo kill -CONT ", s.JVM.PID)
	}
	return finding, nil
}

// lastHang returns the last record of a hang of one of some kinds. A hang is logged once, so the record of one that still
// lasts may lie before the range.
func lastHang(ctx context.Context, s *check.Subject, kinds ...string) (*query.Log, error) {
	hung, err := s.Metric(ctx, "jvm.thread.deadlocked")
	if err != nil {
		return nil, err
	}
	logs, _, err := s.Logs(ctx, model.HangEvent)
	if len(logs) == 0 && hung != nil && hung.Max.Value > 0 {
		logs, _, err = s.During(index.Range{From: s.Range.From - hangMemory, To: s.Range.From}).Logs(ctx, model.HangEvent)
		logs = logs[max(len(logs)-1, 0):]
		if len(logs) == 0 {
			message := fmt.Sprintf("%s hung, and no dump of them is stored", check.Counted(int(hung.Max.Value), "thread"))
			logs = []query.Log{{Log: model.Log{Time: hung.Max.At.Time(), Message: message}}}
		}
	}
	for _, log := range slices.Backward(logs) {
		logged := check.Attribute(log.Attributes, model.HangKindKey).Text
		if slices.ContainsFunc(kinds, func(kind string) bool {
			return strings.Contains(logged, kind) || logged == "" && kind == model.HangCycle
		}) {
			// A collector that restarts logs a deadlock again.
			if logged == model.HangCycle {
				log = logs[slices.IndexFunc(logs, func(earlier query.Log) bool { return earlier.Message == log.Message })]
			}
			return &log, nil
		}
	}
	if hung == nil && err == nil {
		err = errNoHangs
	}
	return nil, err
}

// hangFinding returns an alarm with the lines of a record's summary that are about one of some kinds of hang.
func hangFinding(s *check.Subject, log *query.Log, kinds ...string) *check.Finding {
	finding := check.AtLevel(1, "", s.ShowThreads())
	for line := range strings.Lines(check.Attribute(log.Attributes, model.HangSummaryKey).Text) {
		kind, text, _ := strings.Cut(strings.TrimSpace(line), ": ")
		switch {
		case !slices.Contains(kinds, kind):
		case finding.Title == "":
			finding.Title = text
		case len(finding.Evidence) < 2*check.Shown:
			finding.Evidence = append(finding.Evidence, text)
		}
	}
	if finding.Title == "" {
		finding.Title = "the JVM hangs: " + strings.TrimPrefix(log.Message, "The JVM hangs: ")
	}
	finding.Lost, finding.Evidence = 1, append(finding.Evidence, "it was found at "+check.Clock(log.Time))
	return finding
}

func judgeDeadlock(ctx context.Context, s *check.Subject) (*check.Finding, error) {
	log, err := lastHang(ctx, s, model.HangCycle)
	if log == nil {
		return nil, err
	}
	finding := hangFinding(s, log, model.HangCycle)
	// No cause is chosen: a thread that awaits a class's initialisation has the cause wait, not lock.
	finding.Look = s.Look(model.OffCPU)
	// It lasts, and explains nothing from before it.
	before := s.During(index.Range{From: index.At(log.Time) - check.Stretch, To: index.At(log.Time)}.Within(s.Life()))
	began := firstToBlock(ctx, before, check.Attribute(log.Attributes, model.HangSummaryKey).Text)
	if since := (index.Range{From: began, To: s.Life().To}).Within(s.Life()); since.Length() > 0 {
		finding.Range = since
	}
	if began < before.Range.From+seam && before.Range.From > s.Life().From {
		finding.Estimates = append(finding.Estimates, "its start is a guess, since its threads were not seen to block in the minute before it was found")
	}
	return finding, nil
}

// firstToBlock returns when the first of the threads in a deadlock's summary began its last wait, or else the start of the range.
func firstToBlock(ctx context.Context, s *check.Subject, summary string) index.Millis {
	if s.Length() == 0 {
		return s.Range.From
	}
	p, err := s.Profile(ctx, model.OffCPU)
	if err != nil {
		return s.Range.From
	}
	blocked := p.Where(func(s *check.Sample) bool {
		return (s.Wait.Cause == model.CauseLock || s.Wait.Cause == model.CauseWait) && !s.Wait.Estimated &&
			strings.Contains(summary, model.HangCycle+": "+check.Quoted(s.Thread.Name))
	})
	var all index.Range
	for _, thread := range blocked.By(check.ByThread) {
		waits := wholeWaits(thread.Samples)
		all = all.Union(waits[len(waits)-1].Range)
	}
	return max(all.From, s.Range.From)
}

// judgeStall finds the hangs of the whole JVM, or of all its virtual threads.
func judgeStall(ctx context.Context, s *check.Subject) (*check.Finding, error) {
	log, err := lastHang(ctx, s, model.HangSafepoint, model.HangPinned)
	if log != nil {
		finding := hangFinding(s, log, model.HangSafepoint, model.HangPinned)
		// It explains only what happened while it lasted.
		if hung, _ := s.Metric(ctx, "jvm.thread.deadlocked"); hung != nil {
			finding.Range = lasting(hung, s.Life())
		}
		return finding, nil
	}
	end := s.End()
	w, waitsErr := readWaits(ctx, end)
	if waitsErr != nil {
		return nil, waitsErr
	}
	paused := w.hangsIn(w.Of(model.CausePause))
	if len(paused) == 0 || !w.lastsToTheEnd(paused[0].when) || paused[0].when.Length() < end.Observed.Length()/2 {
		return nil, err
	}
	finding := w.newFinding(1, "one pause had lasted for "+paused.length()+" at the end, and was not over", "", paused.samples())
	finding.Range, finding.Next = paused[0].when, s.Command("stack", "--native")
	return finding, nil
}

// lasting returns the time around a gauge's readings that are above 0, or all of a life if there are none.
func lasting(gauge *query.Series, life index.Range) (when index.Range) {
	for i, p := range gauge.Points {
		if p.Value > 0 {
			when = when.Union(index.Range{From: gauge.Points[max(i-2, 0)].At, To: gauge.Points[min(i+1, len(gauge.Points)-1)].At + 1})
		}
	}
	if when.Length() == 0 {
		return life
	}
	return when
}
