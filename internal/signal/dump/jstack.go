package dump

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jvmtap/jvmtap/hotspot"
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

// contention is a lock and the threads that need its owner to let go.
type contention struct {
	*Lock
	waiters []*Thread
}

// contentions returns the most wanted lock first.
func (d *Dump) contentions() []*contention {
	var all []*contention
	byLock := map[*Lock]*contention{}
	for _, t := range d.Threads {
		if !t.Wait.contends() || t.Wait.Lock.Owner == t {
			continue
		}
		c := byLock[t.Wait.Lock]
		if c == nil {
			c = &contention{Lock: t.Wait.Lock}
			byLock[c.Lock], all = c, append(all, c)
		}
		c.waiters = append(c.waiters, t)
	}
	slices.SortStableFunc(all, func(a, b *contention) int { return len(b.waiters) - len(a.waiters) })
	return all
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

// WriteText writes the dump in jstack's format. What jstack has no words for comes between the threads and the deadlocks.
func (d *Dump) WriteText(w io.Writer, format Format) error {
	p := &printer{Writer: bufio.NewWriterSize(w, 64<<10), format: format, held: map[*Thread][]*Lock{}, frames: map[*model.Location][]string{}}
	contentions := d.contentions()
	for _, c := range contentions {
		p.held[c.Owner] = append(p.held[c.Owner], c.Lock)
	}
	p.printf("%s\nFull thread dump %s (%s):\n\n", d.Time.Format(time.DateTime), terminal.Safe(d.Runtime.VMName), terminal.Safe(d.Runtime.VMVersion))
	for _, t := range d.Threads {
		if format.shows(t) {
			p.thread(t)
		}
	}
	p.safepoint(d)
	p.contentions(contentions)
	p.deadlocks(d.Deadlocks)
	return p.Flush()
}

// platformName is the carrier's name for a virtual thread, as in jstack.
func (t *Thread) platformName() string { return cmp.Or(t.Carrier, t.Name) }

func quoted(t *Thread) string { return `"` + terminal.Safe(t.platformName()) + `"` }

func (l *Lock) String() string {
	return fmt.Sprintf("<0x%016x> (a %s)", uint64(l.Object), terminal.Safe(l.Class))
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
	case t.staysIn(hotspot.StateBlocked):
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
	p.stack(t)
	if synchronizers := slices.DeleteFunc(slices.Clone(p.held[t]), func(l *Lock) bool { return l.Monitor != 0 }); len(synchronizers) > 0 {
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

func (p *printer) stack(t *Thread) {
	wait := t.Wait
	for _, location := range t.Stack {
		if p.frames[location] == nil {
			for _, frame := range frames(location, p.format.Signatures) {
				p.frames[location] = append(p.frames[location], "\tat "+terminal.Safe(frame)+"\n")
			}
		}
		for i, line := range p.frames[location] {
			_, _ = p.WriteString(line) // Flush reports the error.
			if wait != nil && i < len(location.Lines) && location.Lines[i].Function.Java {
				p.printf("\t- %s %s\n", waitWords[wait.Kind], wait.Lock)
				wait = nil
			}
		}
	}
	// The JVM records which thread holds a monitor, and not which of its frames.
	for _, lock := range p.held[t] {
		if lock.Monitor != 0 {
			p.printf("\t- locked %s\n", lock)
		}
	}
}

func names(threads []*Thread) string {
	const shown = 5
	var list []string
	for _, t := range threads[:min(len(threads), shown)] {
		list = append(list, quoted(t))
	}
	if len(threads) > shown {
		list = append(list, fmt.Sprintf("and %d more", len(threads)-shown))
	}
	return strings.Join(list, ", ")
}

func (p *printer) safepoint(d *Dump) {
	if len(d.Stragglers) > 0 {
		p.printf("The JVM is on its way to a safepoint, held up by %s.\n\n", names(d.Stragglers))
	} else if d.Safepoint == hotspot.SafepointReached {
		p.printf("The JVM is at a safepoint: its Java threads are paused.\n\n")
	}
}

func (p *printer) contentions(contentions []*contention) {
	contentions = slices.DeleteFunc(contentions, func(c *contention) bool {
		return !slices.ContainsFunc(c.waiters, p.format.shows) && (c.Owner == nil || !p.format.shows(c.Owner))
	})
	if len(contentions) == 0 {
		return
	}
	p.printf("Contended locks:\n")
	for _, c := range contentions {
		if p.printf("  %s\n", c.Lock); c.Owner != nil {
			p.printf("    held by %s\n", quoted(c.Owner))
		} else {
			p.printf("    owner unknown: %s\n", c.Unowned)
		}
		p.printf("    wanted by %s\n", names(c.waiters))
	}
	p.printf("\n")
}

func (p *printer) deadlocks(deadlocks [][]*Thread) {
	for _, cycle := range deadlocks {
		p.printf("\nFound one Java-level deadlock:\n=============================\n")
		for _, t := range cycle {
			lock := t.Wait.Lock
			if p.printf("%s:\n", quoted(t)); lock.Monitor != 0 {
				p.printf("  waiting to lock monitor 0x%016x (object 0x%016x, a %s),\n", uint64(lock.Monitor), uint64(lock.Object), terminal.Safe(lock.Class))
			} else {
				p.printf("  waiting for ownable synchronizer 0x%016x, (a %s),\n", uint64(lock.Object), terminal.Safe(lock.Class))
			}
			p.printf("  which is held by %s\n", quoted(lock.Owner))
		}
		p.printf("\nJava stack information for the threads listed above:\n===================================================\n")
		for _, t := range cycle {
			p.printf("%s:\n", quoted(t))
			p.stack(t)
		}
	}
	if len(deadlocks) == 1 {
		p.printf("\nFound 1 deadlock.\n\n")
	} else if len(deadlocks) > 1 {
		p.printf("\nFound %d deadlocks.\n\n", len(deadlocks))
	}
}
