package dump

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
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/terminal"
)

// Format says what to write.
type Format struct {
	// Signatures adds each method's descriptor.
	Signatures bool
	// Threads chooses threads by name, if it is not nil. Deadlocks are reported whatever it says.
	Threads *regexp.Regexp
}

func (f Format) shows(t *Thread) bool {
	return f.Threads == nil || f.Threads.MatchString(t.Name) || t.VirtualID != 0 && f.Threads.MatchString(t.Carrier)
}

type printer struct {
	*bufio.Writer
	format Format
	held   map[*Thread][]*Lock
	// frames holds each location's lines, since most threads share most of theirs.
	frames map[*model.Location][]string
}

func (p *printer) printf(format string, args ...any) {
	_, _ = fmt.Fprintf(p, format, args...) // Flush reports the error.
}

func newPrinter(w io.Writer, format Format, contentions []*contention) *printer {
	p := &printer{Writer: bufio.NewWriterSize(w, 64<<10), format: format, held: map[*Thread][]*Lock{}, frames: map[*model.Location][]string{}}
	for _, c := range contentions {
		p.held[c.Owner] = append(p.held[c.Owner], c.Lock)
	}
	return p
}

// WriteText writes the dump in jstack's format. What jstack has no words for comes between the threads and the deadlocks.
func (d *Dump) WriteText(w io.Writer, format Format) error {
	contentions := d.contentions()
	p := newPrinter(w, format, contentions)
	p.printf("%s\nFull thread dump %s (%s):\n\n", d.Time.Format(time.DateTime), terminal.Safe(d.Runtime.VMName), terminal.Safe(d.Runtime.VMVersion))
	for _, t := range d.Threads {
		if format.shows(t) {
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

func (p *printer) virtualThreads(d *Dump) {
	for _, g := range groupThreads(d.Virtual, p.format) {
		t := &g.sample
		_, detail := t.activity()
		p.printf("%s #%d virtual\n   java.lang.Thread.State: %s%s\n", quoted(t), t.VirtualID, t.Status.State(), detail)
		if len(g.threads) == 1 {
			t = g.threads[0]
		} else {
			p.printf("   %d virtual threads have this stack: %s\n", len(g.threads), names(g.threads))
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

// platformName is the carrier's name for a virtual thread, as in jstack.
func (t *Thread) platformName() string { return cmp.Or(t.Carrier, t.Name) }

func quoted(t *Thread) string { return `"` + terminal.Safe(t.platformName()) + `"` }

func (l *Lock) String() string {
	if l.Initialization {
		return "the initialization of class " + terminal.Safe(l.Class)
	}
	return describe(l.Object, l.Class, "various")
}

// describe has a text for when there is no one object.
func describe(object oops.Object, class, otherwise string) string {
	if object != 0 {
		otherwise = fmt.Sprintf("0x%016x", uint64(object))
	}
	return fmt.Sprintf("<%s> (a %s)", otherwise, terminal.Safe(class))
}

func (h Held) String() string {
	if h.Eliminated {
		return "eliminated " + describe(h.Object, h.Class, "owner is scalar replaced")
	}
	return "locked " + describe(h.Object, h.Class, "various")
}

// activity returns the words that end a thread's first line, and those that follow its state.
func (t *Thread) activity() (summary, detail string) {
	switch {
	case t.Status&blockedOnEnter != 0 && (t.Wait == nil || t.Wait.Kind != Reentering):
		return "waiting for monitor entry", " (on object monitor)"
	case t.Status&(inObjectWait|blockedOnEnter) != 0:
		return "in Object.wait()", " (on object monitor)"
	case t.Status&parked != 0:
		return "waiting on condition", " (parking)"
	case t.Status&sleeping != 0:
		return "waiting on condition", " (sleeping)"
	case t.Wait != nil && t.seen.waiting != 0:
		return "in Object.wait()", ""
	case t.staysIn(javathread.StateBlocked):
		return "waiting on condition", ""
	default:
		return "runnable", ""
	}
}

func (p *printer) thread(t *Thread) {
	p.printf("%s", quoted(t))
	if t.JavaID != 0 {
		p.printf(" #%d", t.JavaID)
		if t.Daemon {
			p.printf(" daemon")
		}
		p.printf(" prio=%d", t.Priority)
	}
	summary, detail := t.activity()
	p.printf(" os_prio=%d cpu=%.2fms elapsed=%.2fs tid=0x%016x nid=0x%x %s ", t.Nice, t.CPU.Seconds()*1000, t.Age.Seconds(), uint64(t.Address), t.ID, summary)
	if t.Java {
		p.printf(" [0x%016x]\n   java.lang.Thread.State: %s%s", uint64(t.stackPage), t.Status.State(), detail)
	}
	if t.VirtualID != 0 {
		p.printf("\n   Carrying virtual thread #%d \"%s\"", t.VirtualID, terminal.Safe(t.Name))
	}
	if t.Link != (model.Link{}) {
		p.printf("\n   In trace %x, span %x", t.Link.Trace, t.Link.Span)
	}
	p.printf("\n")
	p.body(t)
}

func (p *printer) body(t *Thread) {
	p.stack(t)
	if synchronizers := slices.DeleteFunc(slices.Clone(p.held[t]), func(l *Lock) bool { return l.Monitor != 0 || l.Initialization }); len(synchronizers) > 0 {
		p.printf("\n   Locked ownable synchronizers:\n")
		for _, lock := range synchronizers {
			p.printf("\t- %s\n", lock)
		}
	}
	p.printf("\n")
}

var waitWords = map[WaitKind]string{
	Entering: "waiting to lock", Waiting: "waiting on", Reentering: "waiting to re-lock in wait()", Parking: "parking to wait for ",
}

func (w *Wait) String() string {
	if w.Kind == Initializing {
		return "waiting on the Class initialization monitor for " + terminal.Safe(w.Lock.Class)
	}
	return waitWords[w.Kind] + " " + w.Lock.String()
}

func (p *printer) stack(t *Thread) {
	wait, held := t.Wait, t.Held
	for at, location := range t.Stack {
		if p.frames[location] == nil {
			for _, frame := range frames(location, p.format.Signatures) {
				p.frames[location] = append(p.frames[location], "\tat "+terminal.Safe(frame)+"\n")
			}
		}
		for i, line := range p.frames[location] {
			_, _ = p.WriteString(line) // Flush reports the error.
			if wait != nil && i < len(location.Lines) && location.Lines[i].Function.Java {
				p.printf("\t- %s\n", wait)
				wait = nil
			}
			for ; len(held) > 0 && held[0].Location == at && held[0].Line == i; held = held[1:] {
				p.printf("\t- %s\n", held[0])
			}
		}
	}
	// A monitor knows its owner, even if no frame showed it. ZGC may give one object two addresses, so the class decides.
	for _, lock := range p.held[t] {
		if lock.Monitor != 0 && !slices.ContainsFunc(t.Held, func(h Held) bool { return h.Class == lock.Class }) {
			p.printf("\t- locked %s\n", lock)
		}
	}
}
