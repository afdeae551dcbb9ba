package waiting

import (
	"slices"
	"sync"

	"github.com/jvmtap/jvmtap/hotspot/vthread"
	"github.com/jvmtap/jvmtap/internal/bounded"
	"github.com/jvmtap/jvmtap/unwinder"
)

// maxFollowed is how many threads in sampled requests are followed, and how many others.
const maxFollowed = 32

// followed are the virtual threads that every sample reads. Each then stands for itself alone, so a few stuck threads
// that were once found in a crowd stay in view.
type followed []followedThread

type followedThread struct {
	handle vthread.Handle
	stack  unwinder.StackHash
	// inRequest says that its waits become spans, and known that it was followed before.
	inRequest, known bool
}

func (f followed) inRequests() followed {
	return slices.DeleteFunc(slices.Clone(f), func(t followedThread) bool { return !t.inRequest })
}

func (f followed) others() followed {
	return slices.DeleteFunc(slices.Clone(f), func(t followedThread) bool { return t.inRequest })
}

func (f followed) handles() []vthread.Handle {
	handles := make([]vthread.Handle, len(f))
	for i, thread := range f {
		handles[i] = thread.handle
	}
	return handles
}

func (f followed) find(handle vthread.Handle) (followedThread, bool) {
	for _, thread := range f {
		if thread.handle == handle {
			thread.known = true
			return thread, true
		}
	}
	return followedThread{}, false
}

// chooseFollowed returns the threads to follow from now on. Requests are followed to their end. The other places are
// shared evenly among stacks, so that a crowd in one cannot take them from a few threads in another.
func chooseFollowed(seen followed) followed {
	var knownFirst followed
	for _, known := range [...]bool{true, false} {
		for _, thread := range seen {
			if thread.known == known {
				knownFirst = append(knownFirst, thread)
			}
		}
	}
	requests, others := knownFirst.inRequests(), knownFirst.others()
	for i := maxFollowed; i < len(requests); i++ {
		requests[i].inRequest = false
		others = append(others, requests[i])
	}
	// Round n has the nth thread of each stack.
	var rounds []followed
	inStack := map[unwinder.StackHash]int{}
	for _, thread := range others {
		round := inStack[thread.stack]
		if round == len(rounds) {
			rounds = append(rounds, nil)
		}
		rounds[round], inStack[thread.stack] = append(rounds[round], thread), round+1
	}
	others = slices.Concat(rounds...)
	return slices.Concat(requests[:min(len(requests), maxFollowed)], others[:min(len(others), maxFollowed)])
}

// idleStacks are the stacks in which unmounted threads were found idle, each with whether that holds even in a span. It is
// safe for concurrent use.
type idleStacks struct {
	mu     sync.Mutex
	stacks *bounded.Cache[unwinder.StackHash, bool]
}

func newIdleStacks() *idleStacks {
	const maxStacks = 1024
	return &idleStacks{stacks: bounded.New[unwinder.StackHash, bool](maxStacks)}
}

func (s *idleStacks) add(stack unwinder.StackHash, evenInSpan bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stacks.Put(stack, evenInSpan)
}

func (s *idleStacks) get(stack unwinder.StackHash) (evenInSpan, idle bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stacks.Get(stack)
}
