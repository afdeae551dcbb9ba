package diagnosis

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/terminal"
)

const (
	textWidth = 110
	indent    = "   "
	// minShownShare is the least share of the threads' time for which a cause of waiting gets a line.
	minShownShare = 0.005
	// minWaiting is the mean number of threads from which a cause is shown, however many others sleep.
	minWaiting = 0.1
	// minWorking is the mean number of working threads below which shares would be those of a handful of samples.
	minWorking = 0.005
)

// WriteText writes the result for a person.
func (r *Result) WriteText(w io.Writer) error {
	lines := slices.Concat([]string{r.summary()}, r.timeLines(), r.changeLines())
	for i, finding := range r.Findings {
		label := "Worth knowing"
		if finding.Alarm {
			label = "ALARM"
		}
		lines = append(lines, "", fmt.Sprintf("%d. %s: %s", i+1, label, finding.Title))
		if when := r.whereAndWhen(finding); when != "" {
			lines = append(lines, indent+when)
		}
		lines = append(append(lines, chainLines(finding, indent)...), indent+"Next: "+finding.Next)
	}
	for _, line := range slices.Concat(lines, r.checkLines()) {
		if _, err := fmt.Fprintln(w, terminal.Safe(line)); err != nil {
			return err
		}
	}
	return nil
}

func (r *Result) summary() string {
	who := fmt.Sprintf("PID %d (%s)", r.PID, r.Service)
	if len(r.JVMs) != 1 {
		who = fmt.Sprintf("%s, %s", r.Service, check.Counted(len(r.JVMs), "JVM"))
	}
	if r.JDK != "" {
		who += ", JDK " + r.JDK
	}
	when := fmt.Sprintf("observed for %s from %s UTC", span(r.Seconds), r.Range.From.Time().Format(time.DateTime))
	if r.Exited {
		when += ", until it exited"
	}
	verdict := "No check raised an alarm."
	switch r.Verdict {
	case Alarming:
		verdict = check.Counted(r.Alarms(), "alarm") + "."
	case Incomplete:
		verdict = "No alarm, but not everything could be checked."
	}
	return fmt.Sprintf("%s, %s. %s", who, when, verdict)
}

func (r *Result) timeLines() []string {
	working := 0.0
	for _, share := range r.Time {
		working += share.Threads
	}
	switch {
	case len(r.Time) == 0:
		return []string{"", "Where the threads' time went was not recorded."}
	case !r.WaitsObserved:
		return []string{"", fmt.Sprintf("It used %s cores. What its threads waited for was not recorded.", check.Average(working))}
	case working < minWorking:
		return []string{"", "Its threads were idle: they waited for work, and used next to no CPU time."}
	}
	lines := []string{"", fmt.Sprintf("Where the time went, of %s working threads on average (estimated from samples):", check.Average(working))}
	for _, share := range r.Time {
		if share.Cause == cpuCause || share.Share >= minShownShare || share.Threads >= minWaiting {
			lines = append(lines, fmt.Sprintf("%s%-16s %5s %7s threads", indent, share.Cause, check.Percent(share.Share), check.Average(share.Threads)))
		}
	}
	return lines
}

func (r *Result) changeLines() (lines []string) {
	if len(r.Changes) > 0 {
		lines = []string{"", "What changed:"}
	}
	for _, change := range r.Changes {
		lines = append(lines, indent+change.Text)
	}
	return lines
}

// whereAndWhen is empty for a finding that is about the only JVM, and about all of the time.
func (r *Result) whereAndWhen(f *check.Finding) string {
	var parts []string
	if len(r.JVMs) > 1 {
		parts = append(parts, fmt.Sprint("in PID ", f.JVMs[0].PID))
	}
	if others := len(f.JVMs) - 1; others > 0 {
		parts = append(parts, "and in "+check.Counted(others, "other JVM"))
	}
	switch {
	case f.Episode.Length() > 0:
		parts = append(parts, fmt.Sprintf("%s; the figures are of its worst %s", check.Period(f.Episode), check.Span(check.Duration(f.Range.Length()))))
	case f.Range.Length() >= 1000 && 10*f.Range.Length() < 9*r.Range.Length():
		parts = append(parts, check.Period(f.Range))
	}
	return strings.Join(parts, ", ")
}

// chainLines returns what follows a finding's title, with each symptom further in than its cause.
func chainLines(f *check.Finding, margin string) (lines []string) {
	for _, evidence := range f.Evidence {
		lines = append(lines, margin+evidence)
	}
	for _, estimate := range f.Estimates {
		lines = append(lines, margin+"Estimate: "+estimate)
	}
	for _, symptom := range f.Symptoms {
		lines = append(append(lines, margin+"So: "+symptom.Title), chainLines(symptom, margin+indent+" ")...)
	}
	return lines
}

// checkLines lists the checks that could not be made, those with one reason together, and then those that found nothing.
func (r *Result) checkLines() (lines []string) {
	var reasons []string
	names := map[string][]check.Name{}
	for _, unchecked := range r.Unchecked {
		if names[unchecked.Reason] == nil {
			reasons = append(reasons, unchecked.Reason)
		}
		names[unchecked.Reason] = append(names[unchecked.Reason], unchecked.Check)
	}
	if len(reasons) > 0 {
		lines = append(lines, "", "Not checked:")
	}
	for _, reason := range reasons {
		lines = append(lines, wrapped(indent[1:], names[reason])...)
		lines[len(lines)-1] += ": " + reason
	}
	return append(lines, r.passedLines()...)
}

// passedLines lists the checks that found nothing, and keeps apart those that judged only a part of the time.
func (r *Result) passedLines() (lines []string) {
	var whole, partly []check.Name
	for _, name := range r.Passed {
		if r.Partial != nil && slices.Contains(r.Partial.Checks, name) {
			partly = append(partly, name)
		} else {
			whole = append(whole, name)
		}
	}
	if len(whole) > 0 {
		lines = append([]string{""}, wrapped("Checked, with nothing found:", whole)...)
	}
	if len(partly) > 0 {
		heading := fmt.Sprintf("Checked in only %s of %s, at the peaks and the end, with nothing found:", span(r.Partial.Seconds), span(r.Partial.OfSeconds))
		lines = append(append(lines, ""), wrapped(heading, partly)...)
	}
	return lines
}

func span(seconds float64) string { return check.Span(time.Duration(seconds * float64(time.Second))) }

func wrapped(line string, names []check.Name) (lines []string) {
	for _, name := range names {
		if len(line)+len(name) > textWidth {
			lines, line = append(lines, line), indent[1:]
		}
		line += " " + string(name) + ","
	}
	return append(lines, strings.TrimSuffix(line, ","))
}
