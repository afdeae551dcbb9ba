package memory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

func isOfHeap(log query.Log) bool {
	return strings.Contains(log.Message, "Java heap space") || strings.Contains(log.Message, "GC overhead")
}

func isOfMetaspace(log query.Log) bool {
	return strings.Contains(log.Message, "Metaspace") || strings.Contains(log.Message, "class space")
}

func judgeOutOfMemory(ctx context.Context, s *check.Subject) (*check.Finding, error) {
	logs, count, err := s.Logs(ctx, model.OutOfMemoryLog)
	if len(logs) == 0 {
		return nil, cmp.Or(err, checkWatched(ctx, s))
	}
	first, last := logs[0], logs[len(logs)-1]
	finding := check.AtLevel(1, "it threw "+check.Counted(count, "OutOfMemoryError"), s.View(model.Alloc))
	finding.Range = index.Instant(index.At(first.Time)).Union(index.Instant(index.At(last.Time)))
	thread := check.Attribute(first.Attributes, model.ThreadNameKey).Text
	finding.Evidence = []string{fmt.Sprintf("the first was at %s, on %s%s: %s", check.Clock(first.Time), check.Quoted(thread), check.AtPrinted(first.Attributes), first.Message)}
	if stack := innermostFrames(check.Attribute(first.Attributes, "code.stacktrace").Text); stack != "" {
		finding.Evidence = append(finding.Evidence, "its stack: "+stack)
	}
	if slices.ContainsFunc(logs, isOfHeap) {
		finding.CausedBy = append(finding.CausedBy, check.Claim{Check: check.Heap})
	}
	if slices.ContainsFunc(logs, isOfMetaspace) {
		finding.CausedBy = append(finding.CausedBy, check.Claim{Check: check.Metaspace})
	}
	return finding, err
}

// checkWatched fails unless the event's count shows that its probe was attached.
func checkWatched(ctx context.Context, s *check.Subject) error {
	const eventKey = "jvm.event.name"
	counts, err := s.Series(ctx, "jvm.event.count", eventKey)
	if err == nil && seriesWith(counts, eventKey, string(model.OutOfMemory)) == nil {
		return errors.New("nothing shows that it was watched; that takes the event out_of_memory, libjvm's symbols and a metrics pipeline")
	}
	return err
}

// innermostFrames puts the start of a printed stack on one line.
func innermostFrames(stacktrace string) string {
	const shown = 6
	var calls []string
	for line := range strings.Lines(stacktrace) {
		if len(calls) == shown {
			calls = append(calls, "…")
			break
		}
		calls = append(calls, strings.TrimPrefix(strings.TrimSpace(line), "at "))
	}
	return strings.Join(calls, " < ")
}
