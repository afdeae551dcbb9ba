package jstack

import (
	"slices"
	"strings"

	"github.com/jvmtap/jvmtap/internal/jvm/threaddump"
)

// maxLogBytes limits the text of a dump in a log record.
const maxLogBytes = 64 << 10

func forLog(text string) string {
	if len(text) > maxLogBytes {
		text = text[:strings.LastIndexByte(text[:maxLogBytes], '\n')+1] + "[truncated]"
	}
	return strings.Clone(strings.TrimSpace(text))
}

// HangsForLog returns the text of WriteHangs, cut to the size of a log record.
func HangsForLog(d *threaddump.Dump) string {
	var text strings.Builder
	_ = WriteHangs(&text, d) // A Builder does not fail.
	return forLog(text.String())
}

// GroupsForLog returns a dump's threads, cut to the size of a log record. Threads with the same stack are written once. The
// chosen threads come first, and then the contended locks and their owners, so that those are not cut off.
func GroupsForLog(d *threaddump.Dump, chosen func(*threaddump.Thread) bool) string {
	var text strings.Builder
	contentions := d.Contentions()
	p := newPrinter(&text, Options{}, contentions)
	var first, owners, others []*threaddump.Thread
	for _, t := range d.Threads {
		switch {
		case chosen(t):
			first = append(first, t)
		case len(p.held[t]) > 0:
			owners = append(owners, t)
		case t.Java && len(t.Stack) > 0:
			others = append(others, t)
		}
	}
	p.groups(first)
	p.contentions(slices.Clone(contentions))
	p.groups(owners)
	p.groups(others)
	_ = p.Flush() // A Builder does not fail.
	return forLog(text.String())
}

func (p *printer) groups(threads []*threaddump.Thread) {
	for _, g := range groupThreads(threads, p.options) {
		t := &g.sample
		if len(g.threads) == 1 {
			t = g.threads[0]
		}
		_, detail := activity(t)
		p.printf("%s\n   java.lang.Thread.State: %s%s", Names(g.threads), t.Status.State(), detail)
		p.socketOrFile(t)
		p.printf("\n")
		p.body(t)
	}
}
