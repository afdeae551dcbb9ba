package unwinder

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/features"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/hotspot/remote"
)

// MaxArguments is how many values a site can record.
const MaxArguments = len(bpfEventHeader{}.Arguments)

// MaxText is how many bytes a site can copy.
const MaxText = len(bpfEventHeader{}.Text)

// Role says how a site's hits make events.
type Role uint8

// The roles. An End is paired with the last Begin of the same Pair on the same thread, and is ignored without one.
const (
	Instant = Role(bpfSiteRoleROLE_INSTANT)
	Begin   = Role(bpfSiteRoleROLE_BEGIN)
	End     = Role(bpfSiteRoleROLE_END)
)

// Condition lets a site act only if a path's value equals, or does not equal, a constant.
type Condition struct {
	Path  Path
	Value Value
	Equal bool
}

// Site is one probed instruction, and what to do there.
type Site struct {
	// FileOffset must be the start of an instruction: a probe inside one corrupts the JVM's code.
	FileOffset int64
	Role       Role
	// Pair tells apart the Begin and End sites of different events in one Probe.
	Pair uint8
	// Keyed makes the first argument part of the pairing, for events that nest or overlap.
	Keyed     bool
	Condition *Condition
	Arguments []Path

	// The fields below apply to Instant and End sites.

	// Emit sends a Record for each event that lasts Threshold or longer. Totals count all events.
	Emit      bool
	Threshold time.Duration
	// InRequests sends only the events of threads that are in a sampled span.
	InRequests bool
	// HeldRequests is for a site that fires while all Java threads are stopped. Its event is sent once for each thread
	// that was stopped inside a sampled span, for at most 64 threads.
	HeldRequests bool
	// Stack adds the Java stack to the Record.
	Stack bool
	// Quiet sends the Record without waking the reader. A wakeup can preempt the probed thread, which matters while all
	// Java threads are waiting for it.
	Quiet bool
	// Deferred is like Quiet, to save the wakeup's cost. It does wake the reader after a HeldRequests site has sent
	// something, and once the probe has been attached a second time.
	Deferred bool
	// TextAddress and TextLength copy up to 256 bytes into the Record.
	TextAddress, TextLength *Path

	// Profile, if Alloc or Exceptions, counts stacks in place of sending events. An Exceptions site's one argument is the Klass.
	// An Alloc site has Allocation instead. With Emit, it sends up to ten events a second for threads whose TLABs keep ending at
	// objects of the same few classes and sizes. Their arguments are the Klass and the size.
	Profile    Purpose
	Allocation Allocation
	// FramesPerSecond roughly limits how many frames a profile walks per second. Sample weights are scaled to
	// compensate.
	FramesPerSecond int

	// A Ledger's methods set these.
	ledger Ledger
	frees  bool
}

// Allocation says where a function that takes a Klass first has the other facts of an allocation.
type Allocation struct {
	// These are the indexes of the parameters with the object's size and the new TLAB's, up to 3, or 0 for none. A site without a
	// size stands for the thread's end.
	Size, NewTLAB uint8
	// These are fields of the thread: its retired bytes, and the start and end of what its TLAB adds to those. Without the last two,
	// the TLAB holds this object alone.
	Retired, TLABStart, TLABEnd remote.Offset
}

// SiteID identifies an attached Site. It is never used again.
type SiteID uint32

// Probe is a set of sites, which are attached and detached together. It is safe for concurrent use.
type Probe struct {
	unwinder *Unwinder
	pid      int
	library  *os.File
	offsets  []uint64
	// The sites' ids count up from first. A pair's id is first + Site.Pair.
	first SiteID

	// linking guards links, and is held for as long as the kernel takes.
	linking sync.Mutex
	links   []link.Link
	// final has the totals once the probe is closed.
	final atomic.Pointer[[]Totals]
	last  atomic.Pointer[reading]
}

const idsPerProbe = math.MaxUint8 + 1

// Attach puts breakpoints in one process's private copy of a library. Other processes that map the file are not
// affected. The PID is in the caller's PID namespace. The kernel removes the breakpoints if the caller dies. The
// library must stay open until Close.
func (t *Target) Attach(pid int, library *os.File, sites []Site) (*Probe, error) {
	if len(sites) == 0 || len(sites) > idsPerProbe {
		return nil, fmt.Errorf("a probe has %d sites, and must have 1 to %d", len(sites), idsPerProbe)
	}
	u := t.unwinder
	p := &Probe{unwinder: u, pid: pid, library: library, first: SiteID(u.lastID.Add(idsPerProbe) - idsPerProbe + 1)}
	for _, site := range sites {
		encoded := site.encode(t.ID(), p.first)
		encoded.Probe = p.hitCounter()
		if err := u.bpf.Sites.Put(p.first+SiteID(len(p.offsets)), encoded); err != nil {
			return nil, errors.Join(fmt.Errorf("describe a probe to the kernel: %w", err), p.Close())
		}
		p.offsets, t.hasBlocks = append(p.offsets, uint64(site.FileOffset)), t.hasBlocks || site.frees
	}
	if err := p.Attach(); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

func (s *Site) encode(target TargetID, first SiteID) *bpfSite {
	const windowsPerSecond = 10 // WALK_WINDOW in thinning.h
	encoded := &bpfSite{
		Jvm: uint32(target), Pair: uint32(first) + uint32(s.Pair), Role: bpfSiteRole(s.Role), Purpose: bpfPurpose(ForEvent),
		Keyed: s.Keyed, Emit: s.Emit, Stack: s.Stack, Quiet: s.Quiet, Deferred: s.Deferred, Threshold: uint64(s.Threshold), ArgumentCount: uint8(len(s.Arguments)),
		InRequests: s.InRequests, HeldRequests: s.HeldRequests, Ledger: uint8(s.ledger), Frees: s.frees,
		NeedsThread: slices.ContainsFunc(s.Arguments, Path.startsAtThread) || s.Condition != nil && s.Condition.Path.startsAtThread(),
	}
	if s.Profile == Alloc || s.Profile == Exceptions || s.Profile == native {
		encoded.Purpose, encoded.Stack = bpfPurpose(s.Profile), true
		encoded.Thinning.FramesPerWindow = uint32(max(s.FramesPerSecond/windowsPerSecond, 2))
	}
	from, to := &s.Allocation, &encoded.Allocation
	to.SizeParameter, to.NewTlabParameter = from.Size, from.NewTLAB
	to.Retired, to.TlabStart, to.TlabEnd = uint16(from.Retired), uint16(from.TLABStart), uint16(from.TLABEnd)
	for i, argument := range s.Arguments {
		encoded.Arguments[i] = argument.path
	}
	if s.Condition != nil {
		encoded.Condition, encoded.ConditionPath, encoded.ConditionValue = bpfSiteConditionIF_UNEQUAL, s.Condition.Path.path, uint64(s.Condition.Value)
		if s.Condition.Equal {
			encoded.Condition = bpfSiteConditionIF_EQUAL
		}
	}
	if s.TextAddress != nil {
		encoded.Text, encoded.TextAddress, encoded.TextLength = true, s.TextAddress.path, s.TextLength.path
	}
	return encoded
}

// Attach puts the breakpoints back after Detach. The totals go on from where they were.
func (p *Probe) Attach() error {
	p.linking.Lock()
	defer p.linking.Unlock()
	if len(p.links) > 0 {
		return nil
	}
	var err error
	for i := range SiteID(len(p.offsets)) {
		var site bpfSite
		err = errors.Join(err, p.unwinder.bpf.Sites.Lookup(p.first+i, &site))
		site.Attachments++
		err = errors.Join(err, p.unwinder.bpf.Sites.Update(p.first+i, &site, ebpf.UpdateExist))
	}
	if err == nil {
		err = p.link()
	}
	if err != nil {
		return errors.Join(fmt.Errorf("attach a uprobe: %w", err), p.unlink())
	}
	return nil
}

func (p *Probe) link() error {
	program := p.unwinder.bpf.OnProbe
	executable, err := link.OpenExecutable(fmt.Sprintf("/proc/self/fd/%d", p.library.Fd()))
	if err != nil {
		return err
	}
	options := link.UprobeMultiOptions{PID: uint32(p.pid), Addresses: p.offsets}
	for i := range p.offsets {
		options.Cookies = append(options.Cookies, uint64(p.first)+uint64(i))
	}
	keep := func(l link.Link, err error) error {
		if err == nil {
			p.links = append(p.links, l)
		}
		return err
	}
	if p.unwinder.multi {
		return keep(executable.UprobeMulti(nil, program, &options))
	}
	for i, address := range options.Addresses {
		if err := keep(executable.Uprobe("", program, &link.UprobeOptions{Address: address, PID: p.pid, Cookie: options.Cookies[i]})); err != nil {
			return err
		}
	}
	return nil
}

// Detach removes the breakpoints. It returns after about a tenth of a second, so detach several probes in parallel.
func (p *Probe) Detach() error {
	p.linking.Lock()
	defer p.linking.Unlock()
	return p.unlink()
}

func (p *Probe) unlink() error {
	if len(p.links) == 0 {
		return nil
	}
	errs := []error{closeAll(p.links)}
	p.links = nil
	// An event that has begun would otherwise stay for ever, or be paired with a later one's end.
	pending := p.unwinder.bpf.Pending
	_ = eachEntry(pending.BatchLookup, func(key *bpfPendingKey, _ *bpfPendingBegin) {
		if SiteID(key.Pair)-p.first < idsPerProbe {
			errs = append(errs, pending.Delete(key))
		}
	})
	return errors.Join(errs...)
}

// Index returns the index of an event's site among those passed to Attach, if the site belongs to this probe.
func (p *Probe) Index(site SiteID) (int, bool) {
	return int(site - p.first), site >= p.first && int(site-p.first) < len(p.offsets)
}

// Close detaches the probe and frees its sites. Index and Totals still work afterwards.
func (p *Probe) Close() error {
	errs := []error{p.Detach()}
	if p.final.Swap(new(p.Totals())) != nil {
		return nil
	}
	for i := range SiteID(len(p.offsets)) {
		errs = append(errs, p.unwinder.bpf.Sites.Delete(p.first+i))
	}
	return errors.Join(errs...)
}

// closeAll closes in parallel, because the kernel makes each close of a probe wait for a grace period.
func closeAll(links []link.Link) error {
	errs := make([]error, len(links))
	var group sync.WaitGroup
	for i, l := range links {
		group.Go(func() { errs[i] = l.Close() })
	}
	group.Wait()
	return errors.Join(errs...)
}

// haveUprobeMulti tests for uprobe_multi links whose PID filter matches every thread of a process. The fix for that
// filter, in Linux 6.10 and its backports, also made a negative PID invalid, which is what this detects.
var haveUprobeMulti = sync.OnceValue(func() bool {
	if features.HaveBPFLinkUprobeMulti() != nil {
		return false
	}
	program, err := ebpf.NewProgram(&ebpf.ProgramSpec{
		Type: ebpf.Kprobe, AttachType: ebpf.AttachTraceUprobeMulti, License: "Dual MIT/GPL",
		Instructions: asm.Instructions{asm.Mov.Imm(asm.R0, 0), asm.Return()},
	})
	if err != nil {
		return false
	}
	defer program.Close()
	self, err := link.OpenExecutable("/proc/self/exe")
	if err != nil {
		return false
	}
	_, err = self.UprobeMulti(nil, program, &link.UprobeMultiOptions{Addresses: []uint64{1}, PID: math.MaxUint32})
	return errors.Is(err, unix.EINVAL)
})
