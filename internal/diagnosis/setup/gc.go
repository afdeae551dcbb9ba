package setup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
)

const (
	// noteLevel ranks the findings that explain pauses. Whether those are an alarm is for the check of pauses to say.
	noteLevel     = 0.6
	notableFullGC = 100 * time.Millisecond

	lockerCause = "GCLocker Initiated GC"
	// The GC locker is listed from this number and share of the pauses.
	lockerPauses, lockerShare = 5, 0.3
)

// requestedCauses are those of a full GC that somebody asked for, and of CMS's ordinary pauses.
var requestedCauses = []string{
	"System.gc()", "Heap Inspection Initiated GC", "Heap Dump Initiated GC", "Diagnostic Command", "JvmtiEnv ForceGarbageCollection",
	"CMS Initial Mark", "CMS Final Remark",
}

// fallback returns the name of the collection to which a concurrent collector fell back in a pause, if it did.
func fallback(p *model.Pause) string {
	switch p.Operation() {
	case "ShenandoahDegeneratedGC":
		return "a degenerated GC"
	case "ShenandoahFullGC":
		if !slices.Contains(requestedCauses, p.GCCause()) {
			return "a full GC"
		}
	}
	for _, gc := range p.Collections {
		name, cause := gc.Attribute("jvm.gc.name").Text, gc.Attribute("jvm.gc.cause").Text
		if (name == "G1 Old Generation" || name == "ConcurrentMarkSweep") && !slices.Contains(append(requestedCauses, "", "No GC"), cause) {
			return "a full GC"
		}
	}
	return ""
}

func pauseCauses(ctx context.Context, s *check.Subject) ([]query.PauseCause, error) {
	pauses, err := s.Pauses(ctx)
	if len(pauses) == 0 {
		return nil, err
	}
	return pauses[0].Causes, err
}

func judgeFullGC(ctx context.Context, s *check.Subject) (*check.Finding, error) {
	causes, err := pauseCauses(ctx, s)
	var worst *model.Pause
	for _, cause := range causes {
		if p := cause.Whole; p != nil && fallback(p) != "" && (worst == nil || p.Duration() > worst.Duration()) {
			worst = p
		}
	}
	if worst == nil || worst.Duration() < notableFullGC {
		return nil, err
	}
	title := fmt.Sprintf("the concurrent GC fell behind, and %s stopped the JVM for %s", fallback(worst), check.Span(worst.Duration()))
	finding := check.AtLevel(noteLevel, title, s.Command("heap", "--holders"))
	finding.Evidence = []string{fmt.Sprintf("at %s, for the cause %s; the heap is too small for what is live, or fills too fast", check.Clock(worst.Start), check.Quoted(worst.Cause()))}
	cycles, cyclesErr := s.Reader.Spans(ctx, s.Query(), "jvm.gc.concurrent_cycle")
	if len(cycles) > 0 {
		finding.Evidence = append(finding.Evidence, "a marking cycle took up to "+check.Span(cycles[0].Duration())+", and the heap must hold what is allocated meanwhile")
	}
	finding.CausedBy = []check.Claim{{Check: "heap"}, {Check: "humongous"}, {Check: "out_of_memory"}, {Check: check.Pauses}}
	return finding, cmp.Or(err, cyclesErr)
}

func judgeGCLocker(ctx context.Context, s *check.Subject) (*check.Finding, error) {
	causes, err := pauseCauses(ctx, s)
	var all, delayed int64
	for _, cause := range causes {
		all += cause.Count
		if cause.Cause == lockerCause {
			delayed = cause.Count
		}
	}
	share := check.Ratio(delayed, all)
	if delayed < lockerPauses || share < lockerShare {
		return nil, err
	}
	title := fmt.Sprintf("%s of the pauses were GCs that had to wait for native code to release an array", check.Percent(share))
	finding := check.AtLevel(noteLevel*share, title, s.View(model.OffCPU, model.CPU))
	finding.Evidence = []string{"threads that allocate wait meanwhile; compression with large buffers is the usual cause, and from JDK 22 G1 does not wait"}
	return finding, err
}
