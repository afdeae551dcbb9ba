// Package jstack writes a thread dump as text in the format of the JDK's jstack, or as JSON.
package jstack

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/internal/jvm/threaddump"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/terminal"
)

// Options say what to write.
type Options struct {
	// Signatures adds each method's descriptor.
	Signatures bool
	// Threads selects threads by name, if it is not nil. Deadlocks are written regardless.
	Threads *regexp.Regexp
}

func (f Options) shows(t *threaddump.Thread) bool {
	return f.Threads == nil || f.Threads.MatchString(t.Name) || t.VirtualID != 0 && f.Threads.MatchString(t.Carrier)
}

type printer struct {
	*bufio.Writer
	options Options
	held    map[*threaddump.Thread][]*threaddump.Lock
	// frames caches each location's text, since most threads share most of their locations.
	frames map[*model.Location][]string
}

func (p *printer) printf(format string, args ...any) {
	_, _ = fmt.Fprintf(p, format, args...) // Flush reports the error.
}

func newPrinter(w io.Writer, options Options, contentions []*threaddump.Contention) *printer {
	p := &printer{Writer: bufio.NewWriterSize(w, 64<<10), options: options, held: map[*threaddump.Thread][]*threaddump.Lock{}, frames: map[*model.Location][]string{}}
	for _, c := range contentions {
		p.held[c.Owner] = append(p.held[c.Owner], c.Lock)
	}
	return p
}

// WriteText writes the dump in jstack's format. The sections that jstack does not have come between the threads and the
// deadlocks.
func WriteText(w io.Writer, d *threaddump.Dump, options Options) error {
	contentions := d.Contentions()
	p := newPrinter(w, options, contentions)
	p.printf("%s\nFull thread dump %s (%s):\n\n", d.Time.Format(time.DateTime), terminal.Safe(d.Runtime.VMName), terminal.Safe(d.Runtime.VMVersion))
	for _, t := range d.Threads {
		if options.shows(t) {
			p.thread(t)
		}
	}
	p.virtualThreads(d)
	p.safepoint(d)
	p.contentions(contentions)
	p.pinnedCarriers(d)
	p.deadlocks(d.Deadlocks)
	return p.Flush()
}

func (p *printer) virtualThreads(d *threaddump.Dump) {
	for _, g := range groupThreads(d.Virtual, p.options) {
		t := &g.sample
		_, detail := activity(t)
		p.printf("%s #%d virtual\n   java.lang.Thread.State: %s%s\n", quoted(t), t.VirtualID, t.Status.State(), detail)
		if len(g.threads) == 1 {
			t = g.threads[0]
		} else {
			p.printf("   %d virtual threads have this stack: %s\n", len(g.threads), Names(g.threads))
		}
		p.body(t)
	}
	if d.Unmounted > len(d.Virtual) {
		p.printf("Unmounted virtual threads: %d. --virtual lists them.\n\n", d.Unmounted)
	}
	if d.VirtualGap != nil {
		p.printf("Some virtual threads may be missing: %s.\n\n", terminal.Safe(d.VirtualGap.Error()))
	}
}

// platformName returns a thread's name, or its carrier's for a mounted virtual thread, as jstack does.
func platformName(t *threaddump.Thread) string { return cmp.Or(t.Carrier, t.Name) }

func quoted(t *threaddump.Thread) string { return `"` + terminal.Safe(platformName(t)) + `"` }

func describeLock(l *threaddump.Lock) string {
	if l.Initialization {
		return "the initialization of class " + terminal.Safe(l.Class)
	}
	return describe(l.Object, l.Class, "various")
}

// describe formats an object as jstack does. If object is 0, otherwise takes the place of its address.
func describe(object oops.Object, class, otherwise string) string {
	if object != 0 {
		otherwise = fmt.Sprintf("0x%016x", uint64(object))
	}
	return fmt.Sprintf("<%s> (a %s)", otherwise, terminal.Safe(class))
}

func describeHeld(h threaddump.Held) string {
	if h.Eliminated {
		return "eliminated " + describe(h.Object, h.Class, "owner is scalar replaced")
	}
	return "locked " + describe(h.Object, h.Class, "various")
}

// activity returns the words that end a thread's first line, and those that follow its state.
func activity(t *threaddump.Thread) (summary, detail string) {
	switch {
	case t.Status&threaddump.BlockedOnEnter != 0 && (t.Wait == nil || t.Wait.Kind != threaddump.Reentering):
		return "waiting for monitor entry", " (on object monitor)"
	case t.Status&(threaddump.InObjectWait|threaddump.BlockedOnEnter) != 0:
		return "in Object.wait()", " (on object monitor)"
	case t.Status&threaddump.Parked != 0:
		return "waiting on condition", " (parking)"
	case t.Status&threaddump.Sleeping != 0:
		return "waiting on condition", " (sleeping)"
	case t.Wait != nil && t.Target.Waiting != 0:
		return "in Object.wait()", ""
	case t.StaysIn(javathread.StateBlocked):
		return "waiting on condition", ""
	default:
		return "runnable", ""
	}
}

func (p *printer) thread(t *threaddump.Thread) {
	p.printf("%s", quoted(t))
	if t.JavaID != 0 {
		p.printf(" #%d", t.JavaID)
		if t.Daemon {
			p.printf(" daemon")
		}
		p.printf(" prio=%d", t.Priority)
	}
	summary, detail := activity(t)
	p.printf(" os_prio=%d cpu=%.2fms elapsed=%.2fs tid=0x%016x nid=0x%x %s ", t.Nice, t.CPU.Seconds()*1000, t.Age.Seconds(), uint64(t.Address), t.ID, summary)
	if t.Java {
		p.printf(" [0x%016x]\n   java.lang.Thread.State: %s%s", uint64(t.StackPage), t.Status.State(), detail)
	}
	if t.VirtualID != 0 {
		p.printf("\n   Carrying virtual thread #%d \"%s\"", t.VirtualID, terminal.Safe(t.Name))
	}
	if t.Link != (model.Link{}) {
		p.printf("\n   In trace %x, span %x", t.Link.Trace, t.Link.Span)
	}
	p.socketOrFile(t)
	p.printf("\n")
	p.body(t)
}

func (p *printer) socketOrFile(t *threaddump.Thread) {
	switch t.IO.Cause {
	case model.CauseFile:
		p.printf("\n   Waiting for a file in %s", terminal.Safe(t.IO.Folder))
	case model.CauseSocket:
		p.printf("\n   Waiting for a socket to %s", t.IO.Subject())
	}
}

func (p *printer) body(t *threaddump.Thread) {
	p.stack(t)
	if synchronizers := slices.DeleteFunc(slices.Clone(p.held[t]), func(l *threaddump.Lock) bool { return l.Monitor != 0 || l.Initialization }); len(synchronizers) > 0 {
		p.printf("\n   Locked ownable synchronizers:\n")
		for _, lock := range synchronizers {
			p.printf("\t- %s\n", describeLock(lock))
		}
	}
	p.printf("\n")
}

var waitWords = map[threaddump.WaitKind]string{
	threaddump.Entering: "waiting to lock", threaddump.Waiting: "waiting on",
	threaddump.Reentering: "waiting to re-lock in wait()", threaddump.Parking: "parking to wait for ",
}

func describeWait(w *threaddump.Wait) string {
	if w.Kind == threaddump.Initializing {
		return "waiting on the Class initialization monitor for " + terminal.Safe(w.Lock.Class)
	}
	return waitWords[w.Kind] + " " + describeLock(w.Lock)
}

func (p *printer) stack(t *threaddump.Thread) {
	wait, held := t.Wait, t.Held
	for at, location := range t.Stack {
		if p.frames[location] == nil {
			for _, frame := range frames(location, p.options.Signatures) {
				p.frames[location] = append(p.frames[location], "\tat "+terminal.Safe(frame)+"\n")
			}
		}
		for i, line := range p.frames[location] {
			_, _ = p.WriteString(line) // Flush reports the error.
			if wait != nil && i < len(location.Lines) && location.Lines[i].Function.Java {
				p.printf("\t- %s\n", describeWait(wait))
				wait = nil
			}
			for ; len(held) > 0 && held[0].Location == at && held[0].Line == i; held = held[1:] {
				p.printf("\t- %s\n", describeHeld(held[0]))
			}
		}
	}
	// A monitor records its owner, so it is shown even if no frame had it. Monitors are matched by class, since ZGC may
	// give one object two addresses.
	for _, lock := range p.held[t] {
		if lock.Monitor != 0 && !slices.ContainsFunc(t.Held, func(h threaddump.Held) bool { return h.Class == lock.Class }) {
			p.printf("\t- locked %s\n", describeLock(lock))
		}
	}
}
