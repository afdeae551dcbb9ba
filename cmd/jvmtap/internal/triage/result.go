package triage

import (
	"fmt"
	"io"
	"strings"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/terminal"
)

// Verdict sums a result up.
type Verdict string

// The verdicts. Incomplete has no alarm, but some check could not be made.
const (
	Healthy    Verdict = "healthy"
	Incomplete Verdict = "incomplete"
	Alarming   Verdict = "alarm"
)

// Result is the outcome of every check. Its texts are not yet safe for a terminal.
type Result struct {
	PID     model.PID `json:"pid"`
	Service string    `json:"service"`
	JDK     string    `json:"jdk"`
	Seconds float64   `json:"seconds"`
	Samples int64     `json:"cpu_samples"`
	Exited  bool      `json:"exited"`
	Verdict Verdict   `json:"verdict"`
	// Findings are in order of importance.
	Findings  []Finding   `json:"findings"`
	Unchecked []Unchecked `json:"unchecked"`
	Passed    []Check     `json:"passed"`
}

// Finding is an alarm, or something that is worth knowing.
type Finding struct {
	Check    Check    `json:"check"`
	Alarm    bool     `json:"alarm"`
	Title    string   `json:"title"`
	Evidence []string `json:"evidence,omitempty"`
	// Estimates lists the figures in the finding that are estimated rather than measured.
	Estimates []string `json:"estimates,omitempty"`
	Next      string   `json:"next"`

	harm harm
	// lost is the share of time that the problem costs. It orders the alarms that are about lost time.
	lost float64
	// level is the measured value divided by the alarm's threshold. It orders the findings that are not alarms.
	level float64
}

// Unchecked is a check that could not be made, wholly or in part.
type Unchecked struct {
	Check  Check  `json:"check"`
	Reason string `json:"reason"`
}

// atLevel returns a new finding, which is an alarm if level is 1 or more.
func atLevel(level float64, title, next string) *Finding {
	return &Finding{Alarm: level >= 1, level: level, Title: title, Next: next}
}

func (r *Result) alarms() (count int) {
	for _, finding := range r.Findings {
		if finding.Alarm {
			count++
		}
	}
	return count
}

func (r *Result) summary() string {
	verdict := "Healthy: no check raised an alarm."
	switch r.Verdict {
	case Alarming:
		verdict = counted(r.alarms(), "alarm") + "."
	case Incomplete:
		verdict = "No alarm, but not everything could be checked."
	}
	until := ""
	if r.Exited {
		until = ", until it exited"
	}
	return fmt.Sprintf("PID %d (%s), JDK %s, watched for %.0fs%s. %s", r.PID, r.Service, r.JDK, r.Seconds, until, verdict)
}

// WriteText writes the result for a person.
func (r *Result) WriteText(w io.Writer) error {
	lines := []string{r.summary()}
	for i, finding := range r.Findings {
		label := "Worth knowing"
		if finding.Alarm {
			label = "ALARM"
		}
		lines = append(lines, "", fmt.Sprintf("%d. %s: %s", i+1, label, finding.Title))
		for _, evidence := range finding.Evidence {
			lines = append(lines, "   "+evidence)
		}
		for _, estimate := range finding.Estimates {
			lines = append(lines, "   Estimate: "+estimate)
		}
		lines = append(lines, "   Next: "+finding.Next)
	}
	if len(r.Unchecked) > 0 {
		lines = append(lines, "", "Not checked:")
	}
	for _, unchecked := range r.Unchecked {
		lines = append(lines, fmt.Sprintf("   %s: %s", unchecked.Check, unchecked.Reason))
	}
	lines = append(lines, r.passedLines()...)
	for _, line := range lines {
		if _, err := fmt.Fprintln(w, terminal.Safe(line)); err != nil {
			return err
		}
	}
	return nil
}

func (r *Result) passedLines() []string {
	const width = 100
	if len(r.Passed) == 0 {
		return nil
	}
	lines, line := []string{""}, "Nothing found:"
	for _, name := range r.Passed {
		if len(line)+len(name) > width {
			lines, line = append(lines, line), "  "
		}
		line += " " + string(name) + ","
	}
	return append(lines, strings.TrimSuffix(line, ","))
}
