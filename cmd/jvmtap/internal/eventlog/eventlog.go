// Package eventlog prints a JVM's spans, logs and waits as they come, one entry each.
package eventlog

import (
	"bufio"
	"cmp"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jvmtap/jvmtap/internal/jvm/naming"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/terminal"
)

const (
	stackKey      = "code.stacktrace"
	ownerPrefix   = "jvm.lock.owner."
	ownerStackKey = ownerPrefix + "stacktrace"
)

type entry struct {
	time time.Time
	// duration is nil for a log.
	duration      *time.Duration
	name, message string
	attributes    []model.Attribute
	// depth is the number of spans around this one.
	depth int
}

// entries returns a report's events in order of their start.
func entries(report model.Report, waitStacks bool) []entry {
	var all []entry
	parents := map[model.SpanID]model.SpanID{}
	for _, span := range report.Spans {
		parents[span.ID] = span.Parent
	}
	for _, span := range report.Spans {
		e := entry{time: span.Start, duration: new(span.End.Sub(span.Start)), name: span.Name, message: span.Failure, attributes: span.Attributes}
		for parent := span.Parent; parent != (model.SpanID{}) && e.depth < len(parents); parent = parents[parent] {
			if _, ours := parents[parent]; !ours {
				e.attributes = withLink(e.attributes, model.Link{Trace: span.Trace, Span: parent})
				break
			}
			e.depth++
		}
		all = append(all, e)
	}
	for _, log := range report.Logs {
		// Every JVM has this one, dated long before the trace.
		if log.Name != "jvm.start" {
			all = append(all, entry{time: log.Time, name: log.Name, message: log.Message, attributes: withLink(log.Attributes, log.Link)})
		}
	}
	for i := range report.Waits {
		all = append(all, waitEntry(&report.Waits[i], waitStacks))
	}
	slices.SortStableFunc(all, func(a, b entry) int { return cmp.Or(a.time.Compare(b.time), a.depth-b.depth) })
	return all
}

// waitEntry names a wait, and its attributes, as its span in a request's trace would.
func waitEntry(wait *model.WholeWait, withStacks bool) entry {
	attributes := append(wait.Attributes(), wait.Thread.Attributes("")...)
	if wait.Class != "" {
		attributes = append(attributes, model.Text("jvm.class.name", wait.Class))
	}
	if wait.Unfinished {
		attributes = append(attributes, model.Bool("jvm.wait.unfinished", true))
	}
	if withStacks {
		attributes = append(attributes, model.Text(stackKey, naming.FormatStackForSpan(wait.Stack)))
	}
	if owner := wait.Owner; owner != nil {
		attributes = append(attributes, owner.Thread.Attributes(ownerPrefix)...)
		if owner.Estimated {
			attributes = append(attributes, model.Bool(ownerPrefix+"estimated", true))
		}
		if withStacks {
			attributes = append(attributes, model.Text(ownerStackKey, naming.FormatStackForSpan(owner.Stack)))
		}
	}
	name := strings.TrimSpace(string(wait.Cause) + " " + model.Caller(wait.Stack.Methods()))
	return entry{time: wait.Start, duration: new(wait.Duration()), name: name, attributes: withLink(attributes, wait.Link)}
}

// withLink adds the ids of the application's span.
func withLink(attributes []model.Attribute, link model.Link) []model.Attribute {
	if link == (model.Link{}) {
		return attributes
	}
	return append(slices.Clip(attributes), model.Text("trace_id", hex.EncodeToString(link.Trace[:])), model.Text("span_id", hex.EncodeToString(link.Span[:])))
}

// WriteText writes a line for each event, and then its stack. waitStacks adds those of the report's Waits.
func WriteText(w io.Writer, report model.Report, waitStacks bool) error {
	out := bufio.NewWriter(w)
	for _, e := range entries(report, waitStacks) {
		var duration, stack, ownerStack string
		if e.duration != nil {
			duration = fmt.Sprintf("%.3fms", e.duration.Seconds()*1000)
		}
		line := fmt.Sprintf("%s %11s  %s%s", e.time.Format("15:04:05.000"), duration, strings.Repeat("  ", e.depth), e.name)
		if e.message != "" {
			line += "  " + e.message + " "
		}
		for _, attribute := range e.attributes {
			switch {
			case attribute.Key == stackKey:
				stack = attribute.Text
			case attribute.Key == ownerStackKey:
				ownerStack = "The lock's owner:\n" + attribute.Text
			case attribute.Key == model.WaitCauseKey && strings.HasPrefix(e.name, attribute.Text):
				// The name has it already.
			case attribute.Key == model.HangSummaryKey:
				// The stacks have it all.
			case fitsALine(attribute.Key):
				line += " " + strings.TrimPrefix(attribute.Key, "jvm.") + "=" + valueText(attribute)
			}
		}
		fmt.Fprintln(out, terminal.Safe(line))
		for _, frames := range []string{stack, ownerStack} {
			for frame := range strings.Lines(frames) {
				fmt.Fprintf(out, "\t%s\n", terminal.Safe(strings.Trim(frame, "\t\n")))
			}
		}
	}
	return out.Flush()
}

// fitsALine reports whether an attribute is printed in text output. The others appear only in JSON.
func fitsALine(key string) bool {
	return !strings.HasPrefix(key, "usdt.") && !strings.HasPrefix(key, "jvm.gc.pool.") &&
		!strings.HasSuffix(key, model.ThreadIDKey) && !strings.HasSuffix(key, model.ThreadOSIDKey)
}

func valueText(attribute model.Attribute) string {
	if attribute.Type == model.TextAttribute && strings.ContainsAny(attribute.Text, ` "=`) {
		return strconv.Quote(attribute.Text)
	}
	return fmt.Sprint(value(attribute))
}

func value(attribute model.Attribute) any {
	switch attribute.Type {
	case model.IntAttribute:
		return attribute.Number
	case model.BoolAttribute:
		return attribute.Number != 0
	default:
		return attribute.Text
	}
}

// WriteJSON writes one object a line.
func WriteJSON(w io.Writer, report model.Report, waitStacks bool) error {
	out := bufio.NewWriter(w)
	for _, e := range entries(report, waitStacks) {
		attributes := map[string]any{}
		for _, attribute := range e.attributes {
			attributes[attribute.Key] = value(attribute)
		}
		if err := terminal.WriteJSON(out, struct {
			Time       time.Time      `json:"time"`
			Name       string         `json:"name"`
			Duration   *time.Duration `json:"duration_ns,omitempty"`
			Message    string         `json:"message,omitempty"`
			Attributes map[string]any `json:"attributes"`
		}{e.time, e.name, e.duration, e.message, attributes}); err != nil {
			return err
		}
	}
	return out.Flush()
}
