package unwinder

import (
	"errors"
	"fmt"
	"time"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"

	"github.com/jvmtap/jvmtap/hotspot/locking"
)

// LockWaits say how a thread shows that it waits for a lock. A sort of wait whose paths are zero is left out.
type LockWaits struct {
	// Monitor has the arguments of a Lock site's Begin, for the monitor that the thread is entering.
	Monitor []Path
	// Blocker leads to the thread's park blocker.
	Blocker       Path
	BlockerLayout locking.BlockerLayout
	// FramesPerSecond is as in a Site.
	FramesPerSecond int
	// LongWaits sends an Event, again and again, for a thread that several looks find in one wait for a monitor. Its Site
	// is the target's id, its first BeginArgument tells the wait from others, and its first frame is the lock's class.
	LongWaits bool
}

// LockSampler estimates the Lock profile from looks at a JVM's threads, with no probe. It may be used on another
// goroutine than its Target, which has one at a time.
type LockSampler struct {
	sites    *ebpf.Map
	target   TargetID
	iterator *link.Iter
}

// NewLockSampler needs Options.LockSamples.
func (t *Target) NewLockSampler(waits LockWaits) (*LockSampler, error) {
	const blockerArgument = 3 // LOOK_BLOCKER in blocked.h
	u := t.unwinder
	site := Site{Profile: Lock, Arguments: make([]Path, blockerArgument+1), Blocker: &waits.BlockerLayout, FramesPerSecond: waits.FramesPerSecond, Emit: waits.LongWaits}
	copy(site.Arguments, waits.Monitor)
	site.Arguments[blockerArgument] = waits.Blocker
	iterator, err := iterateOverProcess(u.bpf.OnBlocked, t.pidfd)
	if err != nil {
		return nil, fmt.Errorf("make an iterator of the JVM's threads: %w", err)
	}
	if err := u.bpf.Sites.Put(t.ID(), site.encode(t.ID(), SiteID(u.lastID.Add(1)))); err != nil {
		return nil, errors.Join(err, iterator.Close())
	}
	return &LockSampler{sites: u.bpf.Sites, target: t.ID(), iterator: iterator}, nil
}

// Look counts a period of waiting for each thread that waits now. Such counts have a Value alone.
func (s *LockSampler) Look(period time.Duration) error {
	return s.pass(func(site *bpfSite) { site.LookPeriod, site.TakesFrom, site.GivesTo = uint64(period), 0, 0 })
}

// TakeOver is for a Lock probe that is about to be closed. It counts the waits that have begun there, up to now.
func (s *LockSampler) TakeOver(probe SiteID) error {
	return s.pass(func(site *bpfSite) { site.TakesFrom, site.GivesTo = uint32(probe), 0 })
}

// HandOver is for a Lock probe that was just attached. That counts the waits under way as if they began now.
func (s *LockSampler) HandOver(probe SiteID) error {
	return s.pass(func(site *bpfSite) { site.TakesFrom, site.GivesTo = 0, uint32(probe) })
}

func (s *LockSampler) pass(prepare func(*bpfSite)) error {
	var site bpfSite
	if err := s.sites.Lookup(s.target, &site); err != nil {
		return err
	}
	prepare(&site)
	if err := s.sites.Put(s.target, &site); err != nil {
		return err
	}
	return runPass(s.iterator)
}

// Close frees the sampler.
func (s *LockSampler) Close() error { return errors.Join(s.iterator.Close(), s.sites.Delete(s.target)) }

// iterateOverProcess is link.AttachIter, which cannot leave out the other threads of the host.
func iterateOverProcess(program *ebpf.Program, pidfd int32) (*link.Iter, error) {
	if program == nil {
		return nil, errors.New("its program is not loaded")
	}
	type taskInfo struct{ _, _, pidfd, _ int32 } // A thread or a process could also be chosen by its number.
	attributes := struct {
		program, target, attachType, flags uint32
		info                               *taskInfo
		infoSize, _                        uint32
	}{
		program: uint32(program.FD()), attachType: uint32(ebpf.AttachTraceIter),
		info: &taskInfo{pidfd: pidfd}, infoSize: uint32(unsafe.Sizeof(taskInfo{})),
	}
	created, err := createLink(&attributes)
	iterator, _ := created.(*link.Iter)
	return iterator, err
}
