package jstack

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
	"github.com/jvmtap/jvmtap/internal/jvm/threaddump"
	"github.com/jvmtap/jvmtap/internal/terminal"
)

// called returns a thread's quoted name for use outside its own entry. For a carrier it adds the virtual thread's name.
func called(t *threaddump.Thread) string {
	if t.VirtualID != 0 && !t.Unmounted() {
		return fmt.Sprintf(`%s, carrying "%s"`, quoted(t), terminal.Safe(t.Name))
	}
	return quoted(t)
}

// Names lists the quoted names of the first five threads, and counts the others.
func Names(threads []*threaddump.Thread) string {
	const shown = 5
	var list []string
	for _, t := range threads[:min(len(threads), shown)] {
		list = append(list, `"`+terminal.Safe(t.Name)+`"`)
	}
	if len(threads) > shown {
		list = append(list, fmt.Sprintf("and %d more", len(threads)-shown))
	}
	return strings.Join(list, ", ")
}

func (p *printer) safepoint(d *threaddump.Dump) {
	if len(d.Stragglers) > 0 {
		p.printf("The JVM is on its way to a safepoint, held up by %s.\n\n", Names(d.Stragglers))
	} else if d.Safepoint == vmstructs.SafepointReached {
		p.printf("The JVM is at a safepoint: its Java threads are paused.\n\n")
	}
}

func (p *printer) contentions(contentions []*threaddump.Contention) {
	contentions = slices.DeleteFunc(contentions, func(c *threaddump.Contention) bool {
		return !slices.ContainsFunc(c.Waiters, p.options.shows) && (c.Owner == nil || !p.options.shows(c.Owner))
	})
	if len(contentions) == 0 {
		return
	}
	p.printf("Contended locks:\n")
	for _, c := range contentions {
		p.printf("  %s\n", describeLock(c.Lock))
		if c.Owner != nil {
			p.printf("    held by %s\n", called(c.Owner))
		} else {
			p.printf("    owner unknown: %s\n", c.Unowned)
		}
		p.printf("    wanted by %s\n", Names(c.Waiters))
	}
	p.printf("\n")
}

func (p *printer) stacks(threads []*threaddump.Thread) {
	for _, t := range threads {
		p.printf("%s:\n", called(t))
		p.stack(t)
	}
}

func (p *printer) pinnedCarriers(d *threaddump.Dump) {
	if len(d.PinnedCarriers) > 0 {
		p.printf("\nFound every carrier thread pinned:\n==================================\n")
		p.printf("Carriers: %d. Virtual threads that are ready to run and have none: %d.\n", len(d.PinnedCarriers), d.Queued)
		if slices.ContainsFunc(d.PinnedCarriers, func(t *threaddump.Thread) bool { return t.Status&threaddump.Timed != 0 }) {
			p.printf("A wait among them has a timeout, so this may be a stall that ends by itself.\n")
		}
		p.stacks(d.PinnedCarriers)
	}
}

func (p *printer) deadlocks(deadlocks [][]*threaddump.Thread) {
	for _, cycle := range deadlocks {
		p.printf("\nFound one Java-level deadlock:\n=============================\n")
		for _, t := range cycle {
			lock, class := t.Wait.Lock, terminal.Safe(t.Wait.Lock.Class)
			p.printf("%s:\n", called(t))
			switch {
			case lock.Initialization:
				p.printf("  waiting for the initialization of class %s,\n", class)
			case lock.Monitor != 0:
				p.printf("  waiting to lock monitor 0x%016x (object 0x%016x, a %s),\n", uint64(lock.Monitor), uint64(lock.Object), class)
			default:
				p.printf("  waiting for ownable synchronizer 0x%016x, (a %s),\n", uint64(lock.Object), class)
			}
			p.printf("  which is held by %s\n", called(lock.Owner))
		}
		p.printf("\nJava stack information for the threads listed above:\n===================================================\n")
		p.stacks(cycle)
	}
	if len(deadlocks) == 1 {
		p.printf("\nFound 1 deadlock.\n\n")
	} else if len(deadlocks) > 1 {
		p.printf("\nFound %d deadlocks.\n\n", len(deadlocks))
	}
}

// WriteHangs writes only the hangs in a dump, with the stacks of their threads.
func WriteHangs(w io.Writer, d *threaddump.Dump) error {
	p := newPrinter(w, Options{}, d.Contentions())
	if len(d.Stragglers) > 0 {
		p.safepoint(d)
		p.stacks(d.Stragglers)
	}
	p.pinnedCarriers(d)
	p.deadlocks(d.Deadlocks)
	return p.Flush()
}
