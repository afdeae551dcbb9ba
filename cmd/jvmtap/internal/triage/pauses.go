package triage

import (
	"cmp"
	"fmt"
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
)

const (
	// Pauses are an alarm when one lasts for longPause, or when together they take that long and pausedAlarm of the time.
	pausedAlarm = 0.1
	longPause   = 500 * time.Millisecond
	// They are worth knowing from a tenth of that.
	pauseNoteLevel = 0.1
)

type pauses struct {
	count          int64
	total, syncing time.Duration
	longest        pause
	causes         tally
}

type pause struct {
	start           time.Time
	length, syncing time.Duration
	operation, gc   *model.Span
}

// add relies on each pause being one trace, which arrives whole.
func (p *pauses) add(spans []model.Span) {
	byTrace := map[model.TraceID]pause{}
	for _, s := range spans {
		found := byTrace[s.Trace]
		switch s.Name {
		case "jvm.safepoint":
			found.start, found.length = s.Start, s.End.Sub(s.Start)
		case "jvm.safepoint.sync":
			found.syncing = s.End.Sub(s.Start)
		case "jvm.vm_operation":
			found.operation = cmp.Or(found.operation, &s)
		case "jvm.gc":
			found.gc = &s
		}
		byTrace[s.Trace] = found
	}
	for _, found := range byTrace {
		// A handshake or a concurrent cycle has no safepoint, and stops nobody.
		if found.length <= 0 {
			continue
		}
		p.count, p.total, p.syncing = p.count+1, p.total+found.length, p.syncing+found.syncing
		if p.causes.add(found.cause(), int64(found.length)); found.length > p.longest.length {
			p.longest = found
		}
	}
}

func (p pause) cause() string {
	var operation []model.Attribute
	if p.operation != nil {
		operation = p.operation.Attributes
	}
	text := cmp.Or(attribute(operation, "jvm.vm_operation.name").Text, "no known operation")
	if p.gc != nil {
		cause := cmp.Or(attribute(p.gc.Attributes, "jvm.gc.cause").Text, "an unknown cause")
		// Any other collection is asked for by whichever thread happens to allocate next.
		if text = fmt.Sprintf("GC by %s, for %s", attribute(p.gc.Attributes, "jvm.gc.name").Text, cause); cause != "System.gc()" {
			return text
		}
	}
	if requester := attribute(operation, "jvm.vm_operation.requester.thread.name").Text; requester != "" {
		text += ", asked for by " + quoted(requester) + atPrinted(operation)
	}
	return text
}

func judgePauses(w *Watch) (*Finding, error) {
	p := &w.pauses
	share := min(p.total.Seconds()/w.probed(pauseSignal).Seconds(), 1)
	level := max(min(share/pausedAlarm, p.total.Seconds()/longPause.Seconds()), p.longest.length.Seconds()/longPause.Seconds())
	if level < pauseNoteLevel {
		return nil, nil
	}
	finding := atLevel(level, fmt.Sprintf("it was paused for %s of the time: %s in %s", percent(share), span(p.total), counted(p.count, "pause")),
		w.command("trace", "safepoint vm_operation gc --stack"))
	finding.lost = share
	for i, cause := range p.causes.names() {
		if part := ratio(*p.causes.amounts[cause], int64(p.total)); i == 0 || i < shown && part >= minSiteShare {
			finding.Evidence = append(finding.Evidence, percent(part)+" "+cause)
		}
	}
	longest := fmt.Sprintf("the longest took %s, at %s", span(p.longest.length), clock(p.longest.start))
	if len(p.causes.amounts) > 1 {
		longest += ": " + p.longest.cause()
	}
	if finding.Evidence = append(finding.Evidence, longest); 4*p.syncing > p.total {
		finding.Evidence = append(finding.Evidence, span(p.syncing)+" of the pauses went to waiting for threads to stop")
	}
	return finding, nil
}
