package jstack

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jvmtap/jvmtap/internal/jvm/threaddump"
	"github.com/jvmtap/jvmtap/internal/model"
)

// group holds threads that differ only in their names and in which objects they lock.
type group struct {
	// sample is a copy of the first thread. An object that differs between the threads is 0 in it.
	sample  threaddump.Thread
	threads []*threaddump.Thread
}

// groupThreads groups the threads that the options select, largest group first. Frames count as equal if their text is,
// whether they are compiled or not.
func groupThreads(threads []*threaddump.Thread, options Options) (groups []*group) {
	type key struct {
		stack  int
		status threaddump.Status
		locks  string
		io     model.WaitLabels
	}
	byKey, byText, byStart := map[key]*group{}, map[string]int{}, map[**model.Location]int{}
	stackID := func(stack model.Stack) int {
		if len(stack) == 0 {
			return 0
		}
		if byStart[&stack[0]] == 0 {
			text := strings.Join(stackFrames(stack, options.Signatures), "\n")
			if byText[text] == 0 {
				byText[text] = len(byText) + 1
			}
			byStart[&stack[0]] = byText[text]
		}
		return byStart[&stack[0]]
	}
	for _, t := range threads {
		if !options.shows(t) {
			continue
		}
		k := key{stackID(t.Stack), t.Status, lockKinds(t), t.IO}
		if byKey[k] == nil {
			g := &group{sample: *t}
			g.sample.Held = slices.Clone(t.Held)
			byKey[k], groups = g, append(groups, g)
		}
		byKey[k].add(t)
	}
	slices.SortStableFunc(groups, func(a, b *group) int { return len(b.threads) - len(a.threads) })
	return groups
}

func lockKinds(t *threaddump.Thread) (kinds string) {
	if t.Wait != nil {
		kinds = string(t.Wait.Kind) + t.Wait.Lock.Class
	}
	for _, held := range t.Held {
		kinds += fmt.Sprintln(frameIndex(t, held), held.Class, held.Eliminated)
	}
	return kinds
}

func (g *group) add(t *threaddump.Thread) {
	g.threads = append(g.threads, t)
	if wait := g.sample.Wait; wait != nil && wait.Lock != t.Wait.Lock && wait.Lock.Object != 0 {
		g.sample.Wait = &threaddump.Wait{Kind: wait.Kind, Lock: &threaddump.Lock{Class: wait.Lock.Class}}
	}
	for i, held := range t.Held {
		if g.sample.Held[i].Object != held.Object {
			g.sample.Held[i].Object = 0
		}
	}
}
