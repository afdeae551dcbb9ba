package gc

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

// systemGCs is the calls of System.gc(), and their pauses.
type systemGCs struct {
	logs   []query.Log
	count  int64
	paused query.PauseCause
}

func readSystemGCs(ctx context.Context, s *check.Subject, p pauses) (calls systemGCs, err error) {
	if i := slices.IndexFunc(p.Causes, func(cause query.PauseCause) bool { return cause.Cause == "System.gc()" }); i >= 0 {
		calls.paused = p.Causes[i]
	}
	calls.logs, calls.count, err = s.Logs(ctx, model.SystemGCLog)
	if err == nil && calls.count == 0 && calls.paused.Count > 0 {
		// The call came before the range, and its pause reaches into it.
		calls.logs, calls.count, err = s.Since(index.Millis(calls.paused.Longest.Milliseconds())+1000).Logs(ctx, model.SystemGCLog)
	}
	return calls, err
}

func stackOf(log query.Log) string { return check.Attribute(log.Attributes, "code.stacktrace").Text }

// routine returns the pauses, if they are those of one call by RMI.
func (c systemGCs) routine() query.PauseCause {
	if c.count == 1 && len(c.logs) == 1 && strings.Contains(stackOf(c.logs[0]), ".GC$Daemon.run(") {
		return c.paused
	}
	return query.PauseCause{}
}

// judgeSystemGC is never an alarm by itself. It takes the rank of the pauses that it explains.
func judgeSystemGC(ctx context.Context, s *check.Subject) (*check.Finding, error) {
	p, err := readPauses(ctx, s)
	if err != nil {
		return nil, err
	}
	calls, err := readSystemGCs(ctx, s, p)
	if err != nil || calls.count == 0 && calls.paused.Count == 0 {
		return nil, err
	}
	title := "System.gc() was called " + check.Counted(max(calls.count, 1), "time")
	if calls.count == 0 {
		title = "System.gc() paused it at least " + check.Counted(calls.paused.Count, "time")
	}
	finding := check.AtLevel(noteLevel, title, s.Command("trace", string(model.SystemGC)))
	finding.Evidence = calls.describe()
	if p.areMostly(p.scaled(calls.paused.Total), calls.paused.Longest) {
		finding.Explains = []check.Claim{{Check: check.Pauses, Shown: true}}
	}
	return finding, nil
}

func (c systemGCs) describe() (lines []string) {
	callers := map[string]int{}
	for _, log := range c.logs {
		thread := model.ThreadPool(check.Attribute(log.Attributes, model.ThreadNameKey).Text)
		callers[check.Quoted(thread)+check.AtPrinted(log.Attributes)]++
	}
	for _, caller := range check.Heaviest(callers, func(count int) int { return count }) {
		if len(lines) < check.Shown {
			lines = append(lines, fmt.Sprintf("%s by %s", check.Percent(check.Ratio(callers[caller], len(c.logs))), caller))
		}
	}
	switch {
	case slices.ContainsFunc(c.logs, func(log query.Log) bool { return strings.Contains(stackOf(log), "java.nio.Bits.reserveMemory(") }):
		return append(lines, "the JDK calls it when direct buffers are at their limit; raise -XX:MaxDirectMemorySize")
	case c.routine().Count > 0:
		return append(lines, "RMI does this once an hour; -Dsun.rmi.dgc.server.gcInterval changes that")
	case c.paused.Longest >= longPause/10:
		return append(lines, "under G1, -XX:+ExplicitGCInvokesConcurrent avoids the full GC; -XX:+DisableExplicitGC ignores the call")
	default:
		return lines
	}
}
