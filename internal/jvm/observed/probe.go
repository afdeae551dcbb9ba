package observed

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/jvmtap/jvmtap/internal/elf/native"
	"github.com/jvmtap/jvmtap/internal/elf/probesite"
	"github.com/jvmtap/jvmtap/internal/jvm/libraries"
	"github.com/jvmtap/jvmtap/unwinder"
)

// Site is an instruction of libjvm or of the probe's library, and what to do there.
type Site struct {
	At probesite.Site
	// Do needs no FileOffset.
	Do unwinder.Site
	// Handle gets the site's events.
	Handle func(*unwinder.Record)
}

// attachment is the part of unwinder.Probe that is used here.
type attachment interface {
	Totals(site int) (unwinder.Totals, error)
	ID() unwinder.SiteID
	Index(unwinder.SiteID) (int, bool)
	Close() error
}

// Probe is the sites of one event or profile. The budget detaches and attaches them together.
type Probe struct {
	Name    string
	sites   []Site
	options ProbeOptions
	// last is kept after it is closed, for the events that are on their way.
	last     attachment
	attached bool
	// earlier holds the totals of past attachments.
	earlier []unwinder.Totals

	// Only EnforceBudget uses the rest. charged holds each site's hits at the last measurement.
	charged []int64
	// sheds counts the times that the probe was detached for its cost, and retry is when to attach it again.
	sheds int
	retry time.Time
}

// ProbeOptions are for a probe that is not libjvm's, or does not stand alone.
type ProbeOptions struct {
	// Library has the sites. Nil means libjvm.
	Library *libraries.Library
	// Needs is an earlier probe, without which this one is not attached either.
	Needs *Probe
	// BeforeShed is called before the budget detaches the probe.
	BeforeShed func()
	// StandIn estimates what the probe would measure. It is switched on just before the budget detaches the probe, and
	// off when that is attached again. Both times the kernel has the probe, under this id.
	StandIn func(on bool, probe unwinder.SiteID)
	// Leaves is a share of the JVM's CPU time that the probe must leave of the budget, even if no other uses it.
	Leaves float64
}

// Attach attaches a probe to libjvm, after Watch and Refresh. The JVM owns it.
func (j *JVM) Attach(name string, sites []Site) (*Probe, error) {
	return j.AttachWith(name, sites, ProbeOptions{})
}

// AttachWith is Attach with options.
func (j *JVM) AttachWith(name string, sites []Site, options ProbeOptions) (*Probe, error) {
	options.Library = cmp.Or(options.Library, j.LibJVM.Library)
	p := &Probe{Name: name, sites: sites, options: options, earlier: make([]unwinder.Totals, len(sites)), charged: make([]int64, len(sites))}
	if err := j.attach(p); err != nil {
		return nil, j.Explain(err)
	}
	j.probes = append(j.probes, p)
	return p, nil
}

func (j *JVM) attach(p *Probe) error {
	sites := make([]unwinder.Site, len(p.sites))
	for i, site := range p.sites {
		offset, err := codeOffset(p.options.Library, site.At.Address)
		if err != nil {
			return err
		}
		sites[i] = site.Do
		sites[i].FileOffset = offset
	}
	attached, err := j.Target.Attach(int(j.Resource.PID), p.options.Library.File, sites)
	if err == nil {
		p.last, p.attached = attached, true
	}
	return err
}

func codeOffset(library *libraries.Library, address native.Address) (int64, error) {
	offset, ok := library.ELF.FileOffset(address)
	if !ok || !library.ELF.Executable(address) {
		return 0, fmt.Errorf("%#x is not in the code of %q", address, library.Path)
	}
	return offset, nil
}

// Attached is false while the budget has the probe detached.
func (p *Probe) Attached() bool { return p.attached }

// Totals returns a site's figures since Attach, by its place among those given to it. It works after Close too.
func (p *Probe) Totals(site int) unwinder.Totals {
	earlier := p.earlier[site]
	if !p.attached {
		return earlier
	}
	current, _ := p.last.Totals(site) // Only a site that was deleted cannot be read, and that is done below.
	return unwinder.Totals{Hits: earlier.Hits + current.Hits, Events: earlier.Events + current.Events, Duration: earlier.Duration + current.Duration}
}

func (p *Probe) detach() error {
	if !p.attached {
		return nil
	}
	for site := range p.sites {
		p.earlier[site] = p.Totals(site)
	}
	p.attached = false
	return p.last.Close()
}

// DetachProbes removes every breakpoint. Events that are on their way can still be handled.
func (j *JVM) DetachProbes() error { return inParallel(j.probes, (*Probe).detach) }

// ErrUnknownSite means that an event came from a probe that was detached and has been attached again.
var ErrUnknownSite = errors.New("an event from a probe that is gone")

// HandleEvent passes an event to its site's handler.
func (j *JVM) HandleEvent(record *unwinder.Record) error {
	if j.HandleLongWait != nil && record.Event.Site == unwinder.SiteID(j.Target.ID()) {
		j.HandleLongWait(record)
		return nil
	}
	for _, p := range j.probes {
		if index, ok := p.last.Index(record.Event.Site); ok && p.sites[index].Handle != nil {
			p.sites[index].Handle(record)
			return nil
		}
	}
	return ErrUnknownSite
}
