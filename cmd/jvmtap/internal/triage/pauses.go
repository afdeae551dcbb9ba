package triage

import (
	"fmt"
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
)

const (
	// Pauses are an alarm when one lasts for longPause, or when together they take that long and pausedAlarm of the time.
	pausedAlarm = 0.1
	longPause   = 500 * time.Millisecond
	// From a tenth of those thresholds, pauses are listed without an alarm.
	pauseNoteLevel = 0.1
)

type pauses struct {
	count          int64
	total, syncing time.Duration
	longest        model.Pause
	causes         tally
	// all includes the pauses that gave no span.
	all model.EventCount
}

func (p *pauses) add(spans []model.Span) {
	for _, pause := range model.Pauses(spans) {
		p.count, p.total, p.syncing = p.count+1, p.total+pause.Duration(), p.syncing+pause.TimeToSafepoint()
		p.causes.add(describeCause(pause), int64(pause.Duration()))
		if pause.Duration() > p.longest.Duration() {
			p.longest = pause
		}
	}
}

func describeCause(pause model.Pause) string {
	text := pause.Cause()
	if cause := pause.GCCause(); cause != "" {
		text = fmt.Sprintf("%s GC, caused by %s", pause.Collector(), cause)
	}
	// Any other collection is triggered by whichever thread happens to allocate next, so its requester means nothing.
	if requester := pause.Requester(); requester != "" && (len(pause.Collections) == 0 || pause.GCCause() == "System.gc()") {
		text += ", asked for by " + quoted(requester) + atPrinted(pause.Operations[0].Attributes)
	}
	return text
}

func (p *pauses) addMetrics(metrics *model.Metrics) {
	if metrics.Events == nil {
		return
	}
	for _, total := range metrics.Events.Counts {
		if total.Event == model.Safepoint {
			p.all = total
		}
	}
}

func judgePauses(w *Watch) (*Finding, error) {
	p := &w.pauses
	count, total := max(p.count, p.all.Count), max(p.total, p.all.Duration)
	share := min(total.Seconds()/w.probed(pauseSignal).Seconds(), 1)
	level := max(min(share/pausedAlarm, total.Seconds()/longPause.Seconds()), p.longest.Duration().Seconds()/longPause.Seconds())
	if level < pauseNoteLevel {
		return nil, nil
	}
	finding := atLevel(level, fmt.Sprintf("it was paused for %s of the time: %s in %s", percent(share), span(total), counted(count, "pause")),
		w.command("trace", "safepoint vm_operation gc --stack"))
	finding.lost = share
	for i, cause := range p.causes.names() {
		if part := ratio(*p.causes.amounts[cause], int64(p.total)); i == 0 || i < shown && part >= minSiteShare {
			finding.Evidence = append(finding.Evidence, percent(part)+" "+cause)
		}
	}
	longest := fmt.Sprintf("the longest took %s, at %s", span(p.longest.Duration()), clock(p.longest.Start))
	if len(p.causes.amounts) > 1 {
		longest += ": " + describeCause(p.longest)
	}
	finding.Evidence = append(finding.Evidence, longest)
	if 4*p.syncing > p.total {
		finding.Evidence = append(finding.Evidence, span(p.syncing)+" of the pauses went to waiting for threads to stop")
	}
	return finding, nil
}
