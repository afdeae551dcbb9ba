package inlining

import (
	"github.com/jvmtap/jvmtap/hotspot/codecache"
	"github.com/jvmtap/jvmtap/hotspot/remote"
)

// call is one inlined call, in the tree whose root is the compiled method.
type call struct {
	caller *call
	// depth counts the frames down to this one. It is 1 at the root.
	depth int
}

// shared returns the innermost call that holds both. A nil one does not count.
func shared(a, b *call) *call {
	if a == nil {
		return b
	}
	for b != nil && a != b {
		if a.depth > b.depth {
			a = a.caller
		} else {
			b = b.caller
		}
	}
	return a
}

// position is a bytecode in a call.
type position struct {
	*call
	bci codecache.BCI
}

// record is one of the JVM's debug records. That of the root alone, with no position, has the pc 0.
type record struct {
	pc remote.Address
	position
}

type callKey struct {
	site   position
	callee *codecache.Method
}

type callTree struct {
	root  *call
	calls map[callKey]*call
}

// add returns the position of some scopes, which have the innermost first.
func (t *callTree) add(scopes []codecache.Scope) position {
	at := position{call: t.root}
	for i := len(scopes) - 1; i >= 0; i-- {
		if i < len(scopes)-1 {
			key := callKey{at, scopes[i].Method}
			if t.calls[key] == nil {
				t.calls[key] = &call{caller: at.call, depth: at.depth + 1}
			}
			at.call = t.calls[key]
		}
		at.bci = scopes[i].BCI
	}
	return at
}
