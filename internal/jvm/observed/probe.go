package observed

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/jvmtap/jvmtap/internal/elf/native"
	"github.com/jvmtap/jvmtap/internal/elf/probesite"
	"github.com/jvmtap/jvmtap/internal/jvm/libraries"
	"github.com/jvmtap/jvmtap/unwinder"
)

// Site is a probed instruction, in libjvm or the probe's library, and the action to take when it is hit.
type Site struct {
	At probesite.Site
	// Do is the action. Attach fills in its FileOffset.
	Do unwinder.Site
	// Handle gets the site's events.
	Handle func(*unwinder.Record)
}

// kernelProbe is the part of unwinder.Probe that is used here.
type kernelProbe interface {
	Totals() []unwinder.Totals
	Index(unwinder.SiteID) (int, bool)
	Attach() error
	Detach() error
	Close() error
}

// Probe is the set of uprobe sites behind one event or profile. Its exported methods are safe for concurrent use.
type Probe struct {
	Name    string
	sites   []Site
	options ProbeOptions
	kernel  kernelProbe
	// charged holds each site's hits that the budget has been charged for.
	charged []int64

	mu      sync.Mutex
	account account
}

// ProbeOptions configure a probe that is outside libjvm, or that depends on other probes.
type ProbeOptions struct {
	// Library is the file that contains the sites. Nil means libjvm.
	Library *libraries.Library
	// Group names the probes that must be sampled in the same windows. They are attached one right after the other.
	Group string
	// NeedsEveryHit is set if a sample of the hits would be useless. Over budget, such a probe is detached for minutes
	// instead of being sampled.
	NeedsEveryHit bool
	// Needs is an earlier probe that this one depends on. When that is detached, so is this.
	Needs *Probe
	// OnPhase is called as each phase but the first begins, perhaps on another goroutine.
	OnPhase func(Phase)
}

// Attach attaches a probe to libjvm, after Watch and Refresh. The JVM owns it.
func (j *JVM) Attach(name string, sites []Site) (*Probe, error) {
	return j.AttachWith(name, sites, ProbeOptions{})
}

// AttachWith is Attach with options.
func (j *JVM) AttachWith(name string, sites []Site, options ProbeOptions) (*Probe, error) {
	if err := j.CheckUprobesAllowed(); err != nil {
		return nil, err
	}
	options.Library = cmp.Or(options.Library, j.LibJVM.Library)
	described := make([]unwinder.Site, len(sites))
	for i, site := range sites {
		offset, err := codeOffset(options.Library, site.At.Address)
		if err != nil {
			return nil, err
		}
		described[i] = site.Do
		described[i].FileOffset = offset
	}
	kernel, err := j.Target.Attach(int(j.Resource.PID), options.Library.File, described)
	if err != nil {
		return nil, j.Explain(err)
	}
	p := &Probe{Name: name, sites: sites, options: options, kernel: kernel, charged: make([]int64, len(sites)), account: newAccount(len(sites), time.Now())}
	j.probes = append(j.probes, p)
	j.join(cmp.Or(options.Group, name), p)
	return p, nil
}

func (j *JVM) join(name string, p *Probe) {
	for _, g := range j.groups {
		if g.name == name && g.continuous() {
			g.probes = append(g.probes, p)
			return
		}
	}
	j.groups = append(j.groups, &group{name: name, probes: []*Probe{p}})
}

// Suspend detaches a probe that is in no Group, until Resume. It takes about a tenth of a second.
func (j *JVM) Suspend(p *Probe) error {
	j.groups = slices.DeleteFunc(j.groups, func(g *group) bool {
		own := slices.Contains(g.probes, p)
		if own && g.sampler != nil {
			g.sampler.stop()
		}
		return own
	})
	p.enter(Detached)
	return p.detach()
}

// Resume attaches a suspended probe again.
func (j *JVM) Resume(p *Probe) error {
	if err := j.CheckUprobesAllowed(); err != nil {
		return err
	}
	if err := p.attach(); err != nil {
		return j.Explain(err)
	}
	p.enter(Continuous)
	j.join(p.Name, p)
	return nil
}

func codeOffset(library *libraries.Library, address native.Address) (int64, error) {
	offset, ok := library.ELF.FileOffset(address)
	if !ok || !library.ELF.Executable(address) {
		return 0, fmt.Errorf("%#x is not in the code of %q", address, library.Path)
	}
	return offset, nil
}

func (p *Probe) read() []unwinder.Totals { return p.kernel.Totals() }
func (p *Probe) attach() error           { return p.kernel.Attach() }
func (p *Probe) detach() error           { return p.kernel.Detach() }

// DetachProbes permanently removes every breakpoint. Events that are already queued can still be handled.
func (j *JVM) DetachProbes() error {
	for _, g := range j.groups {
		if g.sampler != nil {
			g.sampler.stop()
		}
	}
	j.groups = nil
	return inParallel(j.probes, func(p *Probe) error { return p.kernel.Close() })
}

// ErrUnknownSite means that an event came from none of the JVM's probes.
var ErrUnknownSite = errors.New("an event from an unknown probe")

// HandleSite passes the events of a site that belongs to no probe to a handler.
func (j *JVM) HandleSite(site unwinder.SiteID, handle func(*unwinder.Record)) {
	if j.handlers == nil {
		j.handlers = map[unwinder.SiteID]func(*unwinder.Record){}
	}
	j.handlers[site] = handle
}

// HandleEvent passes an event to its site's handler.
func (j *JVM) HandleEvent(record *unwinder.Record) error {
	if handle := j.handlers[record.Event.Site]; handle != nil {
		handle(record)
		return nil
	}
	for _, p := range j.probes {
		if index, ok := p.kernel.Index(record.Event.Site); ok && p.sites[index].Handle != nil {
			p.sites[index].Handle(record)
			return nil
		}
	}
	return ErrUnknownSite
}
